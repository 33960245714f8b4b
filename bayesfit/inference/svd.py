"""Least squares by singular value decomposition, with flat directions judged whatever the units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from bayesfit.arrays import Array
from bayesfit.model.polynomial import Polynomial

# Singular values of the table with unit columns, as shares of the largest.
_FLAT = 1e-11  # rounding in our own arithmetic
_NEARLY_FLAT = 1e-4  # the last digits of a theory table


@dataclass(frozen=True, eq=False)
class Decomposition:
    """`matrix / scale = u @ diag(s) @ vt`, where `scale` holds the columns' norms and flat directions are left out."""

    u: Array
    s: Array
    vt: Array
    scale: Array

    @classmethod
    def of(cls, matrix: Array) -> "Decomposition":
        norms = np.sqrt(np.einsum("ki,ki->i", matrix, matrix))
        scale = np.where(norms > 0, norms, 1.0)
        u, s, vt = linalg.svd(matrix / scale, full_matrices=False, check_finite=False)
        return cls(u, s, vt * (norms > 0), scale).above(_FLAT)

    def above(self, share: float) -> "Decomposition":
        rank = np.count_nonzero(self.s > share * self.s.max(initial=0))
        return Decomposition(self.u[:, :rank], self.s[:rank], self.vt[:rank], self.scale)

    @property
    def firm(self) -> "Decomposition":
        """With the nearly flat directions taken as flat."""
        return self.above(_NEARLY_FLAT)

    @cached_property
    def principal(self) -> tuple[Array, Array, Array]:
        """U, W and V^T of the matrix in its own units, without the flat directions."""
        turn, w, vt = linalg.svd(self.root, full_matrices=False, check_finite=False)
        signs = np.sign(vt[np.arange(len(w)), np.abs(vt).argmax(axis=1)])  # the same on every machine
        return self.u @ (turn * signs), w, vt * signs[:, None]

    @property
    def root(self) -> Array:
        """R, of shape (rank, columns). R^T R is the matrix's own M^T M."""
        return self.s[:, None] * self.vt * self.scale

    @property
    def factor(self) -> Array:
        """F, of shape (columns, rank). F F^T is the covariance of all that `determines` accepts."""
        return (self.vt / self.scale).T / self.s

    def solve(self, target: Array) -> Array:
        """The pseudo-inverse solution: the best fit, with the flat directions at zero."""
        solution = self.factor @ (target @ self.u)
        if len(self.s) == len(self.scale):
            return solution
        vt = self.principal[2]
        return np.where(self.determines(np.eye(len(solution))), solution, (vt @ solution) @ vt)

    def determines(self, combinations: Array, slack: float = 1e-9) -> Array:
        """Whether each row, a linear combination of the columns, has no part in a flat direction."""
        scaled = combinations / self.scale
        outside = np.linalg.norm(scaled - (scaled @ self.vt.T) @ self.vt, axis=1)
        rounding = 1e-14 * self.s[0] / self.s[-1] if len(self.s) else 0.0
        return outside <= max(slack, rounding) * np.linalg.norm(scaled, axis=1)

    @cached_property
    def flat(self) -> Array:
        """Unit rows that span the flat directions, each with as few columns as elimination leaves."""
        rank, size = self.vt.shape
        if rank in (0, size):
            return np.eye(size)[rank:]
        # The first `rank` pivots are independent columns. Each other column, less its share of them, is flat.
        triangle, order = linalg.qr(self.vt, mode="r", pivoting=True)
        rows = np.zeros((size - rank, size))
        weights = -linalg.solve_triangular(triangle[:, :rank], triangle[:, rank:]).T
        rows[:, order[:rank]] = np.where(np.abs(weights) > 1e-9, weights, 0.0)
        rows[np.arange(size - rank), order[rank:]] = 1
        rows = rows[np.argsort(order[rank:])] / self.scale
        signs = np.sign(rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)])
        return rows * (signs / np.linalg.norm(rows, axis=1))[:, None] + 0.0


def columns(polynomial: Polynomial, pairs: Array) -> Array:
    """The table's dense columns for the monomials (i, j), zero where it has none: (n, 2) -> (rows, n)."""
    place = {pair: index for index, pair in enumerate(map(tuple, polynomial.monomials.tolist()))}
    found = np.array([place.get(pair, -1) for pair in map(tuple, pairs.tolist())])
    if not place:
        return np.zeros((len(polynomial), len(pairs)))
    return polynomial.table[:, found].toarray() * (found >= 0)


def linear_part(polynomial: Polynomial) -> tuple[Array, Array]:
    """The constant and kappa, without the cost of the whole derivative."""
    index = np.arange(len(polynomial.names) + 1)
    table = columns(polynomial, np.column_stack([0 * index, index]))
    return table[:, 0], table[:, 1:]


def spelled(direction: Array, names: list[str], most: int = 6) -> str:
    """A direction as a sum of its largest terms, such as `0.95 a - 0.3 b`."""
    order = np.argsort(-np.abs(direction), kind="stable")[: np.count_nonzero(direction)]
    terms = [f"{'-' if direction[i] < 0 else '+'} {abs(direction[i]):.3g} {names[i]}" for i in order[:most]]
    if len(order) > most:
        terms.append("+ ...")
    return " ".join(terms).removeprefix("+ ")
