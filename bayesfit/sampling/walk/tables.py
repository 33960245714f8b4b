"""The residual's polynomial, laid out for the compiled kernel."""

from typing import Any

import numpy as np
from scipy import sparse

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.model.polynomial import Polynomial
from bayesfit.sampling.walk.kernel import Lines, Table, compiled


def kernel_table(residual: Polynomial) -> Table:
    row, i, j, value = residual.entries()
    first = np.flatnonzero(np.diff(row, prepend=-1) | np.diff(i, prepend=-1))
    row, i, j = _indices(row[first], i[first], j)
    return Table(len(residual), row, i, np.r_[first, len(value)], j, value)


class LineMaker:
    """Works out, once for each direction, all of a step that does not depend on the walker."""

    def __init__(self, residual: Polynomial) -> None:
        count = len(residual.names)
        derivative = residual.derivative.tocoo()
        row, by = np.divmod(derivative.row.astype(np.int64), count)
        # A pair is a residual and an element of v. Each coefficient that moves adds to some pairs' weights in b.
        pairs, pair = np.unique(row * (count + 1) + derivative.col, return_inverse=True)
        limits.fits_in_memory(8 * len(pairs) * count, "The walk's directions")
        row, column = np.divmod(pairs, count + 1)
        effects = sparse.csr_array((derivative.data, (by, pair)), shape=(count, len(pairs)))
        self._effects = (*_indices(effects.indptr, effects.indices), effects.data)
        self._pairs = _indices(np.searchsorted(row, np.arange(len(residual) + 1)), column)

    def __call__(self, directions: Array) -> Lines:
        directions = np.array(directions, order="C")
        return Lines(directions, *_lines(directions, *self._effects, *self._pairs))


@compiled
def _lines(directions: Array, first: Array, pair: Array, effect: Array, spans: Array, column: Array) -> Any:
    size, weights = len(spans) - 1, np.zeros(len(column))
    q, start = np.zeros((len(directions), size)), np.zeros(len(directions) * size + 1, np.int64)
    columns, values = np.empty(len(directions) * len(column), np.uint32), np.empty(len(directions) * len(column))
    count = 0
    for k, direction in enumerate(directions):
        for i, step in enumerate(direction):
            for entry in range(first[i], first[i + 1] if step else first[i]):
                weights[pair[entry]] += step * effect[entry]
        for n in range(size):
            for p in range(spans[n], spans[n + 1]):
                if weights[p]:
                    columns[count], values[count] = column[p], weights[p]
                    q[k, n] += 0.5 * weights[p] * direction[column[p] - 1] if column[p] else 0.0
                    weights[p], count = 0.0, count + 1
            start[k * size + n + 1] = count
    return q, start, columns[:count], values[:count]


def _indices(*arrays: Array) -> list[Array]:
    # Unsigned, so that the kernel need not check for negative indices.
    return [array.astype(np.uint32) for array in arrays]
