"""A short table that stands in for a long one, where the walkers are.

Running fills the tables, but over a posterior their rows are nearly dependent. A few combinations of them then give
chi2 almost exactly, and so does a parabola for the terms that are not Gaussian. The walk follows this quick chi2, and
Metropolis' rule with the exact chi2 corrects each move, so a poor table costs only time.
"""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.compiled.evaluator import Evaluator, evaluator_of
from bayesfit.compiled.lanes import from_lanes
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import Problem

_SCATTER = 0.04  # in chi2: the most that the dropped combinations may vary by, so that few moves are refused
_REST_SCATTER = 0.3  # and the most for the error of the rest's parabola, which saves more and so may cost more
_WORTHWHILE = 0.5  # the share of the long table's entries that a short one may have, and still pay for its checks
_WIDER, _WALLED = 1.3, 0.2  # walls matter if so much wider a cloud loses this share of its points to them
_MOST_POINTS = 768  # more would slow the SVD, and hardly improve the combinations


def quick_chi2_for(problem: Problem, points: Array, beta: float = 1.0) -> Evaluator:
    """For walkers like `points`, at the power `beta` of the likelihood. It is the exact chi2 if that is as quick."""
    exact = evaluator_of(problem)
    width = len(exact.polynomial.names) + 1
    most_rows = _WORTHWHILE * exact.polynomial.table.nnz / (width**2 / 2)
    if most_rows < width:
        return exact
    points = points[:: -(-len(points) // _MOST_POINTS)]
    _, rows = exact.in_lanes(points)
    values = from_lanes(rows, len(points))
    if not np.isfinite(values).all():
        return exact

    # Each row of the short table is a combination of (1, the exact rows).
    values, identity = np.column_stack([np.ones(len(points)), values]), np.eye(1 + len(exact.signs))
    positive, negative = (identity[1:][exact.signs == sign] for sign in (1, -1))
    parabola = _parabola(exact, values, beta)
    if parabola is not None:
        positive = np.vstack([positive, parabola])
    combinations = _leading(values @ positive.T, _SCATTER / beta) @ positive
    if len(combinations) > most_rows:
        return exact
    weights, signs = np.vstack([combinations, negative]), np.repeat([1.0, -1.0], [len(combinations), len(negative)])
    quick = Evaluator(problem, _combined(exact.polynomial, weights), signs, exact.rest if parabola is None else None)
    quick.offset = float(
        np.median(exact.total(rows, len(points)) - quick.total(quick.in_lanes(points)[1], len(points)))
    )
    return quick


def _parabola(exact: Evaluator, values: Array, beta: float) -> Array | None:
    """Combinations whose squares sum to the rest's chi2, but for a constant, if any do so well enough."""
    if exact.rest is None:
        return None
    arguments = values[:, 1 + exact.squared :]
    centre, spread = arguments.mean(axis=0), np.where(np.ptp(arguments, axis=0) > 0, arguments.std(axis=0), 1.0)
    if np.isinf(exact.rest.chi2(centre + _WIDER * (arguments - centre))).mean() > _WALLED:
        return None  # a parabola knows no wall, and would lead most walkers through one
    [slope], [slopes] = exact.rest.derivatives(centre[None], np.diag(spread)[None])
    curvature = slopes.T @ slopes
    if not np.isfinite(curvature).all():
        return None
    # An argument in which the rest is straight gets a slight curvature, so that its slope can be written as a square.
    root = np.linalg.cholesky(curvature + (1e-4 / beta + 1e-12 * curvature.trace()) * np.eye(len(centre))).T / spread
    rows = np.zeros((len(centre), values.shape[1]))
    rows[:, 0], rows[:, 1 + exact.squared :] = np.linalg.solve(root.T, slope) - root @ centre, root
    errors = ((values @ rows.T) ** 2).sum(axis=1) - exact.rest.chi2(arguments)
    return rows if np.isfinite(errors).all() and beta * errors.std() < _REST_SCATTER else None


def _leading(residuals: Array, scatter: float) -> Array:
    """The fewest orthonormal combinations of the columns that keep the sum of squares, also at points not fitted."""
    fitted, held_out = np.split(residuals, [4 * len(residuals) // 5])
    combinations = np.linalg.svd(fitted, full_matrices=False).Vh
    dropped = (held_out**2).sum(axis=1, keepdims=True) - np.cumsum((held_out @ combinations.T) ** 2, axis=1)
    enough = dropped.std(axis=0) < scatter
    return combinations[: enough.argmax() + 1] if enough.any() else np.eye(residuals.shape[1])


def _combined(polynomial: Polynomial, weights: Array) -> Polynomial:
    return polynomial.with_table(weights[:, 1:] @ polynomial.table).shifted(weights[:, 0])
