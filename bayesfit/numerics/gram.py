"""J^T J of a polynomial at many points, in blocks of rows that use the same variables.

A dataset involves a fraction of the coefficients, so this is several times quicker than the whole Jacobian.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.polynomial import Polynomial

_BLOCK_COST = 8  # what one more block costs, in rows


def gram(polynomial: Polynomial, points: Array) -> Array:
    """(n, variables) -> (n, variables, variables)."""
    count, size = points.shape
    v, total = np.column_stack([np.ones(count), points]), np.zeros((size * size, count))
    for width, inputs, places, derivative in _blocks(polynomial):
        jacobian = np.ascontiguousarray(v[:, inputs] @ derivative).reshape(count, -1, width)
        total[places] += (jacobian.transpose(0, 2, 1) @ jacobian).reshape(count, -1).T
    return np.ascontiguousarray(total.T).reshape(count, size, size)


@lru_cache(maxsize=1)
def _blocks(polynomial: Polynomial) -> list[tuple[int, Array, Array, Any]]:
    """For each: how many variables it has, the v that it needs, its places in J^T J, and its map from v to J."""
    size = len(polynomial.names)
    uses = np.diff(polynomial.derivative.indptr).reshape(-1, size) > 0
    patterns, kinds, counts = np.unique(uses, axis=0, return_inverse=True, return_counts=True)
    unions, rows, owner = np.zeros((0, size), dtype=bool), np.zeros(0), np.full(len(patterns), -1)
    for kind in np.argsort(-patterns.sum(axis=1), kind="stable")[: np.count_nonzero(patterns.any(axis=1))]:
        unions, rows = np.vstack([unions, np.zeros(size, dtype=bool)]), np.r_[rows, _BLOCK_COST]
        before, after = unions.sum(axis=1) ** 2, (unions | patterns[kind]).sum(axis=1) ** 2
        owner[kind] = block = ((rows + counts[kind]) * after - rows * before + 1000 * (before == 0)).argmin()
        unions[block], rows[block] = unions[block] | patterns[kind], rows[block] + counts[kind]
        unions, rows = unions[: owner.max() + 1], rows[: owner.max() + 1]
    blocks = []
    for block, variables in enumerate(map(np.flatnonzero, unions)):
        part = polynomial.derivative[
            (np.flatnonzero(owner[kinds.ravel()] == block)[:, None] * size + variables).ravel()
        ]
        inputs = np.flatnonzero(np.bincount(part.indices))
        part = part[:, inputs].T
        dense = part.shape[0] * part.shape[1] < 20 * part.nnz
        places = (variables[:, None] * size + variables).ravel()
        blocks.append((len(variables), inputs, places, part.toarray() if dense else part))
    return blocks
