"""The distinct minima of chi2 plus the Gaussian priors."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.problem import Problem
from bayesfit.numerics.minimise import Limits, Minima, descend

_BARRIER = 0.1  # a smaller rise of chi2 between two minima makes them one
_NEAR = 100.0  # in chi2: higher minima say nothing of where solutions lie
_BETWEEN = np.linspace(0, 1, 7)[1:-1, None, None]


def unlimited(problem: Problem) -> Limits:
    """Limits that hold nothing back."""
    return np.full(len(problem.free), -np.inf), np.full(len(problem.free), np.inf)


def scattered(problem: Problem, count: int, rng: np.random.Generator) -> Array:
    """Starts from the prior, every other one drawn in towards zero, as wide priors dwarf the solutions."""
    shrink = np.where(np.arange(count) % 2, 1.0, 10 ** rng.uniform(-3, 0, count))
    return np.clip(problem.prior.draw(count, rng) * shrink[:, None], *problem.prior.box)


def distinct_minima(problem: Problem, starts: Array, rng: np.random.Generator, limits: Limits | None = None) -> Minima:
    """Those below the starts, and below as many again on the scale of the first ones found. The lowest is first."""
    first = _distinct(problem, descend(problem, starts, limits=limits, tolerance=1e-9))
    near = first.points[first.values < first.values[0] + _NEAR]
    # Every other start moves only where the known minima differ, which tries new combinations of their features.
    spread = np.where(np.arange(len(starts))[:, None] % 2, 2 * near.std(axis=0), np.abs(near).max(axis=0))
    around = near[0] + spread * rng.standard_normal(starts.shape)
    second = descend(problem, np.clip(around, *problem.prior.box), limits=limits, tolerance=1e-9)
    return _distinct(problem, Minima(*map(np.concatenate, zip(first, second, strict=True))))


def _distinct(problem: Problem, found: Minima) -> Minima:
    kept: list[int] = []
    for index in np.argsort(found.values)[: np.isfinite(found.values).sum()]:
        if kept and not found.converged[index]:
            continue
        paths = (_BETWEEN * found.points[index] + (1 - _BETWEEN) * found.points[kept]).reshape(-1, len(problem.free))
        with np.errstate(invalid="ignore"):
            heights = (problem.chi2(paths) + problem.prior.chi2(paths)).reshape(len(_BETWEEN), -1).max(axis=0)
        if not (heights < found.values[index] + _BARRIER).any():
            kept.append(index)
    if not kept:
        raise InputError("chi2 is not finite at any start. Narrow the priors to where the expressions are defined.")
    return Minima(*(column[kept] for column in found))
