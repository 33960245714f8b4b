"""All of a step that does not depend on the walker, worked out once for each direction."""

from typing import Any, NamedTuple

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.compiled import rows
from bayesfit.compiled.evaluator import Evaluator
from bayesfit.compiled.lanes import LANES, compiled, empty_lanes, to_lanes


class Lines(NamedTuple):
    """Along v + t * direction, a row of the polynomial is r + t b + t^2 q.

    Direction k changes the pairs of rows that begin at `row[s]`, for s from `first[k]` to `first[k + 1]`. Their b is
    the sum of `weight * v[column]` over span s, their q is `bend[s]`, and `sign[s]` is that of their squares in chi2.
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
    limits.fits_in_memory(8 * len(slopes.variable) * len(directions), "The walk's directions")
    padded = np.zeros((len(directions), 1 + size))
    padded[:, 1 : 1 + directions.shape[1]] = directions
    # The polynomial is a quadratic form in v, so its slopes and values at the direction itself are b's weights and q.
    v = to_lanes(padded)
    weights, bends = empty_lanes(len(v), 2 * len(slopes.variable)), empty_lanes(len(v), len(evaluator.polynomial))
    rows.each_span(slopes, v, weights)
    rows.evaluate(evaluator.values, v, bends)
    first, row, start, column, weight = _without_zeros(slopes, weights, len(directions))
    owner, both = np.repeat(np.arange(len(directions)), np.diff(first))[:, None], row[:, None] + [0, 1]
    bend = bends[owner // LANES, both, owner % LANES]
    return Lines(padded, first, row, evaluator.signs[both], bend, start, column, weight)


@compiled
def _without_zeros(slopes: rows.Rows, weights: Array, count: int) -> Any:
    pairs, most = len(slopes.first) - 1, count * len(slopes.variable)
    first, row, start = (
        np.zeros(count + 1, np.int64),
        np.zeros(count * pairs, np.int64),
        np.zeros(count * pairs + 1, np.int64),
    )
    column, weight = np.empty(most, np.uint32), np.empty((most, 2))
    entries, spans = 0, 0
    for k in range(count):
        own = weights[k // LANES, :, k % LANES]
        for pair in range(pairs):
            for span in range(slopes.first[pair], slopes.first[pair + 1]):
                column[entries], weight[entries, 0], weight[entries, 1] = (
                    slopes.variable[span],
                    own[2 * span],
                    own[2 * span + 1],
                )
                entries += own[2 * span] != 0 or own[2 * span + 1] != 0
            if entries > start[spans]:
                row[spans], start[spans + 1] = 2 * pair, entries
                spans += 1
        first[k + 1] = spans
    return first, row[:spans], start[: spans + 1], column[:entries], weight[:entries]
