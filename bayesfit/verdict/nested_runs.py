"""The checks behind a nested fit's verdict."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from bayesfit.arrays import Array, Arrays
from bayesfit.inference.nested.evidence import Comparison, Evidence
from bayesfit.inference.sampling.precision import precision_check
from bayesfit.model.problem import Problem
from bayesfit.result.verdict import Check
from bayesfit.verdict.search import search_check

# A new live point's correlation with its start: rms over coefficients, and at worst. Good fits have up to 0.3 and 0.5.
_MEMORY_RMS, _MEMORY_WORST = 0.35, 0.8
_EVIDENCE_ERROR = 0.8  # of ln Z: it leaves a Bayes factor open by a factor of two
_DISAGREEING = 4.5  # sigmas between the two estimates of ln Z: good fits of a large study must not fail by chance
_VAGUE = 3.0  # an error of ln Z that says next to nothing
_BY_CHANCE = 1e-4  # how rarely a good fit may fail a test of agreement
_UNVISITED = 0.02  # of the mass: about what lies beyond a 95% bound
_QUANTILES = [0.025, 0.16, 0.5, 0.84, 0.975]  # the median, and the bounds that are quoted


def check_runs(problem: Problem, runs: Sequence[Arrays], own: list[Evidence], both: Comparison) -> tuple[Check, ...]:
    checks = [
        _solutions(runs),
        _mixing(problem, runs),
        _agreement(problem, runs, own),
        precision_check(problem, np.concatenate([run["chains"] for run in runs])),
        _evidence(both),
    ]
    if missing := missing_runs(runs):
        checks.append(Check("completeness", False, f"{missing} Join the parts with `bayesfit merge`."))
    return tuple(checks)


def missing_runs(runs: Sequence[Arrays]) -> str:
    """A sentence that names the planned runs that are absent, or nothing."""
    present = {(int(run["seed"]), int(run["index"])) for run in runs}
    planned = {int(run["seed"]): int(run["planned"]) for run in runs}
    absent = {seed: [str(i) for i in range(count) if (seed, i) not in present] for seed, count in planned.items()}
    return " ".join(f"Of seed {seed}, parts {', '.join(parts)} are missing." for seed, parts in absent.items() if parts)


def _mixing(problem: Problem, runs: Sequence[Arrays]) -> Check:
    memory, sweeps = np.abs(np.mean([run["memory"] for run in runs], axis=0)), min(float(run["sweeps"]) for run in runs)
    rms = np.sqrt(np.mean(memory**2))
    return Check.of(
        "mixing",
        rms < _MEMORY_RMS and memory.max() < _MEMORY_WORST,
        f"after {sweeps:g} sweeps a walker's correlation with its start is {rms:.2f} rms, "
        f"and {memory.max():.2f} at worst ({problem.free[memory.argmax()]})",
        f"Set fit.sweeps to {4 * sweeps:.0f} or more.",
    )


def _agreement(problem: Problem, runs: Sequence[Arrays], own: list[Evidence]) -> Check:
    if len(runs) == 1:
        return Check("agreement", False, "one run cannot be compared with another. Raise fit.runs and fit.live_points.")
    log_z, errors = np.array([(evidence.log_z, evidence.error) for evidence in own]).T
    evidence_chance = _chance(log_z, 1.3 * errors + 0.01)  # a walk that mixes well enough still adds a little scatter
    chances = _chances_of_masses(_independent_chains(runs))
    worst = problem.free[chances.min(axis=0).argmin()]
    same_posterior = chances.min() * chances.size > _BY_CHANCE
    return Check.of(
        "agreement",
        evidence_chance > _BY_CHANCE and same_posterior,
        f"{len(runs)} independent runs {'agree' if same_posterior else f'differ in {worst}'}, "
        f"and their ln Z scatter by {log_z.std(ddof=1):.2f} where {errors.mean():.2f} is expected",
        "Raise fit.live_points and fit.sweeps.",
    )


def _independent_chains(runs: Sequence[Arrays]) -> list[Array]:
    """A lone parameter's samples all come from one quadrature. So that counts once, beside what each run walked."""
    if not all("walked" in run for run in runs):
        return [run["chains"] for run in runs]
    return [run["walked"][..., None] for run in runs] + [np.concatenate([run["chains"] for run in runs])]


def _chances_of_masses(chains: list[Array]) -> Array:
    """For the mass below common quantiles, as (quantiles, parameters). The walkers of each set give its error."""
    cuts = np.quantile(np.concatenate([each[:, -1] for each in chains]), _QUANTILES, axis=0)
    below = [(each[:, :, None] <= cuts).mean(axis=1) for each in chains]
    spread = np.concatenate(below).std(axis=0) + 0.01  # never zero
    masses = np.array([walkers.mean(axis=0) for walkers in below])
    return _chance(masses, np.array([spread / np.sqrt(len(walkers)) for walkers in below]))


def _chance(values: Array, errors: Array) -> Array:
    """The probability that runs, along the first axis, scatter this much or more."""
    mean = np.average(values, axis=0, weights=errors**-2)
    return chdtrc(len(values) - 1, (((values - mean) / errors) ** 2).sum(axis=0))


def _solutions(runs: Sequence[Arrays]) -> Check:
    share = min(float(run["unvisited"]) for run in runs)
    if share > _UNVISITED:
        text = f"a minimum of chi2 that may hold {share:.0%} of the posterior has no samples. Raise fit.sweeps."
        return Check("solutions", False, text)
    complete, starts, minima = min(run["search"].tolist() for run in runs)
    return search_check(complete, starts, minima)


def _evidence(both: Comparison) -> Check:
    finding = f"ln Z = {both.nested.log_z:.2f} +- {both.stated_error:.2f} (1 sigma), and bridge sampling "
    if not both.bridge_error < _VAGUE:
        return Check("evidence", False, f"{finding}cannot confirm it. Try another seed, or raise fit.samples.")
    finding += f"gives {both.bridge:.2f} +- {both.bridge_error:.2f}"
    if both.sigmas > _DISAGREEING:
        return Check("evidence", False, f"{finding}. They disagree: raise fit.sweeps and fit.live_points.")
    return Check.of("evidence", both.stated_error <= _EVIDENCE_ERROR, finding, "Raise fit.live_points.")
