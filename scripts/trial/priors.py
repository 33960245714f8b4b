"""The kinds of prior. Each changes a case whose coefficients have independent priors, and are all of interest."""

from dataclasses import replace

import numpy as np


def plain(rng, case, operators):
    return case


def inequality(rng, case, operators):
    """One or two that the SM satisfies, if only just. They are of `operators`, so a derived one may be among them."""
    kinds = rng.choice([_half_space, _half_space, _ball, _hyperbola, _range], int(rng.integers(1, 3)))
    return replace(case, require=[kind(rng, operators) for kind in kinds])


def nuisance(rng, case, operators):
    """The last coefficient, with whatever prior it has."""
    name = case.model.free[-1]
    return replace(
        case, declared=[name], priors=case.priors | {name: case.priors[name] | {"nuisance": True, "sm": 0.0}}
    )


def _half_space(rng, operators):
    weights = dict(zip(operators[:2], np.round(rng.normal(0, 1, 2), 3).tolist(), strict=False))
    offset = round(10 ** rng.uniform(-3, 0), 4)
    text = " + ".join(f"{weight} * {name}" for name, weight in weights.items())
    return f"{text} > -{offset}", lambda at: sum(weight * at[name] for name, weight in weights.items()) > -offset


def _ball(rng, operators):
    names, radius = operators[:2], round(10 ** rng.uniform(-0.7, 0.3), 3)
    text = " + ".join(f"{name}**2" for name in names)
    return f"{text} <= {radius}**2", lambda at: sum(at[name] ** 2 for name in names) <= radius**2


def _hyperbola(rng, operators):
    """With two coefficients the region is not convex."""
    first, last, most = operators[0], operators[:2][-1], round(10 ** rng.uniform(-1.5, 0), 3)
    return f"{first} * {last} < {most}", lambda at: at[first] * at[last] < most


def _range(rng, operators):
    name, (low, high) = operators[-1], np.round(10 ** rng.uniform(-1.5, 0.3, 2), 3)
    return f"-{low} <= {name} <= {high}", lambda at: (at[name] >= -low) & (at[name] <= high)


# Each with the number of free parameters that it needs beside the coefficients of interest.
PRIORS = {"plain": (plain, 0), "inequality": (inequality, 0), "nuisance": (nuisance, 1)}
