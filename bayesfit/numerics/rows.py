"""A polynomial laid out for compiled code, with its values and its derivatives in lanes."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesfit.arrays import Array
from bayesfit.model.polynomial import Polynomial
from bayesfit.numerics.lanes import combination, compiled, inlined, load, spread, store


class Rows(NamedTuple):
    """Row n owns the spans from `first[n]` to `first[n + 1]`. A span is a sum of `weight * v[column]`.

    In a table of values, a row is the sum of its spans, each times `v[variable]`. In a table of slopes, a span is the
    row's derivative by `v[variable]`. As in `Polynomial`, v[0] is 1.
    """

    first: Array
    variable: Array
    start: Array
    column: Array
    weight: Array


def value_table(polynomial: Polynomial) -> Rows:
    return _laid_out(polynomial, *polynomial.entries())


def slope_table(polynomial: Polynomial) -> Rows:
    row, i, j, weight = polynomial.entries()
    return _laid_out(polynomial, np.r_[row, row], np.r_[j, i], np.r_[i, j], np.r_[weight, weight])


def _laid_out(polynomial: Polynomial, row: Array, variable: Array, column: Array, weight: Array) -> Rows:
    width = len(polynomial.names) + 1
    spans = sparse.csr_array((weight, (row * width + variable, column)), shape=(len(polynomial) * width, width))
    filled = np.flatnonzero(np.diff(spans.indptr))
    return Rows(
        first=np.searchsorted(filled, np.arange(len(polynomial) + 1) * width),
        variable=filled % width,
        start=np.r_[spans.indptr[filled], spans.nnz].astype(np.int64),
        column=spans.indices.astype(np.uint32),
        weight=spans.data.astype(float),
    )


@inlined
def evaluate_block(table: Rows, v: Array, values: Array) -> None:
    for n in range(len(table.first) - 1):
        total = spread(0.0)
        for span in range(table.first[n], table.first[n + 1]):
            part = combination(v, table.column, table.weight, table.start[span], table.start[span + 1])
            total = total + load(v, table.variable[span]) * part
        store(values, n, total)


@compiled
def evaluate(table: Rows, v: Array, values: Array) -> None:
    """From a table of values, and v of shape (blocks, 1 + variables, LANES)."""
    for block in range(len(v)):
        evaluate_block(table, v[block], values[block])


@compiled
def differentiate(table: Rows, v: Array, slopes: Array) -> None:
    """Every span of a table of slopes."""
    for block in range(len(v)):
        for span in range(len(table.variable)):
            slope = combination(v[block], table.column, table.weight, table.start[span], table.start[span + 1])
            store(slopes[block], span, slope)
