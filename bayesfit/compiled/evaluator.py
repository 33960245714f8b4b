"""chi2 and its derivatives at many points at once, by compiled code."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from bayesfit.arrays import Array
from bayesfit.compiled import interpreter, newton, rows
from bayesfit.compiled.lanes import LANES, empty_lanes, from_lanes, to_lanes
from bayesfit.compiled.tape import Tape, lowered
from bayesfit.model.graph.nodes import variables
from bayesfit.model.objective import Rest
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import Problem

_DIFFERENCE = 1e-6  # of the prior's width: the step for the slope of a Python term
_LONG = 300_000  # entries of a full table, from which it repays looking for dependent rows
_ROUNDING = 1e-13
_BATCH_ENTRIES = 2**21  # bounds the memory of one evaluation


class Curvature(NamedTuple):
    """Half the gradient of chi2, and half its Hessian in two packed parts.

    `gauss` comes from the predictions' slopes, and `bent` from their quadratic terms.
    """

    gradient: Array
    gauss: Array
    bent: Array


class PseudoData(NamedTuple):
    """Other data for each of n points. `noise` is taken from the residuals: those of the squares, then the rest's.

    If there are `values`, of shape (n, data points), the rest has those in the place of its own, and no noise.
    """

    noise: Array
    values: Array | None = None

    def select(self, rows: Array | slice) -> "PseudoData":
        return PseudoData(self.noise[rows], None if self.values is None else self.values[rows])


class Evaluator:
    """`polynomial` has the rows that are squared, with their `signs`, and below them the arguments of the rest."""

    def __init__(self, problem: Problem, squares: Polynomial, signs: Array, rest: Rest | None) -> None:
        parts = [squares] if rest is None else [squares, rest.arguments]
        if sum(map(len, parts)) % 2:  # the compiled tables hold pairs of rows
            parts.insert(0, squares.with_table(sparse.csr_array((1, len(squares.monomials)))))
            signs = np.r_[1.0, signs]
        self.problem, self.rest, self.squared = problem, rest, len(signs)
        self.polynomial = Polynomial.stack(parts, squares.names)
        self.signs = np.r_[signs, np.zeros(len(self.polynomial) - len(signs))]
        self.offset = 0.0  # for a guide: what the exact chi2 typically has more
        self.values = rows.value_table(self.polynomial)

    @cached_property
    def slopes(self) -> rows.Rows:
        return rows.slope_table(self.polynomial)

    @np.errstate(invalid="ignore", over="ignore")
    def chi2(self, points: Array, data: PseudoData | None = None) -> Array:
        """Infinite where it is undefined."""
        step = LANES * max(1, _BATCH_ENTRIES // (LANES * (len(self.polynomial) + 1)))
        chi2 = self.problem.objective.python_chi2(points)
        for start in range(0, len(points), step):
            part = slice(start, start + step)
            _, values = self.in_lanes(points[part])
            chi2[part] += self.total(values, len(points[part]), data and data.select(part))
        return np.where(np.isfinite(chi2), chi2, np.inf)

    def noise(self, count: int, rng: np.random.Generator) -> PseudoData:
        """For `count` replicas. A square that is taken off chi2 is no datum, and gets none."""
        of_rest = np.ones(0 if self.rest is None else len(self.rest.points))
        fluctuates = np.r_[self.signs[: self.squared], of_rest] > 0
        return PseudoData(rng.standard_normal((count, len(fluctuates))) * fluctuates)

    def in_lanes(self, points: Array) -> tuple[Array, Array]:
        """v = (1, variables), and the rows of `polynomial`."""
        v = to_lanes(np.column_stack([np.ones(len(points)), points]))
        if len((tape := variables_tape(self.problem)).outputs):
            v = np.concatenate([v, interpreter.outputs_of(tape, v[:, 1:])], axis=1)
        values = empty_lanes(len(v), len(self.polynomial))
        rows.evaluate(self.values, v, values)
        return v, values

    def total(self, values: Array, count: int, data: PseudoData | None = None) -> Array:
        """chi2 from the rows in lanes, without the Python terms."""
        squares, arguments = self._residuals(values, data), values[:, self.squared :]
        chi2 = (self.signs[: self.squared] @ (squares * squares)).ravel()[:count]
        if self.rest is None:
            return chi2
        if data is None:
            return chi2 + interpreter.outputs_of(rest_tape(self.rest), arguments).ravel()[:count]
        if data.values is not None:
            return chi2 + _with_values(self.rest, data.values).chi2(from_lanes(arguments, count))
        residuals = self.rest.likelihood.residuals(self.rest.predictions.values(from_lanes(arguments, count)))
        return chi2 + ((residuals - data.noise[:, self.squared :]) ** 2).sum(axis=1)

    def curvature(self, points: Array, data: PseudoData | None = None) -> Curvature:
        count, size = len(points), len(self.polynomial.names)
        v, pulls = self.in_lanes(points)
        pulls[:, : self.squared] = self.signs[: self.squared, None] * self._residuals(pulls, data)
        if self.rest is not None:
            arguments = from_lanes(pulls[:, self.squared :], count)
            rest_pulls, rest_gauss = _rest_derivatives(self.rest, arguments, self._jacobian(v, count), data)
            pulls[:, self.squared :] = to_lanes(rest_pulls)
        gradient = empty_lanes(len(v), size)
        gauss, bent = empty_lanes(len(v), size * (size + 1) // 2), self._bent(pulls)
        newton.gauss_newton(self.slopes, self.signs, v, pulls, gradient, gauss, empty_lanes(1, 4 * size)[0])
        if self.rest is not None:
            gauss += newton.pack(rest_gauss)
        found = Curvature(from_lanes(gradient, count), gauss, bent)
        if size > points.shape[1]:
            found = self._by_free_parameters(points, found)
        if self.problem.objective.python.any():
            found = self._with_python_terms(points, found)
        return found

    def _residuals(self, values: Array, data: PseudoData | None) -> Array:
        squares = values[:, : self.squared]
        return squares if data is None else squares - to_lanes(data.noise[:, : self.squared])

    def _bent(self, pulls: Array) -> Array:
        """The rows' second derivatives, weighted by their `pulls`, as a packed matrix."""
        table, size = self._second_derivatives, len(self.polynomial.names)
        sums = empty_lanes(len(pulls), 2 * len(table.first) - 2)
        with_one = np.concatenate([pulls, np.ones((len(pulls), 1, LANES))], axis=1)
        rows.evaluate(table, with_one, sums)
        return np.ascontiguousarray(sums[:, : size * (size + 1) // 2])

    @cached_property
    def _second_derivatives(self) -> rows.Rows:
        """A table of values: its rows are the places in a packed matrix, and its v is (the pulls, 1)."""
        row, i, j, weight = self.polynomial.entries()
        quadratic, size, count = i > 0, len(self.polynomial.names), len(self.polynomial)
        place, weight = (j * (j - 1) // 2 + i - 1)[quadratic], np.where(i == j, 2 * weight, weight)[quadratic]
        table = rows.in_pairs(place, 0 * place, row[quadratic], weight, (size * (size + 1) // 2, 1, count))
        return table._replace(variable=table.variable + count)

    def _jacobian(self, v: Array, count: int) -> Array:
        """Of the rest's arguments by the variables."""
        first = self.slopes.first[self.squared // 2 :]
        table = self.slopes._replace(variable=self.slopes.variable[first[0] :], start=self.slopes.start[first[0] :])
        sums = empty_lanes(len(v), 2 * len(table.variable))
        rows.each_span(table, v, sums)
        row = 2 * np.repeat(np.arange(len(first) - 1), np.diff(first))[:, None] + np.arange(2)
        jacobian = np.zeros((count, 2 * len(first) - 2, v.shape[1]))
        jacobian[:, row.ravel(), np.repeat(table.variable, 2)] = from_lanes(sums, count)
        return jacobian[:, self.squared % 2 :, 1:]

    def _by_free_parameters(self, points: Array, found: Curvature) -> Curvature:
        """The chain rule, from the variables."""
        chain = self.problem.parameters.gradients(points, self.polynomial.names)
        gauss, bent = (chain.mT @ newton.unpack(matrix, len(points)) @ chain for matrix in (found.gauss, found.bent))
        return Curvature(np.einsum("nv,nvf->nf", found.gradient, chain), newton.pack(gauss), newton.pack(bent))

    def _with_python_terms(self, points: Array, found: Curvature) -> Curvature:
        """Their slope and their upward curvature along each axis, by differences."""
        chi2, prior = self.problem.objective.python_chi2, self.problem.prior
        gradient, gauss = found.gradient.copy(), newton.unpack(found.gauss, len(points))
        steps = _DIFFERENCE * prior.width
        centres = np.clip(points, prior.box[0] + steps, prior.box[1] - steps)
        middle = chi2(centres)
        for axis in np.flatnonzero(self.problem.objective.python):
            shift = np.where(np.arange(len(steps)) == axis, steps, 0)
            below, above = chi2(centres - shift), chi2(centres + shift)
            gradient[:, axis] += (above - below) / (4 * steps[axis])
            gauss[:, axis, axis] += np.maximum(above + below - 2 * middle, 0) / (2 * steps[axis] ** 2)
        return Curvature(gradient, newton.pack(gauss), found.bent)


def _with_values(rest: Rest, values: Array) -> Rest:
    return replace(rest, likelihood=rest.likelihood.with_values(values[:, rest.points]))


def _rest_derivatives(rest: Rest, arguments: Array, jacobian: Array, data: PseudoData | None) -> tuple[Array, Array]:
    """As `Rest.derivatives`. With noise, they are those of the sum of the moved residuals' squares."""
    if data is None:
        return rest.derivatives(arguments, jacobian)
    if data.values is not None:
        return _with_values(rest, data.values).derivatives(arguments, jacobian)
    t = rest.predictions.values(arguments)
    units = np.broadcast_to(np.eye(arguments.shape[1]), (len(t), arguments.shape[1], arguments.shape[1]))
    by_arguments = rest.likelihood.slopes(t, rest.predictions.push(arguments, units))
    residuals, slopes = rest.likelihood.residuals(t) - data.noise[:, -t.shape[1] :], by_arguments @ jacobian
    return np.einsum("np,npa->na", residuals, by_arguments), slopes.mT @ slopes


@lru_cache(maxsize=2)
def variables_tape(problem: Problem) -> Tape:
    """From the free parameters to the further variables."""
    further = problem.variable_names[len(problem.free) :]
    return lowered([problem.parameters.nodes[name] for name in further], problem.free)


@lru_cache(maxsize=2)
def rest_tape(rest: Rest) -> Tape:
    """From the arguments to chi2."""
    inputs = variables(len(rest.arguments))
    return lowered(list(rest.chi2(inputs)), [node.name for node in inputs[0]])


@lru_cache(maxsize=2)
def evaluator_of(problem: Problem) -> Evaluator:
    objective = problem.objective
    squares, signs = objective.squares, objective.signs
    if squares.table.nnz > max(_LONG, len(squares) * len(squares.monomials) / 2):
        independent, negative = _independent_rows(squares[signs > 0]), squares[signs < 0]
        squares = Polynomial.stack([independent, negative], squares.names)
        signs = np.repeat([1.0, -1.0], [len(independent), len(negative)])
    return Evaluator(problem, squares, signs, objective.rest)


def _independent_rows(squares: Polynomial) -> Polynomial:
    """The same sum of squares, to rounding. Measurements of one observable have the same table, and become one row."""
    table = squares.table.toarray()
    norms = np.linalg.norm(table, axis=0) + np.finfo(float).tiny
    triangle, order = linalg.qr(table / norms, mode="r", pivoting=True, overwrite_a=True, check_finite=False)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > _ROUNDING)
    return squares.with_table(triangle[:rank, np.argsort(order)] * norms)
