"""Observables that are functions of polynomials, such as ratios."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.expression import Expression


@dataclass(frozen=True)
class Formula:
    """An expression whose names stand for rows of a polynomial."""

    expression: Expression
    rows: dict[str, int]

    def moved(self, by: int) -> "Formula":
        """For the same rows, once `by` others are stacked above them."""
        return Formula(self.expression, {name: row + by for name, row in self.rows.items()})


def evaluate(formulas: Sequence[Formula], arguments: Array) -> Array:
    """From the polynomial's values: (n, rows) -> (n, formulas)."""
    values = np.empty((len(arguments), len(formulas)))
    for column, formula in zip(values.T, formulas, strict=True):
        column[:] = formula.expression({name: arguments[:, row] for name, row in formula.rows.items()})
    return values


def slopes(formulas: Sequence[Formula], arguments: Array) -> Array:
    """The derivatives of `evaluate` by the rows: (n, rows) -> (n, formulas, rows)."""
    result = np.zeros((len(arguments), len(formulas), arguments.shape[1]))
    for index, formula in enumerate(formulas):
        values = {name: arguments[:, row] for name, row in formula.rows.items()}
        for name, row in formula.rows.items():
            if (slope := formula.expression.with_gradient(values, {name: 1.0})[1]) is not None:
                result[:, index, row] += slope
    return result
