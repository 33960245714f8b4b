"""Free, fixed and derived coefficients, and how they follow from the free ones."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.config.schema import Coefficient
from bayesfit.errors import InputError, located, suggest
from bayesfit.model.expression import Expression
from bayesfit.model.formula import Formula, evaluate, slopes
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.prior import Prior


class Parameters:
    """The `[coefficients]` table. An expression of fixed coefficients alone counts as fixed.

    `formulas` are observables that are functions of the rows of `arguments`, a folded polynomial. They can be
    variables of a prediction, as non-linear expressions can, but they are no coefficients and not in `names`.
    """

    def __init__(self, coefficients: Mapping[str, Coefficient]) -> None:
        limits.at_most(len(coefficients), limits.COEFFICIENTS, "coefficients")
        self.coefficients = dict(coefficients)
        self.free = tuple(name for name, coefficient in coefficients.items() if coefficient.free)
        if not self.free:
            raise InputError("coefficients: none is free. Give at least one a min and a max.")
        self.prior = Prior.of([coefficients[name] for name in self.free])
        self.fixed = {name: c.value for name, c in coefficients.items() if c.value is not None}
        self.expressions: dict[str, Expression] = {}
        for name, expression in _ordered_expressions(coefficients).items():
            if expression.names <= self.fixed.keys():
                self.fixed[name] = float(expression(self.fixed))
            else:
                self.expressions[name] = expression
        self.derived = tuple(name for name in coefficients if name in self.expressions)
        self.nonlinear = tuple(n for n in self.derived if not self.expressions[n].is_linear(self.fixed))
        self.formulas: dict[str, Formula] = {}
        self.arguments: Polynomial | None = None
        self._check_finite()

    def with_formulas(self, formulas: Mapping[str, Formula], arguments: Polynomial) -> "Parameters":
        extended = copy(self)
        extended.formulas, extended.arguments = dict(formulas), arguments
        return extended

    @property
    def names(self) -> tuple[str, ...]:
        return self.free + self.derived

    def ancestors(self, names: Iterable[str]) -> set[str]:
        """The free parameters that these coefficients or formulas are, or follow from."""
        return self._needed(names) & set(self.free)

    def values(self, points: Array, names: Sequence[str] | None = None) -> Array:
        """Coefficients at `points`, by default the free and then the derived: (n, free) -> (n, names)."""
        if tuple(names := self.names if names is None else names) == self.free:
            return points
        values, _ = self._evaluate(dict(zip(self.free, points.T, strict=True)), {}, names)
        if self.arguments is not None and not self.formulas.keys().isdisjoint(names):
            arguments = self.arguments(self.values(points, self.arguments.names))
            values.update(zip(self.formulas, evaluate(list(self.formulas.values()), arguments).T, strict=True))
        columns = np.empty((len(points), len(names)))
        for index, name in enumerate(names):
            columns[:, index] = values[name]
        return columns

    def gradients(self, points: Array, names: Sequence[str] | None = None) -> Array:
        """The derivatives of `values` by the free parameters: (n, free) -> (n, names, free)."""
        unit = dict(zip(self.free, np.eye(len(self.free))[:, :, None], strict=True))
        _, gradients = self._evaluate(dict(zip(self.free, points.T, strict=True)), unit, names)
        if self.arguments is not None and not self.formulas.keys().isdisjoint(names or ()):
            variables = self.values(points, self.arguments.names)
            outer = slopes(list(self.formulas.values()), self.arguments(variables))
            chain = outer @ self.arguments.jacobian(variables) @ self.gradients(points, self.arguments.names)
            gradients.update(zip(self.formulas, chain.transpose(1, 2, 0), strict=True))
        shape = len(self.free), len(points)
        rows = [np.broadcast_to(gradients.get(name, 0.0), shape) for name in names or self.names]
        return np.array(rows).transpose(2, 0, 1)

    def fold(self, polynomial: Polynomial) -> Polynomial:
        """Rewrite a polynomial of operators in the free parameters and the non-linear expressions it needs.

        Fixed values and linear expressions go into its table. Operators that are not listed are zero.
        """
        variables = (*self.free, *self.nonlinear, *self.formulas)
        unit = dict(zip(variables, np.eye(len(variables)), strict=True))
        values, gradients = self._evaluate(dict.fromkeys(variables, 0.0), unit)
        matrix = np.zeros((len(polynomial.names), len(variables)))
        for row, name in enumerate(polynomial.names):
            matrix[row] = gradients.get(name, 0.0)
        needed = np.count_nonzero(matrix[np.isin(polynomial.names, polynomial.used)], axis=0) > 0
        needed[: len(self.free)] = True
        offset = np.array([values.get(name, 0.0) for name in polynomial.names], dtype=float)
        return polynomial.substitute([variables[i] for i in np.flatnonzero(needed)], matrix[:, needed], offset)

    def _evaluate(
        self, given: dict[str, Any], gradients: dict[str, Any], names: Sequence[str] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Only what `names` need: a UV model has many more expressions than its tables have variables."""
        values, needed = self.fixed | given, self._needed(names or self.expressions)
        for name, expression in self.expressions.items():
            if name in needed and name not in given:
                values[name], gradients[name] = expression.with_gradient(values, gradients)
        return values, gradients

    def _needed(self, names: Iterable[str]) -> set[str]:
        needed = set(names)
        if self.arguments is not None and not needed.isdisjoint(self.formulas):
            needed.update(self.arguments.used)
        for name, expression in reversed(self.expressions.items()):
            if name in needed:
                needed |= expression.names
        return needed

    def _check_finite(self) -> None:
        names = (*self.fixed, *self.derived)
        points = self.prior.draw(1000, np.random.default_rng(0))
        for point, column in np.argwhere(~np.isfinite(self.values(points, names)))[:1] if names else ():
            name = names[column]
            used = sorted(self.expressions[name].names) if name in self.expressions else []
            at = "".join(f", {n} = {self.values(points[[point]], [n])[0, 0]:.3g}" for n in used)
            raise InputError(
                f"coefficients.{name}: {self.coefficients[name].expression!r} is not a finite number{at}. "
                "Change it, or narrow the priors to where it is defined."
            )


def _ordered_expressions(coefficients: Mapping[str, Coefficient]) -> dict[str, Expression]:
    """Parsed, each after those that it uses."""
    expressions = {}
    for name, coefficient in coefficients.items():
        with located(f"coefficients.{name}"):
            if name == "pi":
                raise InputError("`pi` is the number. Choose another name.")
            if coefficient.expression is not None:
                expressions[name] = Expression(coefficient.expression)
                for unknown in sorted(expressions[name].names - coefficients.keys()):
                    raise InputError(f"{unknown!r} is not under [coefficients]. {suggest(unknown, coefficients)}")
    try:
        order = TopologicalSorter({name: sorted(e.names) for name, e in expressions.items()}).static_order()
        return {name: expressions[name] for name in order if name in expressions}
    except CycleError as error:
        circle = " -> ".join(error.args[1])
        raise InputError(f"coefficients: the expressions go in a circle, {circle}. Make one free.") from None
