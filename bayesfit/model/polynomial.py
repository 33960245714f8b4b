"""The one polynomial: a column of quadratics in named variables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from bayesfit.arrays import Array, batch_length, batched
from bayesfit.errors import InputError

_DENSE_ENTRIES = 2**14  # up to here, or if a quarter full, a dense product is the quicker one


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Row k is the sum over p of `table[k, p] * v[i] * v[j]`, with `i, j = monomials[p]` and `v = (1, *c)`.

    So (0, 0) is the constant, (0, j) a linear term and (i, j) a product. Always i <= j.
    """

    names: tuple[str, ...]
    monomials: Array
    table: sparse.csr_array

    @classmethod
    def from_terms(cls, terms: Mapping[tuple[str, ...], ArrayLike]) -> "Polynomial":
        """From columns keyed `()`, `("a",)` and `("a", "b")`. Keys for the same product add up."""
        names = tuple(dict.fromkeys(name for key in terms for name in key))
        place = {name: index for index, name in enumerate(names, 1)}
        pairs = np.array([[0] * (2 - len(key)) + [place[name] for name in key] for key in terms])
        values = np.array(list(terms.values()), dtype=float)
        term, row = np.nonzero(values)
        return cls.from_entries(names, values.shape[1], row, pairs[term, 0], pairs[term, 1], values[term, row])

    @classmethod
    def from_entries(
        cls, names: Sequence[str], size: int, row: Array, i: Array, j: Array, value: Array
    ) -> "Polynomial":
        """The inverse of `entries`. Repeated entries add up."""
        width = len(names) + 1
        code = np.minimum(i, j).astype(np.int64) * width + np.maximum(i, j)
        table = sparse.csr_array((value, (row, code)), shape=(size, width**2))
        table.eliminate_zeros()
        present = np.zeros(width**2, dtype=bool)
        present[table.indices] = True
        codes = np.flatnonzero(present)
        column = np.searchsorted(codes, table.indices)
        table = sparse.csr_array((table.data, column, table.indptr), shape=(size, len(codes)))
        return cls(tuple(names), np.column_stack(np.divmod(codes, width)), table)

    @classmethod
    def identity(cls, names: Sequence[str]) -> "Polynomial":
        """A row for each name, which is that variable."""
        rows = np.arange(len(names))
        return cls.from_entries(names, len(names), rows, 0 * rows, rows + 1, np.ones(len(names)))

    @classmethod
    def stack(cls, parts: Sequence["Polynomial"], names: Sequence[str] | None = None) -> "Polynomial":
        """One below the other, in the union of their variables or in `names`, with only the monomials in use."""
        names = tuple(dict.fromkeys(name for part in parts for name in part.names) if names is None else names)
        place, width = {name: index for index, name in enumerate(names, 1)}, len(names) + 1
        if not parts:
            return cls(names, np.zeros((0, 2), dtype=int), sparse.csr_array((0, 0)))
        codes = []
        for part in parts:
            i, j = np.array([0, *(place.get(name, -1) for name in part.names)])[part.monomials].T
            codes.append(np.minimum(i, j) * width + np.maximum(i, j))
        present = np.unique(np.concatenate([code[part._in_use] for code, part in zip(codes, parts, strict=True)]))
        assert (present >= 0).all(), "a variable that is in use is not among the names"
        tables = []
        for code, part in zip(codes, parts, strict=True):
            columns = np.searchsorted(present, code).astype(part.table.indices.dtype)[part.table.indices]
            tables.append(sparse.csr_array((part.table.data, columns, part.table.indptr), (len(part), len(present))))
        table = sparse.vstack(tables, format="csr")
        table.sort_indices()
        return cls(names, np.column_stack(np.divmod(present, width)), table)

    def entries(self) -> tuple[Array, Array, Array, Array]:
        """Row, i, j and value of every non-zero term, by row."""
        table = self.table.tocoo()
        return (
            table.row.astype(np.int64),
            self.monomials[table.col, 0],
            self.monomials[table.col, 1],
            table.data,
        )

    def __len__(self) -> int:
        return self.table.shape[0]

    def __getitem__(self, rows: Array | slice) -> "Polynomial":
        return Polynomial.stack([self.with_table(self.table[rows])])

    def __add__(self, other: "Polynomial") -> "Polynomial":
        both = Polynomial.stack([self, other])
        return both.with_table(both.table[: len(self)] + both.table[len(self) :])[:]

    def split(self, sizes: Sequence[int] | Array) -> list["Polynomial"]:
        """The converse of `stack`."""
        table, parts = self.table, []
        for size, end in zip(sizes, np.cumsum(sizes), strict=True):
            starts = table.indptr[end - size : end + 1]
            own = slice(starts[0], starts[-1])
            rows = sparse.csr_array((table.data[own], table.indices[own], starts - starts[0]), (size, table.shape[1]))
            parts.append(Polynomial(self.names, self.monomials, rows))
        return parts

    def with_table(self, table: Any) -> "Polynomial":
        return Polynomial(self.names, self.monomials, sparse.csr_array(table))

    def __call__(self, points: Array) -> Array:
        """Values at `points`: (n, variables) -> (n, rows)."""
        (i, j), values = self.monomials.T, []
        for v in map(_homogeneous, batched(points, batch_length(len(self.monomials)))):
            values.append(self._quickest_table @ (v[i] * v[j]))
        return np.hstack(values).T

    def jacobian(self, points: Array) -> Array:
        """Derivatives at `points`: (n, variables) -> (n, rows, variables)."""
        if len(points) == 1:  # which does not repay making the table `derivative`
            [v], (i, j), each = _homogeneous(points).T, self.monomials.T, np.arange(len(self.monomials))
            slopes = sparse.csr_array((np.r_[v[j], v[i]], (np.r_[each, each], np.r_[i, j])), (len(each), len(v)))
            return (self.table @ slopes).toarray()[None, :, 1:]
        return (self.derivative @ _homogeneous(points)).T.reshape(len(points), len(self), len(self.names))

    @cached_property
    def derivative(self) -> sparse.csr_array:
        """Maps v to the flattened Jacobian kappa + 2 S c: column 0 is kappa, the others are 2 S."""
        return self.derivative_by(np.arange(len(self.names)))

    def derivative_by(self, columns: Array) -> sparse.csr_array:
        """As `derivative`, with one of these columns of the Jacobian for each variable. Those that share one add up."""
        row, i, j, value = self.entries()
        row, by, other, value = np.tile(row, 2), np.r_[i, j], np.r_[j, i], np.tile(value, 2)
        keep, count = by > 0, columns.max(initial=-1) + 1
        entries = value[keep], (row[keep] * count + columns[by[keep] - 1], other[keep])
        return sparse.csr_array(entries, shape=(len(self) * count, len(self.names) + 1))

    @cached_property
    def pattern(self) -> sparse.csr_array:
        """Whether each row has each variable."""
        monomial, side = np.nonzero(self.monomials)
        entries = np.ones(len(side), dtype=bool), (monomial, self.monomials[monomial, side] - 1)
        return self.table.astype(bool) @ sparse.csr_array(entries, shape=(len(self.monomials), len(self.names)))

    @cached_property
    def constant(self) -> Array:
        return self(np.zeros((1, len(self.names))))[0]

    @cached_property
    def linear(self) -> Array:
        """kappa, of shape (rows, variables)."""
        return self.jacobian(np.zeros((1, len(self.names))))[0]

    @property
    def is_linear(self) -> bool:
        return not self.monomials[self._in_use, 0].any()

    @cached_property
    def used(self) -> tuple[str, ...]:
        """The variables that have a non-zero term."""
        used = np.zeros(len(self.names) + 1, dtype=bool)
        used[self.monomials[self._in_use]] = True
        return tuple(compress(self.names, used[1:]))

    def truncated(self, orders: Array, highest: int) -> "Polynomial":
        """Without the terms of a higher order, given each variable's."""
        keep = np.flatnonzero(np.append(0, orders)[self.monomials].sum(axis=1) <= highest)
        return Polynomial(self.names, self.monomials[keep], self.table[:, keep])

    def about(self, origin: Array) -> "Polynomial":
        """In the variables' departures from `origin`."""
        return self.substitute(self.names, sparse.eye_array(len(origin)), origin) if origin.any() else self

    def tangent(self, at: Array) -> "Polynomial":
        return self.about(at).truncated(np.ones(len(at)), 1).about(-at)

    def shifted(self, shift: Array) -> "Polynomial":
        """With `shift` added to the constant."""
        return self + Polynomial((), np.zeros((1, 2), dtype=int), sparse.csr_array(shift[:, None]))

    def substitute(self, names: Sequence[str], matrix: Any, offset: Array | None = None) -> "Polynomial":
        """In new variables x, where the old ones are `matrix @ x + offset`."""
        shift = np.zeros(len(self.names)) if offset is None else offset
        blocks = [[np.ones((1, 1)), None], [shift[:, None], sparse.coo_array(matrix)]]
        affine = sparse.block_array(blocks, format="csr")
        row, i, j, value = self.entries()
        width = max(affine.shape)
        for _ in range(2):  # replace the second index, and swap the two
            flat = sparse.csr_array((value, (row * width + i, j)), shape=(len(self) * width, affine.shape[0]))
            product = (flat @ affine).tocoo()
            (row, j), i, value = np.divmod(product.row.astype(np.int64), width), product.col, product.data
        return Polynomial.from_entries(names, len(self), row, i, j, value)

    def shortened(self) -> "Polynomial":
        """The same sum of squares in fewer rows, if that also takes fewer terms."""
        if not 0 < len(self.monomials) < min(len(self), (2 * self.table.nnz) ** 0.5):
            return self
        return self.with_table(np.linalg.qr(self.table.toarray(), mode="r"))

    @cached_property
    def _in_use(self) -> Array:
        in_use = np.zeros(len(self.monomials), dtype=bool)
        in_use[self.table.indices] = True
        return in_use

    @cached_property
    def _quickest_table(self) -> Any:
        small = len(self) * len(self.monomials) <= max(_DENSE_ENTRIES, 4 * self.table.nnz)
        return self.table.toarray() if small else self.table


