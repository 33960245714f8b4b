"""A polynomial laid out for compiled code, with its values and its derivatives in lanes."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bayesfit.arrays import Array
from bayesfit.compiled.lanes import compiled, inlined, load, spread, store
from bayesfit.model.polynomial import Polynomial


class Rows(NamedTuple):
    """Neighbouring rows mostly have the same terms, so they are held in pairs, which halves the loads from memory.

    Pair n owns the spans from `first[n]` to `first[n + 1]`. A span is a sum of `weight * v[column]`, with a weight for
    each of the two rows. In a table of values, a row is the sum of its spans, each times `v[variable]`. In a table of
    slopes, a span is the row's derivative by `v[variable]`. As in `Polynomial`, v[0] is 1.
    """

    first: Array
    variable: Array
    start: Array
    column: Array
    weight: Array


def value_table(polynomial: Polynomial) -> Rows:
    """For an even number of rows."""
    width = len(polynomial.names) + 1
    return in_pairs(*polynomial.entries(), (len(polynomial), width, width))


def slope_table(polynomial: Polynomial) -> Rows:
    (row, i, j, weight), width = polynomial.entries(), len(polynomial.names) + 1
    row, variable, column, weight = map(np.concatenate, [(row, row), (j, i), (i, j), (weight, weight)])
    return in_pairs(row, variable, column, weight, (len(polynomial), width, width))


def in_pairs(row: Array, variable: Array, column: Array, weight: Array, shape: tuple[int, int, int]) -> Rows:
    """From entries, which add up where they repeat. `shape` counts the rows, the variables and the columns."""
    pairs, width = -(-shape[0] // 2), shape[1]
    both = weight * np.array([1, 1j])[row & 1]  # a complex number is two weights side by side
    spans = sparse.csr_array((both, ((row >> 1) * width + variable, column)), shape=(pairs * width, shape[2]))
    filled = np.flatnonzero(np.diff(spans.indptr))
    return Rows(
        first=np.searchsorted(filled, np.arange(pairs + 1) * width),
        variable=filled % width,
        start=np.r_[spans.indptr[filled], spans.nnz].astype(np.int64),
        column=spans.indices.astype(np.uint32),
        weight=spans.data.view(float).reshape(-1, 2),
    )


@inlined
def span_sums(v: Array, column: Array, weight: Array, start: int, stop: int) -> Any:
    """Of both rows of a pair."""
    even, odd = spread(0.0), spread(0.0)
    for entry in range(np.uint64(start), np.uint64(stop)):  # unsigned, so that no index is checked for a sign
        factor = load(v, column[entry])
        even, odd = even + weight[entry, 0] * factor, odd + weight[entry, 1] * factor
    return even, odd


@inlined
def evaluate_block(table: Rows, v: Array, values: Array) -> None:
    for pair in range(len(table.first) - 1):
        even, odd = spread(0.0), spread(0.0)
        for span in range(table.first[pair], table.first[pair + 1]):
            sums = span_sums(v, table.column, table.weight, table.start[span], table.start[span + 1])
            even, odd = even + load(v, table.variable[span]) * sums[0], odd + load(v, table.variable[span]) * sums[1]
        store(values, 2 * pair, even)
        store(values, 2 * pair + 1, odd)


@compiled
def evaluate(table: Rows, v: Array, values: Array) -> None:
    """From a table of values, and v of shape (blocks, 1 + variables, LANES)."""
    for block in range(len(v)):
        evaluate_block(table, v[block], values[block])


@compiled
def pull_back(table: Rows, v: Array, weights: Array, gradient: Array) -> None:
    """From a table of slopes: the gradient by v of the sum of the rows, each with its weight."""
    for block in range(len(v)):
        point, weight, total = v[block], weights[block], gradient[block]
        total[:] = 0
        for pair in range(len(table.first) - 1):
            for span in range(table.first[pair], table.first[pair + 1]):
                even, odd = span_sums(point, table.column, table.weight, table.start[span], table.start[span + 1])
                i = table.variable[span]
                store(total, i, load(total, i) + load(weight, 2 * pair) * even + load(weight, 2 * pair + 1) * odd)


@compiled
def each_span(table: Rows, v: Array, sums: Array) -> None:
    """`sums` gets two rows for each span."""
    for block in range(len(v)):
        point, out = v[block], sums[block]
        for span in range(len(table.variable)):
            even, odd = span_sums(point, table.column, table.weight, table.start[span], table.start[span + 1])
            store(out, 2 * span, even)
            store(out, 2 * span + 1, odd)
