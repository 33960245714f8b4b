"""Which bounds rest on an inequality of the prior."""

from collections.abc import Sequence

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.problem import Problem
from bayesfit.verdict.moved_bounds import LAYER_MOVED, STRIDE, Limits, best_fit_moved, moved, moved_without, strides

_PRESSED = 0.005  # of the strides leave the region, if it cuts a Gaussian at 2.8 sigma. That moves a bound by 1%.
_SQUEEZED = 0.25  # twice what leave a region as wide as the posterior: it is a thin slab, which lies askew
_CORRELATED = 0.2  # with a weaker correlation, a bound moves by under 2% whatever becomes of the other


def resting_on_inequalities(problem: Problem, points: Array, names: Sequence[str]) -> list[str]:
    """From points of a posterior, in random order: the names that an inequality limits, and those they drag along."""
    if not (layer := next_to_inequality(problem, points, strides(points))).any():
        return []
    found, leaving = moved_without(problem, points, layer, names, LAYER_MOVED), _leaving(problem, points)
    if pressed := set(np.compress(leaving > _PRESSED, problem.free).tolist()):
        found += [name for name in names if pressed & problem.parameters.ancestors([name])]
    if pressed and not problem.python_terms:  # which need not be defined beyond an inequality
        found += best_fit_moved(problem, problem.without_inequalities, points, names)
    # A thin slab ties parameters together. Its layers are like all the rest of it, so leaving them out moves nothing.
    values = _standardised(problem.parameters.values(points, names))
    correlations = _standardised(points[:, leaving > _SQUEEZED]).T @ values / len(points)
    return found + np.compress((np.abs(correlations) > _CORRELATED).any(axis=0), names).tolist()


def next_to_inequality(problem: Problem, points: Array, moves: Sequence[Array], limits: Limits | None = None) -> Array:
    """Whether one of the moves takes each point out of the allowed region."""
    found = np.zeros(len(points), dtype=bool)
    for move in moves if problem.inequalities else ():
        if (move * problem.inequalities.limited).any():
            found |= ~problem.inequalities.allow(moved(problem, points, move, limits))
    return found


def _leaving(problem: Problem, points: Array) -> Array:
    """For each free parameter, the share of the points that a stride along it alone takes out of the region."""
    moves, shares = STRIDE * (np.roll(points, 1, axis=0) - np.roll(points, 2, axis=0)), np.zeros(points.shape[1])
    for column in np.flatnonzero(problem.inequalities.limited):
        shares[column] = next_to_inequality(problem, points, [moves * (np.arange(len(shares)) == column)]).mean()
    return shares


def _standardised(values: Array) -> Array:
    sigma = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(sigma > 0, sigma, 1)
