"""Predictions: the rows of one polynomial, and formulas of those rows such as ratios."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from bayesfit.arrays import Array, batch_length, batched
from bayesfit.model.expression import Expression
from bayesfit.model.graph.walks import differentiate
from bayesfit.model.polynomial import Polynomial


@dataclass(frozen=True)
class Formula:
    """An expression whose names stand for rows of a polynomial."""

    expression: Expression
    rows: dict[str, int]

    def moved(self, by: int) -> "Formula":
        """For the same rows, once `by` others are stacked above them."""
        return Formula(self.expression, {name: row + by for name, row in self.rows.items()})


@dataclass(frozen=True, eq=False)
class Predictions:
    """A prediction for each point. That is its `row` of the polynomial, or if that is -1, its formula.

    The polynomial's values are called the arguments.
    """

    polynomial: Polynomial
    row: Array
    formulas: dict[int, Formula] = field(default_factory=dict)

    @classmethod
    def of(cls, polynomial: Polynomial, formulas: Sequence[Formula] = ()) -> "Predictions":
        """With a formula for every point, or for none."""
        row = np.full(len(formulas), -1) if formulas else np.arange(len(polynomial))
        return cls(polynomial, row, dict(enumerate(formulas)))

    @classmethod
    def stack(cls, parts: Sequence["Predictions"]) -> "Predictions":
        row, points, rows = [np.zeros(0, dtype=int)], 0, 0
        formulas: dict[int, Formula] = {}
        for part in parts:
            row.append(np.where(part.row < 0, -1, part.row + rows))
            formulas |= {point + points: formula.moved(rows) for point, formula in part.formulas.items()}
            points, rows = points + len(part), rows + len(part.polynomial)
        return cls(Polynomial.stack([part.polynomial for part in parts]), np.concatenate(row), formulas)

    def __len__(self) -> int:
        return len(self.row)

    @property
    def pattern(self) -> sparse.csr_array:
        """Whether each point needs each row."""
        pairs = [(point, row) for point, formula in self.formulas.items() for row in formula.rows.values()]
        plain = np.flatnonzero(self.row >= 0)
        points, rows = np.vstack([np.column_stack([plain, self.row[plain]]), np.reshape(pairs, (-1, 2))]).astype(int).T
        return sparse.csr_array((np.ones(len(rows), dtype=bool), (points, rows)), (len(self), len(self.polynomial)))

    def rows_of(self, points: Array) -> Array:
        """The rows that these points need. Those of plain points come first, in the points' order."""
        own = self.row[points]
        further = {row for point in points[own < 0] for row in self.formulas[point].rows.values()}
        return np.concatenate([own[own >= 0], sorted(further)]).astype(int)

    def select(self, points: Array) -> "Predictions":
        """Only these points, and the rows that they need."""
        rows, plain = self.rows_of(points), self.row[points] >= 0
        place = dict(zip(rows.tolist(), range(len(rows)), strict=True))
        formulas = {}
        for index in np.flatnonzero(~plain).tolist():
            old = self.formulas[points[index]]
            formulas[index] = Formula(old.expression, {name: place[row] for name, row in old.rows.items()})
        return Predictions(self.polynomial[rows], np.where(plain, np.cumsum(plain) - 1, -1), formulas)

    def __call__(self, variables: Array) -> Array:
        """(n, variables) -> (n, points)."""
        return self.values(self.polynomial(variables))

    def jacobian(self, variables: Array) -> Array:
        """(n, variables) -> (n, points, variables)."""
        return self.push(self.polynomial(variables), self.polynomial.jacobian(variables))

    def quantiles(self, variables: Array, probabilities: Array) -> Array:
        """Of each prediction, over samples of the variables: (probabilities, points). It is NaN if one is undefined."""
        found = []
        for points in batched(np.arange(len(self)), batch_length(len(variables))):
            values = self.select(points)(variables)
            found.append(np.quantile(np.where(np.isfinite(values), values, np.nan), probabilities, axis=0))
        return np.hstack(found)

    def values(self, arguments: Array) -> Array:
        """(n, rows) -> (n, points), for numbers or nodes."""
        values = self._plain(arguments)
        for expression, points, rows in self._families:
            values[:, points] = expression({name: arguments[:, own] for name, own in rows.items()})
        return values

    def push(self, arguments: Array, jacobian: Array) -> Array:
        """From the arguments' derivatives to the points': (n, rows, k) -> (n, points, k)."""
        pushed = self._plain(jacobian)
        with np.errstate(invalid="ignore"):
            for points, rows, slopes in self._slopes(arguments):
                pushed[:, points] += slopes[..., None] * jacobian[:, rows]
        return pushed

    def pull(self, arguments: Array, gradient: Array) -> Array:
        """From a gradient by the points to one by the arguments: (n, points) -> (n, rows)."""
        pulled, plain = np.zeros(arguments.shape), self.row >= 0
        pulled[:, self.row[plain]] = gradient[:, plain]
        with np.errstate(invalid="ignore"):
            for points, rows, slopes in self._slopes(arguments):
                np.add.at(pulled.T, rows, (slopes * gradient[:, points]).T)
        return pulled

    def _plain(self, by_row: Array) -> Array:
        """By point, with zero for each formula."""
        if not self.formulas:
            return by_row[:, self.row]
        by_point = np.zeros((len(by_row), len(self), *by_row.shape[2:]), dtype=by_row.dtype)
        by_point[:, self.row >= 0] = by_row[:, self.row[self.row >= 0]]
        return by_point

    def _slopes(self, arguments: Array) -> list[tuple[Array, Array, Array]]:
        """For each name of each family: the points, their rows for it, and their derivatives by it, (n, points)."""
        found = []
        for expression, points, rows in self._families:
            values = {name: arguments[:, own] for name, own in rows.items()}
            for name, own in rows.items():
                [slopes] = differentiate([expression.node], values, {name: 1.0})
                found.append((points, own, np.broadcast_to(slopes, values[name].shape)))
        return found

    @cached_property
    def _families(self) -> list[tuple[Expression, Array, dict[str, Array]]]:
        """Points with the same expression are computed together: it, the points, and their rows for each name."""
        members = defaultdict(list)
        for point, formula in self.formulas.items():
            members[formula.expression.text].append(point)
        families = []
        for points in members.values():
            expression = self.formulas[points[0]].expression
            names = sorted(expression.names)
            rows = {name: np.array([self.formulas[point].rows[name] for point in points]) for name in names}
            families.append((expression, np.array(points), rows))
        return families
