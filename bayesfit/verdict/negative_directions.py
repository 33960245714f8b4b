"""Whether an indefinite quadratic form, and not the data, decides where a posterior lies."""

from collections.abc import Sequence

import numpy as np

from bayesfit.arrays import Array
from bayesfit.inference.svd import Decomposition
from bayesfit.model.problem import Problem
from bayesfit.result.verdict import Check

_NEAR_LIMIT = 0.1  # of the prior's width
_OUTERMOST = 9  # points next to each limit
_PUSHED = 2.0  # in sigmas
_NUDGED = 0.2


def driven_to_limits(problem: Problem, varied: Array, points: Array, cut: Array) -> Array:
    """Which of the free parameters that a limit cuts are taken there by a negative direction, in one posterior."""
    driven = np.zeros(len(problem.free), dtype=bool)
    if (problem.likelihood.signs < 0).any() and (cut & varied).any():
        pushes = _Pushes(problem, varied, points[0])
        for index in np.flatnonzero(cut & varied).tolist():
            driven[index] = _driven(pushes, points, index)
    return driven


def negative_checks(problem: Problem, driven: Sequence[bool] | Array) -> tuple[Check, ...]:
    if (problem.likelihood.signs > 0).all():
        return ()
    if not np.any(driven):
        return (Check("negative directions", True, "no form's negative direction takes the posterior to a limit."),)
    names = ", ".join(np.compress(driven, problem.free))
    text = f"a quadratic form's negative direction takes {names} to the prior's limit. Add data that outweigh it."
    return (Check("negative directions", False, text),)


class _Pushes:
    """The Newton steps that the negative rows' slope causes, against the curvature of the positive rows and the prior.

    Only the parameters that are `varied` move. In a linear model the slopes at one `typical` point serve everywhere.
    """

    def __init__(self, problem: Problem, varied: Array, typical: Array) -> None:
        self.problem, self._varied, self._signs = problem, varied, problem.likelihood.signs
        self._everywhere = self._linearised(typical) if problem.is_linear else None

    def outwards(self, points: Array, index: int, sign: int) -> Array:
        """Whether each point is pushed this way: far, or along a direction in which chi2 bends down.

        The points lie at one end of the posterior, so the first one's slopes serve them all.
        """
        table, factor = self._everywhere or self._linearised(points[0])
        down, place = self._signs < 0, np.count_nonzero(self._varied[:index])
        steps = self.problem.residuals(points)[:, down] @ table[down] @ factor @ factor.T
        sigmas = sign * steps[:, place] / np.linalg.norm(factor[place])
        bends_down = (steps @ table.T) ** 2 @ self._signs < 0
        return sigmas > np.where(bends_down, _NUDGED, _PUSHED)

    def _linearised(self, point: Array) -> tuple[Array, Array]:
        table = np.nan_to_num(self.problem.jacobian(point)[0][:, self._varied])
        prior_rows = np.diag(4 / self.problem.prior.width[self._varied])
        return table, Decomposition.of(np.vstack([table[self._signs > 0], prior_rows])).factor


def _driven(pushes: _Pushes, points: Array, index: int) -> bool:
    """Whether most of the points next to one of this parameter's limits are held there by a negative direction."""
    prior, ascending = pushes.problem.prior, points[np.argsort(points[:, index])]
    sides = (-1, prior.low[index], ascending[:_OUTERMOST]), (1, prior.high[index], ascending[::-1][:_OUTERMOST])
    for sign, limit, outermost in sides:
        near = outermost[np.abs(outermost[:, index] - limit) < _NEAR_LIMIT * prior.width[index]]
        if len(near) and pushes.outwards(near, index, sign).mean() > 0.5:
            return True
    return False
