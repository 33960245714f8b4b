"""chi2 in the form that the minimiser and the walk need. With v the variables at the free parameters x:

chi2 = sum(signs * squares(v)**2) + rest.chi2(rest.arguments(v)) + python_chi2(x)

The prior's inequalities are walls of the rest, so whatever can meet a wall of the likelihood can meet them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesfit.arrays import Array, batch_length, batched
from bayesfit.model.likelihood.term import Term
from bayesfit.model.likelihood.whole import Likelihood
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.predictions import Predictions
from bayesfit.model.python_term import PythonTerm
from bayesfit.model.sparse_slopes import Colouring, ancestry

_DIFFERENCE = 1e-6  # relative: the step at which rounding and the third derivative both spoil a slope little


@dataclass(frozen=True, eq=False)
class Rest:
    """The terms that are no sums of squares of polynomials. `points` are theirs, among the problem's.

    The last of its arguments are the free parameters that the inequalities limit.
    """

    predictions: Predictions
    likelihood: Likelihood
    points: Array
    parameters: Parameters

    @property
    def arguments(self) -> Polynomial:
        return self.predictions.polynomial

    def chi2(self, arguments: Array) -> Array:
        """(n, rows) -> (n,), for numbers or nodes. Infinite where it is undefined."""
        chi2 = self.likelihood.chi2(self.predictions.values(arguments)) + self.wall(arguments)
        return chi2 if chi2.dtype == object else np.where(np.isnan(chi2), np.inf, chi2)

    def wall(self, arguments: Array) -> Any:
        """That of the inequalities."""
        inequalities = self.parameters.inequalities
        return inequalities.wall(arguments[:, arguments.shape[1] - inequalities.limited.sum() :])

    @np.errstate(invalid="ignore", over="ignore")
    def derivatives(self, arguments: Array, slopes: Array, noise: Array | None = None) -> tuple[Array, Array]:
        """Half the gradient by the arguments, (n, rows), and a root B of the Gauss-Newton half Hessian B^T B.

        `slopes` are the arguments', (n, rows, k). With `noise`, chi2 is the sum of the moved residuals' squares.
        """
        t, slopes = self.predictions.values(arguments), self.predictions.push(arguments, slopes)
        if noise is None:
            gradient, root = self.likelihood.gradient(t), self.likelihood.curvature(t, slopes)
        else:
            gradient, root = self.likelihood.moved_gradient(t, noise), self.likelihood.slopes(t, slopes)
        return self.predictions.pull(arguments, gradient), root

    @cached_property
    def colouring(self) -> Colouring:
        """For the slopes of the residuals."""
        of_points = self.predictions.pattern @ self.arguments.pattern @ ancestry(self.parameters, self.arguments.names)
        return Colouring(self.likelihood.residual_pattern(of_points), self.arguments, self.parameters)


class Objective:
    def __init__(
        self, predictions: Predictions, likelihood: Likelihood, parameters: Parameters, python: Sequence[PythonTerm]
    ) -> None:
        self._predictions, self._parameters, self._python_terms = predictions, parameters, python
        self._plain: list[tuple[Term, Array]] = []
        self._others: list[tuple[Term, Array]] = []
        for term, points in zip(likelihood.terms, likelihood.points, strict=True):
            plain = term.whitening is not None and (predictions.row[points] >= 0).all()
            (self._plain if plain else self._others).append((term, points))
        self._further = predictions.polynomial.names[len(parameters.free) :]
        read = [name for term in python for name in term.reads(parameters)]
        self.nonlinear = np.isin(parameters.free, list(parameters.ancestors(self._further)))
        self.python = np.isin(parameters.free, list(parameters.ancestors(read)))

    @cached_property
    def plain(self) -> tuple[Likelihood, Array]:
        """The terms that make the squares, and their points among the problem's."""
        return Likelihood.gathered(self._plain)

    @cached_property
    def whitened(self) -> tuple[Polynomial, Array, Array]:
        """The squares before they are shortened, with each row's sign and the point that it belongs to."""
        (likelihood, points), rows = self.plain, self._predictions.polynomial
        values = np.concatenate([np.zeros(0), *(term.values for term in likelihood.terms)])
        differences = rows.with_table(rows.table[self._predictions.row[points]]).shifted(-values)
        parts = []
        for term, part in zip(likelihood.terms, differences.split(list(map(len, likelihood.points))), strict=True):
            assert term.whitening is not None
            parts.append(part.with_table(term.whitening.table(part.table)))
        return Polynomial.stack(parts, rows.names), likelihood.signs, points

    @property
    def squares(self) -> Polynomial:
        """The rows of positive sign come first."""
        return self._shortened[0]

    @property
    def signs(self) -> Array:
        return self._shortened[1]

    @cached_property
    def rest(self) -> Rest | None:
        parameters = self._parameters
        if not self._others and not parameters.inequalities:
            return None
        likelihood, points = Likelihood.gathered(self._others)
        predictions = self._predictions.select(points)
        limited = Polynomial.identity(np.compress(parameters.inequalities.limited, parameters.free).tolist())
        arguments = Polynomial.stack([predictions.polynomial, limited])
        return Rest(replace(predictions, polynomial=arguments), likelihood, points, parameters)

    def python_chi2(self, points: Array) -> Array:
        return sum((term.chi2(self._parameters, points) for term in self._python_terms), np.zeros(len(points)))

    @np.errstate(invalid="ignore")
    def python_slopes(self, points: Array) -> tuple[Array, Array]:
        """The Python terms' first and second derivatives along each axis, by differences: each is (n, free)."""
        prior, (first, second) = self._parameters.prior, np.zeros((2, *points.shape))
        steps = _DIFFERENCE * np.minimum(prior.width, 1 + np.abs(points))
        centres = np.where(self.python, np.clip(points, prior.box[0] + steps, prior.box[1] - steps), points)
        middle = self.python_chi2(centres)
        for axis in np.flatnonzero(self.python):
            shift = steps * (np.arange(points.shape[1]) == axis)
            below, above = self.python_chi2(centres - shift), self.python_chi2(centres + shift)
            slopes = np.array([middle - below, above - middle]) / steps[:, axis]
            slopes = np.where(np.isfinite(slopes), slopes, slopes[::-1])  # next to a wall, one side has to serve
            first[:, axis], second[:, axis] = slopes.mean(axis=0), (slopes[1] - slopes[0]) / steps[:, axis]
        return np.nan_to_num(first, posinf=0, neginf=0), np.nan_to_num(second, posinf=0, neginf=0)

    def __call__(self, points: Array) -> Array:
        """Of the likelihood alone, whatever the inequalities: (n, free) -> (n,). Infinite where it is undefined."""
        rows, chi2 = self._predictions.polynomial, self.python_chi2(points)
        with np.errstate(invalid="ignore", over="ignore"):
            for part in batched(np.arange(len(points)), batch_length(len(rows))):
                v = self._parameters.values(points[part], rows.names)
                chi2[part] += self.squares(v) ** 2 @ self.signs
                if self.rest is not None:
                    chi2[part] += self.rest.likelihood.chi2(self.rest.predictions(v))
        return np.where(np.isfinite(chi2), chi2, np.inf)

    @cached_property
    def _shortened(self) -> tuple[Polynomial, Array]:
        rows, signs, _ = self.whitened
        if (signs > 0).all():
            squares = rows.shortened()
            return squares, np.ones(len(squares))
        positive, negative = (rows[signs == sign].shortened() for sign in (1, -1))
        return Polynomial.stack([positive, negative]), np.repeat([1.0, -1.0], [len(positive), len(negative)])
