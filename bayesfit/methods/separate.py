"""What individual and pairwise fits share."""

from dataclasses import replace

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.model.problem import Problem
from bayesfit.numerics.subspace import Planes
from bayesfit.result.marks import curve_marks
from bayesfit.result.result import Result
from bayesfit.result.verdict import SOLUTION_BEYOND, Check, Verdict

_REACH = 2.0  # in widths of the prior: how far beyond its limits a solution is sought
_RIVAL = 0.05  # of the mass within the limits
_WALL = 4.0  # in chi2: with less between them, the limit merely cuts one solution


def coefficient_count(problem: Problem) -> int:
    """The free parameters that get a fit: all but the nuisance parameters, which come last."""
    return len(problem.free) - len(problem.parameters.nuisances)


def separate_result(problem: Problem, seed: int, own: Arrays, check: Check) -> Result:
    """`own` has the curves, and `beyond` for each, which becomes a mark."""
    method, beyond = problem.settings.method, own.pop("beyond")
    verdict = Verdict((check,), curve_marks(problem.parameters, own))
    verdict = verdict.with_mark(SOLUTION_BEYOND, [problem.free[index] for index in np.flatnonzero(beyond)])
    return Result(problem, method, seed, verdict, arrays={f"{method}/{key}": array for key, array in own.items()})


def solutions_beyond(planes: Planes) -> Array:
    """Whether each marginal has a competing solution just beyond the prior's limits."""
    problem, found = planes.problem, np.zeros(len(planes.pairs), dtype=bool)
    if problem.python_terms:  # a user's Python term need not be defined there
        return found
    wide = replace(planes, margin=_REACH).marginals(1e-3)
    for line, index in enumerate(planes.along):
        grid, chi2 = wide.curve(line, 8)
        low, high = problem.prior.low[index], problem.prior.high[index]
        found[line] = _rival_above(grid, chi2, low, high) or _rival_above(-grid[::-1], chi2[::-1], -high, -low)
    return found


def _rival_above(grid: Array, chi2: Array, low: float, high: float) -> bool:
    inside, above = np.flatnonzero((grid >= low) & (grid <= high)), np.flatnonzero(grid > high)
    if not len(above):
        return False
    best, rival = inside[chi2[inside].argmin()], above[chi2[above].argmin()]
    if rival == above[0] or chi2[best:rival].max() < max(chi2[best], chi2[rival]) + _WALL:
        return False
    density = np.exp((min(chi2[best], chi2[rival]) - chi2) / 2, where=grid >= low, out=np.zeros(len(grid)))
    return bool(np.trapezoid(density[above], grid[above]) > _RIVAL * np.trapezoid(density[inside], grid[inside]))
