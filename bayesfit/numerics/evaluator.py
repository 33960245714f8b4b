"""chi2 and its derivatives at many points at once, by compiled code."""

from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bayesfit.arrays import Array
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import Problem
from bayesfit.numerics import newton, rows
from bayesfit.numerics.lanes import LANES, empty_lanes, from_lanes, to_lanes

_DIFFERENCE = 1e-6  # of the prior's width: the step for the slope of a Python term
_BATCH_ENTRIES = 2**21  # bounds the memory of one evaluation


class Curvature(NamedTuple):
    """Half the gradient of chi2, and half its Hessian in two packed parts.

    `gauss` comes from the predictions' slopes, and `bent` from their quadratic terms.
    """

    gradient: Array
    gauss: Array
    bent: Array


class Evaluator:
    """`polynomial` has the rows that are squared, with their `signs`, and below them the arguments of the rest."""

    def __init__(self, problem: Problem, objective: Any) -> None:
        self.problem, self.objective = problem, objective
        self.squared = len(objective.squares)
        self.polynomial = objective.squares
        if objective.rest is not None:
            self.polynomial = Polynomial.stack([objective.squares, objective.rest.arguments])
        self.signs = np.zeros(len(self.polynomial))
        self.signs[: self.squared] = objective.signs
        self.values = rows.value_table(self.polynomial)

    @cached_property
    def slopes(self) -> rows.Rows:
        return rows.slope_table(self.polynomial)

    def chi2(self, points: Array, noise: Array | None = None) -> Array:
        """Infinite where it is undefined. `noise`, with a row for each point, moves the whitened data."""
        step = LANES * max(1, _BATCH_ENTRIES // (LANES * (len(self.polynomial) + 1)))
        chi2 = self.objective.python_chi2(points)
        for start in range(0, len(points), step):
            part = slice(start, start + step)
            _, values = self.in_lanes(points[part], None if noise is None else noise[part])
            chi2[part] += self.total(values, len(points[part]))
        return np.where(np.isnan(chi2), np.inf, chi2)

    def in_lanes(self, points: Array, noise: Array | None = None) -> tuple[Array, Array]:
        """v = (1, variables), and the rows of `polynomial`."""
        v = to_lanes(np.column_stack([np.ones(len(points)), self.problem.variables(points)]))
        values = empty_lanes(len(v), len(self.polynomial))
        rows.evaluate(self.values, v, values)
        if noise is not None:
            values[:, : self.squared] -= to_lanes(noise)
        return v, values

    def total(self, values: Array, count: int) -> Array:
        """chi2 from the rows in lanes, without the Python terms."""
        squares = values[:, : self.squared]
        return np.einsum("brl,brl,r->bl", squares, squares, self.signs[: self.squared]).ravel()[:count]

    def curvature(self, points: Array, noise: Array | None = None) -> Curvature:
        count, size = len(points), len(self.polynomial.names)
        v, pulls = self.in_lanes(points, noise)
        pulls[:, : self.squared] *= self.signs[: self.squared, None]
        gradient = empty_lanes(len(v), size)
        gauss, bent = (empty_lanes(len(v), size * (size + 1) // 2) for _ in range(2))
        newton.gauss_newton(self.slopes, self.signs, v, pulls, gradient, gauss, empty_lanes(1, 4 * size)[0])
        newton.weighted_sums(*self._second_derivatives, pulls, bent)
        found = Curvature(from_lanes(gradient, count), gauss, bent)
        if size > points.shape[1]:
            found = self._by_free_parameters(points, found)
        if self.objective.python.any():
            found = self._with_python_terms(points, found)
        return found

    @cached_property
    def _second_derivatives(self) -> tuple[Array, Array, Array]:
        """For each place in a packed matrix, the rows that have that second derivative, and its values."""
        row, i, j, weight = self.polynomial.entries()
        quadratic, size = i > 0, len(self.polynomial.names)
        place = j * (j - 1) // 2 + i - 1
        entries = np.where(i == j, 2 * weight, weight)[quadratic], (place[quadratic], row[quadratic])
        matrix = sparse.csr_array(entries, shape=(size * (size + 1) // 2, len(self.polynomial)))
        return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data

    def _by_free_parameters(self, points: Array, found: Curvature) -> Curvature:
        """The chain rule, from the variables."""
        chain = self.problem.parameters.gradients(points, self.polynomial.names)
        gauss, bent = (chain.mT @ newton.unpack(matrix, len(points)) @ chain for matrix in (found.gauss, found.bent))
        return Curvature(np.einsum("nv,nvf->nf", found.gradient, chain), newton.pack(gauss), newton.pack(bent))

    def _with_python_terms(self, points: Array, found: Curvature) -> Curvature:
        """Their slope and their upward curvature along each axis, by differences."""
        chi2, prior = self.objective.python_chi2, self.problem.prior
        gradient, gauss = found.gradient.copy(), newton.unpack(found.gauss, len(points))
        steps = _DIFFERENCE * prior.width
        centres = np.clip(points, prior.box[0] + steps, prior.box[1] - steps)
        middle = chi2(centres)
        for axis in np.flatnonzero(self.objective.python):
            shift = np.where(np.arange(len(steps)) == axis, steps, 0)
            below, above = chi2(centres - shift), chi2(centres + shift)
            gradient[:, axis] += (above - below) / (4 * steps[axis])
            gauss[:, axis, axis] += np.maximum(above + below - 2 * middle, 0) / (2 * steps[axis] ** 2)
        return Curvature(gradient, newton.pack(gauss), found.bent)


@lru_cache(maxsize=2)
def evaluator_of(problem: Problem) -> Evaluator:
    squares = problem.short_residual
    python = np.zeros(len(problem.free), bool)
    for term in problem.external:
        if term.function:
            python |= np.isin(problem.free, list(problem.parameters.ancestors(term.coefficients or problem.free)))
    nonlinear = np.isin(problem.free, list(problem.parameters.ancestors(squares.names[len(problem.free) :])))
    return Evaluator(
        problem,
        SimpleNamespace(
            squares=squares,
            signs=np.ones(len(squares)),
            rest=None,
            python=python,
            nonlinear=nonlinear,
            python_chi2=problem.external_chi2,
        ),
    )
