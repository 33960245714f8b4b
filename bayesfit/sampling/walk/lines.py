"""All of a step that does not depend on the walker, worked out once for each direction."""

from typing import Any, NamedTuple

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.numerics import rows
from bayesfit.numerics.evaluator import Evaluator
from bayesfit.numerics.lanes import LANES, compiled, empty_lanes, to_lanes


class Lines(NamedTuple):
    """Along v + t * direction, a row of the polynomial is r + t b + t^2 q.

    Direction k changes the rows `row[s]`, for s from `first[k]` to `first[k + 1]`. Their b is the sum of
    `weight * v[column]` over span s, and their q is `bend[s]`. `sign[s]` is that of the row's square in chi2.
    """

    direction: Array
    first: Array
    row: Array
    sign: Array
    bend: Array
    start: Array
    column: Array
    weight: Array


def lines_along(evaluator: Evaluator, directions: Array) -> Lines:
    """`directions` has a row for each, in the free parameters."""
    slopes, size = evaluator.slopes, len(evaluator.polynomial.names)
    limits.fits_in_memory(4 * len(slopes.variable) * len(directions), "The walk's directions")
    padded = np.zeros((len(directions), 1 + size))
    padded[:, 1 : 1 + directions.shape[1]] = directions
    # The polynomial is a quadratic form in v, so its slopes and values at the direction itself are b's weights and q.
    v = to_lanes(padded)
    weights, bends = empty_lanes(len(v), len(slopes.variable)), empty_lanes(len(v), len(evaluator.polynomial))
    rows.differentiate(slopes, v, weights)
    rows.evaluate(evaluator.values, v, bends)
    by_direction = np.ascontiguousarray(weights.mT).reshape(len(v) * LANES, -1)[: len(directions)]
    first, row, start, column, weight = _without_zeros(slopes, by_direction, np.count_nonzero(by_direction))
    owner = np.repeat(np.arange(len(directions)), np.diff(first))
    bend = bends[owner // LANES, row, owner % LANES]
    return Lines(padded, first, row, evaluator.signs[row], bend, start, column, weight)


@compiled
def _without_zeros(slopes: rows.Rows, weights: Array, total: int) -> Any:
    most = min(total, len(weights) * (len(slopes.first) - 1))
    first, row, start = np.zeros(len(weights) + 1, np.int64), np.zeros(most, np.int64), np.zeros(most + 1, np.int64)
    column, weight = np.zeros(total, np.uint32), np.zeros(total)
    entries, spans = 0, 0
    for k in range(len(weights)):
        for n in range(len(slopes.first) - 1):
            for span in range(slopes.first[n], slopes.first[n + 1]):
                if weights[k, span]:
                    column[entries], weight[entries] = slopes.variable[span], weights[k, span]
                    entries += 1
            if entries > start[spans]:
                row[spans], start[spans + 1] = n, entries
                spans += 1
        first[k + 1] = spans
    return first, row[:spans], start[: spans + 1], column, weight
