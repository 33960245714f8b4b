"""The gradient and the Hessian of chi2 for Newton's method. Their cost follows the entries that are not zero."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.compiled import newton, rows
from bayesfit.compiled.envelope import diagonal, envelope_of, places, unpacked
from bayesfit.compiled.evaluator import PseudoData, evaluator_of
from bayesfit.compiled.lanes import LANES, empty_lanes, from_lanes, to_lanes
from bayesfit.model.problem import Problem
from bayesfit.model.sparse_slopes import Colouring, ancestry

_COPIES = 5  # of a block of matrices, during one step of Newton's method


class Curvature(NamedTuple):
    """Half the gradient of chi2, and half its Hessian in two parts, which are in lanes and within an envelope.

    `gauss` comes from the predictions' slopes, and `bent` from their quadratic terms.
    """

    gradient: Array
    gauss: Array
    bent: Array


class Hessians:
    """Those of one problem. Their `envelope` also has room for what its walls add."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._evaluator = problem, evaluator_of(problem)
        self._free, self._names = len(problem.free), self._evaluator.polynomial.names
        parents = ancestry(problem.parameters, self._names)
        links = self._links(parents)
        self.envelope = envelope_of(links, self._free)
        self.diagonal = diagonal(self.envelope, self._free)
        limits.fits_in_memory(_COPIES * LANES * self.envelope.size, "The search for minima")
        self._linked, self._parents = _lists(links), _lists(parents[self._free :])
        self._second_derivatives = self._table_of_second_derivatives()

    def at(self, points: Array, data: PseudoData | None = None) -> Curvature:
        evaluator, count, size = self._evaluator, len(points), len(self._names)
        v, pulls = evaluator.in_lanes(points)
        squared, rest = evaluator.squared, evaluator.rest_with(data)
        pulls[:, :squared] = evaluator.signs[:squared, None] * evaluator.residuals(pulls, data)
        if rest is not None:
            assert evaluator.rest is not None
            colouring = evaluator.rest.colouring
            noise = None if data is None or data.values is not None else data.noise[:, squared:]
            arguments = from_lanes(pulls[:, squared:], count)
            by_argument, roots = rest.derivatives(arguments, colouring.of_rows(points)[1], noise)
            pulls[:, squared:] = to_lanes(by_argument)
        gradient, gauss = empty_lanes(len(v), size), empty_lanes(len(v), self.envelope.size)
        [work] = empty_lanes(1, newton.TOGETHER * size)
        newton.gauss_newton(self.envelope, evaluator.slopes, evaluator.signs, v, pulls, gradient, gauss, work)
        found = Curvature(from_lanes(gradient, count), gauss, self._bent(pulls))
        if size > self._free:
            found = self._by_free_parameters(points, found)
        if rest is not None:
            self.add_squares(gauss, colouring, roots)
        if self._problem.python_terms:  # of their curvature, only the upward part along each axis
            first, second = self._problem.objective.python_slopes(points)
            gauss[:, self.diagonal] += to_lanes(np.maximum(second, 0) / 2)
            found = found._replace(gradient=found.gradient + first / 2)
        return found

    def add_squares(self, matrices: Array, colouring: Colouring, roots: Array) -> None:
        """Add B^T B, where B has these slopes."""
        newton.add_squares(self.envelope, colouring.columns, to_lanes(roots.reshape(len(roots), -1)), matrices)

    def solve(
        self, hessians: Array, scale: Array, moving: Array, damping: Array, gradient: Array
    ) -> tuple[Array, Array]:
        """(hessian + damping * scale)^-1 gradient for what is `moving`, and the dampings that made it definite."""
        row, count = self.envelope.row[: self._free], len(gradient)
        scale, moving, steps = (to_lanes(vector[:, np.argsort(row)]) for vector in (scale, moving, gradient))
        dampings, [work] = to_lanes(damping[:, None]), empty_lanes(1, self.envelope.size)
        newton.solve(self.envelope, hessians, scale, moving, dampings, steps, work)
        return from_lanes(steps, count)[:, row], from_lanes(dampings, count)[:, 0]

    def full(self, matrices: Array, chosen: Array) -> Array:
        """Those of the `chosen` points, as ordinary matrices over the free parameters."""
        return unpacked(self.envelope, matrices, chosen, self._free)

    def _links(self, parents: sparse.csr_array) -> sparse.csr_array:
        """Which variables have an entry together. A further one hands its entries on to its parents."""
        evaluator, size = self._evaluator, len(self._names)
        row = np.arange(len(evaluator.polynomial))
        shape = len(row) // newton.TOGETHER + 1, len(row)
        groups = sparse.csr_array((np.ones(len(row), dtype=bool), (row // newton.TOGETHER, row)), shape)
        widened = sparse.eye_array(self._free, size, dtype=bool, format="csr")
        of_rows = groups @ evaluator.polynomial.pattern
        parts = [of_rows + of_rows @ parents @ widened, self._problem.walls.colouring.pattern @ widened]
        if evaluator.rest is not None:
            parts.append(evaluator.rest.colouring.pattern @ widened)
        together = sparse.vstack(parts, format="csr")
        return sparse.csr_array(together.T @ together)

    def _table_of_second_derivatives(self) -> rows.Rows:
        """A table of values: its rows are the places in the envelope, and its v is (the pulls, 1)."""
        polynomial = self._evaluator.polynomial
        row, i, j, weight = polynomial.entries()
        row, i, j, weight = (column[i > 0] for column in (row, i, j, np.where(i == j, 2 * weight, weight)))
        place = places(self.envelope, i - 1, j - 1)
        table = rows.in_pairs(place, 0 * place, row, weight, (self.envelope.size, 1, len(polynomial)))
        return table._replace(variable=table.variable + len(polynomial))

    def _bent(self, pulls: Array) -> Array:
        """The rows' second derivatives, weighted by their `pulls`."""
        sums = empty_lanes(len(pulls), 2 * len(self._second_derivatives.first) - 2)
        rows.evaluate(self._second_derivatives, np.hstack([pulls, np.ones((len(pulls), 1, LANES))]), sums)
        return np.ascontiguousarray(sums[:, : self.envelope.size])

    def _by_free_parameters(self, points: Array, found: Curvature) -> Curvature:
        """The chain rule, from the variables. The matrices change in place."""
        (start, members), free = self._parents, self._free
        ancestors, column = np.unique(members, return_inverse=True)
        by = [self._names[index] for index in ancestors]
        chain = self._problem.parameters.gradients(points, self._names[free:], by)
        slopes = to_lanes(chain[:, np.repeat(np.arange(len(start) - 1), np.diff(start)), column])
        for matrices in (found.gauss, found.bent):
            newton.chain_rule(self.envelope, self._linked, self._parents, free, slopes, matrices)
        gradient = found.gradient[:, :free].copy()
        gradient[:, ancestors] += np.einsum("nv,nva->na", found.gradient[:, free:], chain)
        return found._replace(gradient=gradient)


def _lists(pattern: sparse.csr_array) -> newton.Lists:
    return newton.Lists(pattern.indptr.astype(np.int64), pattern.indices.astype(np.int64))


@lru_cache(maxsize=2)
def hessians_of(problem: Problem) -> Hessians:
    return Hessians(problem)
