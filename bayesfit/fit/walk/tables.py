"""The residual's polynomial, laid out for the compiled kernel."""

import numpy as np
from scipy import sparse

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.fit.walk.kernel import Lines, Table
from bayesfit.model.polynomial import Polynomial


def kernel_table(residual: Polynomial) -> Table:
    row, i, j, value = residual.entries()
    first = np.flatnonzero(np.diff(row, prepend=-1) | np.diff(i, prepend=-1))
    row, i, j = _indices(row[first], i[first], j)
    return Table(len(residual), row, i, np.r_[first, len(value)], j, value)


class LineMaker:
    """Works out, once for each direction, all of a step that does not depend on the walker."""

    def __init__(self, residual: Polynomial) -> None:
        count, self._size = len(residual.names), len(residual)
        derivative = residual.derivative.tocoo()
        row, by = np.divmod(derivative.row.astype(np.int64), count)
        pairs, pair = np.unique(row * (count + 1) + derivative.col, return_inverse=True)
        limits.fits_in_memory(8 * len(pairs) * count, "The walk's directions")
        row, column = np.divmod(pairs, count + 1)
        [self._column] = _indices(column)
        self._by_direction = sparse.csr_array((derivative.data, (pair, by)), shape=(len(pairs), count))
        self._sum_by_row = sparse.csr_array(
            (np.ones(len(pairs)), (row, np.arange(len(pairs)))), shape=(self._size, len(pairs))
        )

    def __call__(self, directions: Array) -> Lines:
        weights = self._by_direction @ np.array(directions.T, order="C")
        steps = np.vstack([np.zeros(len(directions)), directions.T])
        q = 0.5 * (self._sum_by_row @ (weights * steps[self._column])).T
        present = weights != 0
        start = np.r_[0, np.cumsum((self._sum_by_row @ present).T.astype(np.int64))]
        column = np.broadcast_to(self._column, present.T.shape)[present.T]
        return Lines(np.array(directions, order="C"), np.array(q, order="C"), start, column, weights.T[present.T])


def _indices(*arrays: Array) -> list[Array]:
    # Unsigned, so that the kernel need not check for negative indices.
    return [array.astype(np.uint32) for array in arrays]
