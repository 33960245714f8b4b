"""chi2 at many points at once, by compiled code. It is infinite where an inequality of the prior fails."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from bayesfit.arrays import Array, batch_length
from bayesfit.compiled import interpreter, rows
from bayesfit.compiled.lanes import LANES, empty_lanes, from_lanes, to_lanes
from bayesfit.compiled.tape import Tape, lowered
from bayesfit.model.graph.nodes import variables
from bayesfit.model.objective import Rest
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import Problem

_LONG = 300_000  # entries of a full table, from which it repays looking for dependent rows
_ROUNDING = 1e-13  # of a unit column: what is left of a row that the others determine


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
        self.offset = 0.0  # for a short table: what the exact chi2 typically has more
        self.values = rows.value_table(self.polynomial)
        self.batch = LANES * batch_length(LANES * (len(self.polynomial) + len(squares.names)))

    @cached_property
    def slopes(self) -> rows.Rows:
        return rows.slope_table(self.polynomial)

    @np.errstate(invalid="ignore", over="ignore")
    def chi2(self, points: Array, data: PseudoData | None = None) -> Array:
        """Infinite where it is undefined."""
        chi2 = self.problem.objective.python_chi2(points)
        for start in range(0, len(points), self.batch):
            part = slice(start, start + self.batch)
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
        squares, rest = self.residuals(values, data), self.rest_with(data)
        chi2 = (self.signs[: self.squared] @ (squares * squares)).ravel()[:count]
        if rest is None:
            return chi2
        if data is None:
            return chi2 + interpreter.outputs_of(rest_tape(rest), values[:, self.squared :]).ravel()[:count]
        arguments = from_lanes(values[:, self.squared :], count)
        if data.values is not None:
            return chi2 + rest.chi2(arguments)
        residuals = rest.likelihood.residuals(rest.predictions.values(arguments))
        return chi2 + ((residuals - data.noise[:, self.squared :]) ** 2).sum(axis=1) + rest.wall(arguments)

    def residuals(self, values: Array, data: PseudoData | None) -> Array:
        """The rows that are squared, less any noise."""
        squares = values[:, : self.squared]
        return squares if data is None else squares - to_lanes(data.noise[:, : self.squared])

    def rest_with(self, data: PseudoData | None) -> Rest | None:
        """With the pseudo-data's values, if they have any."""
        if self.rest is None or data is None or data.values is None:
            return self.rest
        return replace(self.rest, likelihood=self.rest.likelihood.with_values(data.values[:, self.rest.points]))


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
