"""Substitute into a polynomial whose rows each have their own linear map."""

import numpy as np
from scipy import sparse

from bayesfit.arrays import Array
from bayesfit.model.polynomial import Polynomial

_AT_ONCE = 2**21  # numbers in a working array


class Substitution:
    """Row r is v . S_r . v, with v = (1, *operators). Putting v = M x turns its matrix into M^T S_r M.

    M is `maps[which[r]]`. Only the lines of S_r that are not empty are kept, so a linear row has one line.
    """

    def __init__(self, polynomial: Polynomial, which: Array, maps: int) -> None:
        row, i, j, value = polynomial.entries()
        size, width = len(polynomial), len(polynomial.names) + 1
        present = np.zeros((size, width), dtype=bool)
        present[row, i] = True
        line = np.cumsum(present, axis=1) - 1
        self.depth = int(line.max(initial=0)) + 1
        self.is_linear = polynomial.is_linear
        # Both index the rows of all maps, one map below the other.
        self.left = np.zeros((size, self.depth), dtype=int)
        self.left[row, line[row, i]] = which[row] * width + i
        places = row * self.depth + line[row, i], which[row] * width + j
        self.lines = sparse.csr_array((value, places), shape=(size * self.depth, maps * width))

    def __call__(self, names: tuple[str, ...], maps: Array) -> Polynomial:
        """In the variables x = (1, *names). `maps` has the shape (maps, 1 + operators, 1 + names)."""
        width = len(names) + 1
        stacked = maps.reshape(-1, width)
        i, j = (np.zeros(width, dtype=int), np.arange(width)) if self.is_linear else np.triu_indices(width)
        step = max(1, _AT_ONCE // (width * max(width, self.depth)))
        blocks = []
        for first in range(0, len(self.left), step):
            right = self.lines[first * self.depth : (first + step) * self.depth] @ stacked
            if self.is_linear:
                table = right
            else:
                left = stacked[self.left[first : first + step]]
                matrices = left.transpose(0, 2, 1) @ right.reshape(left.shape)
                table = matrices[:, i, j] + (i != j) * matrices[:, j, i]
            blocks.append(sparse.csr_array(table))
        polynomial = Polynomial(names, np.column_stack([i, j]), sparse.vstack(blocks, format="csr"))
        return polynomial[:]  # without the monomials that no row has