def parse_terms(columns: Mapping[str, Any]) -> dict[tuple[str, ...], Any]:
    """Turn the keys `SM`, `a` and `a*b` into those of `Polynomial.from_terms`."""
    terms: dict[tuple[str, ...], Any] = {}
    for key, column in columns.items():
        term = () if key.strip() == "SM" else tuple(sorted(map(str.strip, key.split("*"))))
        if len(term) > 2 or "" in term or "^" in key:
            raise InputError(f"the key {key!r} is not a term. Write SM, a, a*a or a*b.")
        if term in terms:
            raise InputError(f"the term {key!r} appears twice, in one order or the other. Keep one, in full.")
        terms[term] = column
    return terms


def _homogeneous(points: Array) -> Array:
    return np.vstack([np.ones(len(points)), points.T])


def bend(polynomial: Polynomial, weights: Array) -> Array:
    """The Hessian of a weighted sum of the rows: (n, rows) -> (n, variables, variables)."""
    (i, j), sums = polynomial.monomials.T, weights @ polynomial.table
    matrices = np.zeros((len(weights), len(polynomial.names) + 1, len(polynomial.names) + 1))
    matrices[:, i, j] = sums
    matrices[:, j, i] += sums
    return matrices[:, 1:, 1:]


def real_roots(coefficients: Array) -> Array:
    """Of each row of ascending coefficients: those that are nearly real and of order one, and NaN for the rest."""
    degree = coefficients.shape[1] - 1
    least = 1e-14 * np.abs(coefficients).max(axis=1) + 1e-300
    companion = np.tile(np.eye(degree, k=-1), (len(coefficients), 1, 1))
    leading = np.where(np.abs(coefficients[:, -1]) > least, coefficients[:, -1], least)
    companion[..., -1] = -coefficients[:, :-1] / leading[:, None]
    roots = np.linalg.eigvals(companion)
    return np.where((np.abs(roots.imag) < 1e-3 * np.abs(roots)) & (np.abs(roots) < 2), roots.real, np.nan)
