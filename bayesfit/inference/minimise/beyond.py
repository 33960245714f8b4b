"""Competing solutions that lie just beyond the priors' limits."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.compiled.lanes import LANES
from bayesfit.inference.minimise.descent import descend, values_at
from bayesfit.inference.minimise.rivals import APART, REACH, RIVAL
from bayesfit.inference.minimise.solutions import Solutions, weighed
from bayesfit.inference.minimise.starts import across
from bayesfit.model.problem import Problem

_HOPELESS = 50.0  # in chi2 above the best
_BETWEEN = np.linspace(0, 1, 33)[:, None, None]


def rivals_beyond(problem: Problem, solutions: Solutions) -> Array:
    """Whether each free parameter's limits shut out another solution that would hold a good share of the posterior."""
    (low, high), home = problem.prior.box, solutions.found[0]
    # A user's Python term need not be defined beyond the limits.
    margin = np.where(problem.objective.python, 0, REACH * problem.prior.width)
    wider = low - margin, high + margin
    starts = np.vstack([across(problem, home, 8 * LANES, wider), solutions.points])
    starts = starts[((starts <= low) | (starts >= high)).any(axis=1)][:LANES]
    rivals = np.zeros(len(low), dtype=bool)
    if not len(starts):
        return rivals
    minima = descend(problem, starts, limits=wider, tolerance=1e-3, iterations=50)
    walls = values_at(problem, _BETWEEN * minima.points + (1 - _BETWEEN) * home.point).max(axis=0)
    excess = np.maximum(low - minima.points, minima.points - high)
    hopeful = (minima.values < solutions.values.min() + _HOPELESS) & (excess > 0).any(axis=1)
    chosen = np.flatnonzero(hopeful & (walls > np.maximum(minima.values, home.value) + APART))
    if not len(chosen):
        return rivals
    within = np.logaddexp.reduce(solutions.log_masses)
    for index, rival in zip(chosen, weighed(problem, minima.select(chosen), wider), strict=True):
        if rival.log_mass > within + np.log(RIVAL):
            # A parameter that has only drifted along a flat direction could as well be inside.
            rivals |= excess[index] > 2 * np.linalg.norm(rival.shape.factor, axis=1)
    return rivals
