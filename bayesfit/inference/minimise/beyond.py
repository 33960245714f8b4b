"""Rivals: solutions just beyond the priors' limits that compete with those within.

A joint fit seeks them by descending. A separate fit reads them off its marginal curve, and so need not load numba.
"""

from typing import TYPE_CHECKING

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.problem import Problem

if TYPE_CHECKING:
    from bayesfit.inference.minimise.solutions import Solutions

REACH = 2.0  # in widths of the prior: how far beyond its limits a solution is sought
_RIVAL = 0.05  # of the mass within the limits: it would move a 95% bound
_APART = 4.0  # in chi2: with less between them, the limit merely cuts one solution
_HOPELESS = 50.0  # in chi2 above the best: no width makes up for that, so it is not weighed
_WELLS, _DESCENTS = 256, 32  # of the lowest wells on lines through the fit, so many beyond the limits are followed
_BETWEEN = np.linspace(0, 1, 33)[:, None, None]


def rivals_beyond(problem: Problem, solutions: "Solutions") -> Array:
    """Whether each free parameter's limits shut out a rival."""
    from bayesfit.inference.minimise.descent import descend, values_at
    from bayesfit.inference.minimise.solutions import weighed
    from bayesfit.inference.minimise.starts import across

    (low, high), home = problem.prior.box, solutions.found[0]
    # A user's Python term need not be defined beyond the limits.
    margin = np.where(problem.objective.python, 0, REACH * problem.prior.width)
    wider = low - margin, high + margin
    starts = np.vstack([across(problem, home, _WELLS, wider), solutions.points])
    starts = starts[((starts <= low) | (starts >= high)).any(axis=1)][:_DESCENTS]
    rivals = np.zeros(len(low), dtype=bool)
    if not len(starts):
        return rivals
    minima = descend(problem, starts, limits=wider, tolerance=1e-3, iterations=50)
    walls = values_at(problem, _BETWEEN * minima.points + (1 - _BETWEEN) * home.point).max(axis=0)
    excess = np.maximum(low - minima.points, minima.points - high)
    hopeful = (minima.values < solutions.values.min() + _HOPELESS) & (excess > 0).any(axis=1)
    chosen = np.flatnonzero(hopeful & (walls > np.maximum(minima.values, home.value) + _APART))
    if not len(chosen):
        return rivals
    within = np.logaddexp.reduce(solutions.log_masses)
    for index, rival in zip(chosen, weighed(problem, minima.select(chosen), wider), strict=True):
        if rival.log_mass > within + np.log(_RIVAL):
            # A parameter that has only drifted along a flat direction could as well be inside.
            rivals |= excess[index] > 2 * np.linalg.norm(rival.shape.factor, axis=1)
    return rivals


def rival_on_curve(grid: Array, chi2: Array, low: float, high: float) -> bool:
    """For a marginal chi2 that goes on beyond these limits."""
    return _rival_above(grid, chi2, low, high) or _rival_above(-grid[::-1], chi2[::-1], -high, -low)


def _rival_above(grid: Array, chi2: Array, low: float, high: float) -> bool:
    inside, above = np.flatnonzero((grid >= low) & (grid <= high)), np.flatnonzero(grid > high)
    if not len(above):
        return False
    best, rival = inside[chi2[inside].argmin()], above[chi2[above].argmin()]
    if rival == above[0] or chi2[best:rival].max() < max(chi2[best], chi2[rival]) + _APART:
        return False
    density = np.exp((min(chi2[best], chi2[rival]) - chi2) / 2, where=grid >= low, out=np.zeros(len(grid)))
    return bool(np.trapezoid(density[above], grid[above]) > _RIVAL * np.trapezoid(density[inside], grid[inside]))
