"""Where a posterior reaches the end of what its likelihood can say: a table's edge, a pole, a negative direction."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.problem import Problem
from bayesfit.numerics.svd import Decomposition
from bayesfit.result.result import Result
from bayesfit.result.verdict import CUT_BY_PRIOR, Check

_NEAR_EDGE = 0.02  # of a table's range
_AT_EDGE = 0.002  # of the posterior
_NEAR_LIMIT = 0.1  # of the prior's width
_OUTERMOST = 9  # points next to each limit
_PUSHED = 2.0  # in sigmas
_NUDGED = 0.2


def at_table_edges(result: Result) -> list[str]:
    """The names that move a prediction whose posterior reaches the end of a tabulated likelihood."""
    problem, parameters = result.problem, result.problem.parameters
    if np.isinf(problem.likelihood.near_edge(problem.data.values[None])).all():
        return []
    moving: set[str] = set()
    for varied, points in result.distribution.typical_points():
        near = problem.likelihood.near_edge(problem.predict(points)) < _NEAR_EDGE
        reached = near.mean(axis=0) > _AT_EDGE
        slopes = problem.prediction_jacobian(points[:4])[:, reached]
        moving.update(np.compress(varied & np.nan_to_num(slopes).any(axis=(0, 1)), problem.free).tolist())
    return [name for name in result.distribution.names if moving & parameters.ancestors([name])]


def undefined_checks(problem: Problem) -> tuple[Check, ...]:
    """A report, which cannot fail."""
    if not problem.undefined_share:
        return ()
    text = (
        f"a prediction is undefined in about {problem.undefined_share:.1%} of the prior. "
        "The likelihood is zero there, and the evidence counts that."
    )
    return (Check("domain", True, text),)


def negative_checks(result: Result) -> tuple[Check, ...]:
    """Whether the negative directions of a quadratic form, if there are any, take the posterior to a prior's limit."""
    problem = result.problem
    if (problem.likelihood.signs > 0).all():
        return ()
    cut, driven = np.isin(problem.free, result.verdict.marked(CUT_BY_PRIOR)), np.zeros(len(problem.free), dtype=bool)
    if cut.any():
        for varied, points in result.distribution.typical_points():
            pushes = _Pushes(problem, varied, points[0])
            for index in np.flatnonzero(cut & varied).tolist():
                driven[index] |= _driven(pushes, points, index)
    if not driven.any():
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
