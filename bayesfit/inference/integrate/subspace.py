"""chi2 plus the Gaussian priors along one or two coefficients, with the others as in the SM.

Nuisance parameters are integrated out at each point, which needs a problem that is `integrable`.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesfit.arrays import Array, batch_length, batched
from bayesfit.errors import InputError, ZeroLikelihood
from bayesfit.inference.integrate import marginalise
from bayesfit.inference.integrate import plane_quartic as quartics
from bayesfit.inference.integrate.marginalise import MarginalLikelihood
from bayesfit.inference.integrate.plane_quartic import NONE
from bayesfit.inference.integrate.quadrature import BEYOND, Chi2, Integrals, integrate
from bayesfit.model.domain import require_room
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import Problem
from bayesfit.model.walls import Walls

_GOLDEN = (np.sqrt(5) - 1) / 2
_LADDER = np.outer([-1, 1], 4.0 ** -np.arange(1, 11)).ravel()  # of the prior's width: nodes about the SM
_SOLUTIONS = 16  # that get a node each, where chi2 is no quartic
# Of a plane's side: how closely a pole is traced, and a wall where there can be no pole. Solutions have nodes.
_FINEST_POLE, _FINEST_WALL = 1e-5, 1e-9


def integrable(problem: Problem) -> bool:
    return not problem.parameters.nuisances or MarginalLikelihood.of(problem) is not None


def varying_limits(problem: Problem, indices: Array) -> tuple[Array, Array]:
    """For the minimiser: they hold the other coefficients as in the SM, and leave the nuisance parameters free."""
    varied = problem.is_nuisance | np.isin(np.arange(len(problem.free)), indices)
    low, high = (np.where(varied, limit, problem.parameters.sm_point) for limit in problem.prior.box)
    return low, high


@dataclass(frozen=True, eq=False)
class Planes:
    """`pairs` has a row of two indices, x and y, for each plane. For lines x is `NONE`.

    The marginals run along x, or a line's y. They reach `margin` widths of the prior beyond its limits.
    """

    problem: Problem
    pairs: Array
    margin: float = 0.0

    @classmethod
    def of(cls, problem: Problem, members: Array) -> "Planes":
        """`members` has a row of one index for each line, or of two for each plane."""
        return cls(problem, np.pad(members, [(0, 0), (2 - members.shape[1], 0)], constant_values=NONE))

    @property
    def are_lines(self) -> bool:
        return bool(self.pairs[0, 0] == NONE)

    @property
    def along(self) -> Array:
        """The parameter that each marginal is of."""
        return self.pairs[:, 1 if self.are_lines else 0]

    def marginals(self, tolerance: float = 1e-6) -> Integrals:
        """The integral over each line or plane."""
        if self._marginal is not None:  # the integrals over the nuisance parameters are no smoother than this
            tolerance = max(tolerance, marginalise.TOLERANCE)
        count = len(self.pairs)
        for plane in range(count if self.problem.inequalities else 0):
            own_parameters(self.problem, self._members(plane))  # which refuses a plane that has no room
        found = self._across(np.arange(count), np.zeros(count), tolerance) if self.are_lines else self._outer(tolerance)
        if not found.defined.all():
            raise self._undefined(int(found.defined.argmin()))
        return found

    def spread(self, plane: int, marginal: tuple[Array, Array], count: int) -> Array:
        """Evenly spread points of one posterior, from its marginal's grid and density: (count, free)."""
        grid, density = marginal
        cumulative = np.r_[0, np.cumsum(np.diff(grid) * (density[1:] + density[:-1]) / 2)]
        steps, planes = np.arange(count) + 0.5, np.full(count, plane)
        along = np.interp(steps / count, cumulative / cumulative[-1], grid)
        if self.are_lines:
            return self.points(planes, along, along)
        y = np.empty(count)
        for part in batched(np.arange(count), 2000):
            lines = self._across(planes[part], along[part], 1e-3)
            if not lines.defined.all():  # the marginal's last cell may reach just beyond a wall
                along[part[~lines.defined]] = grid[density.argmax()]
                lines = self._across(planes[part], along[part], 1e-3)
            y[part] = lines.quantiles(steps[part] * _GOLDEN % 1)
        return self.points(planes, along, y)

    def points(self, plane: Array, x: Array, y: Array) -> Array:
        """As rows of all the free parameters."""
        points, rows = np.tile(self._sm, (len(plane), 1)), np.arange(len(plane))
        if not self.are_lines:
            points[rows, self.pairs[plane, 0]] = x
        points[rows, self.pairs[plane, 1]] = y
        return points

    def _outer(self, tolerance: float) -> Integrals:
        resolved = []

        def chi2(plane: Array, x: Array) -> Array:
            inner = self._across(np.tile(plane, len(x)), x.ravel(), tolerance)
            resolved.append(inner.resolved)
            return -2 * inner.log_integral.reshape(x.shape)

        # A narrow solution can hide behind a wide one at another y, so each gets a node.
        edges = self._edges(0, 8, self._turning_points()) if self._is_quartic else self._edges(0, 24, self._minima[0])
        outer = integrate(chi2, edges, tolerance, self._is_quartic, self._finest)
        return replace(outer, resolved=outer.resolved and all(resolved))

    def _across(self, plane: Array, x: Array, tolerance: float) -> Integrals:
        """The integral along y at each `x`, in the plane with that number."""
        finest = 0.0 if self.are_lines else self._finest
        chi2 = self._along_y(plane, x)

        def guided(line: Array, y: Array) -> Array:
            values = chi2(line, y)
            if len(self.problem.walls):
                node, cell = np.nonzero(~np.isfinite(values))
                values[node, cell] = self._beyond_walls(plane[line[cell]], x[line[cell]], y[node, cell])
            return values

        return integrate(guided, self._y_edges[plane], tolerance, self._is_quartic, finest)

    def _beyond_walls(self, plane: Array, x: Array, y: Array) -> Array:
        """What stands for chi2 at points where it has no value."""
        overstep = np.zeros(len(plane))
        for number in np.unique(plane):
            own, walls = plane == number, self._walls_in(number)
            columns = [self.problem.free.index(name) for name in walls.parameters.free]
            gaps = walls.gaps(self.points(plane[own], x[own], y[own])[:, columns])
            overstep[own] = np.fmax(-gaps, 0).sum(axis=1, where=~walls.is_kink)
        return np.where(overstep > 0, BEYOND * np.minimum(overstep, BEYOND), np.inf)

    def _walls_in(self, plane: int) -> Walls:
        """Those of the plane's own problem, whose small tables are far quicker than the whole one's."""
        if plane not in self._walls:
            self._walls[plane] = own_problem(self.problem, self._members(plane)).walls
        return self._walls[plane]

    def _along_y(self, plane: Array, x: Array) -> Chi2:
        if not self._has_tables or self._marginal is not None:
            return lambda line, y: self._general_chi2(plane[line], x[line], y)
        x = x - self._centres[plane, 0]
        up, down = (quartics.terms_along_y(triangles[plane], x) for triangles in self._triangles)
        bends_down, rest = down.any(), self.problem.objective.rest

        def chi2(line: Array, y: Array) -> Array:
            y = y - self._centres[plane[line], 1]
            values = quartics.sum_of_squares(up.take(line, axis=1), y)
            if bends_down:
                values -= quartics.sum_of_squares(down.take(line, axis=1), y)
            if rest is not None:
                values += self._rest_chi2(plane[line], quartics.monomials(x[line], y))
            return values

        return chi2

    def _rest_chi2(self, plane: Array, monomials: Array) -> Array:
        """Of the terms that are no sums of squares: (cells,) and (nodes, cells, 6) -> (nodes, cells)."""
        rest, values = self.problem.objective.rest, np.empty(monomials.shape[:2])
        assert rest is not None
        length = batch_length(2 * len(monomials) * len(rest.arguments))
        for number in np.unique(plane):
            for part in batched(np.flatnonzero(plane == number), length):
                chi2 = rest.chi2(monomials[:, part].reshape(-1, 6) @ self._rest_tables[number].T)
                values[:, part] = chi2.reshape(len(monomials), -1)
        return values

    def _general_chi2(self, plane: Array, x: Array, y: Array) -> Array:
        problem, prior, (i, j) = self.problem, self.problem.prior, self.pairs[plane].T
        points = self.points(np.tile(plane, len(y)), np.tile(x, len(y)), y.ravel())
        chi2, allowed = np.full(len(points), np.inf), problem.inequalities.allow(points)
        with np.errstate(all="ignore"):
            chi2[allowed] = (problem.chi2 if self._marginal is None else self._marginal_chi2)(points[allowed])
        chi2 = chi2.reshape(y.shape) + ((y - prior.mean[j]) / prior.sigma[j]) ** 2
        return chi2 if self.are_lines else chi2 + ((x - prior.mean[i]) / prior.sigma[i]) ** 2

    def _marginal_chi2(self, points: Array) -> Array:
        problem, marginal = self.problem, self._marginal
        assert marginal is not None
        batches = batched(points, batch_length(2 * len(problem.predictions.polynomial)))
        chi2 = np.concatenate([marginal.chi2(problem.predict(batch)) for batch in batches])
        return chi2 + problem.objective.python_chi2(points)

    @cached_property
    def _walls(self) -> dict[int, Walls]:
        return {}

    @property
    def _finest(self) -> float:
        return _FINEST_WALL if self._has_tables and not self.problem.predictions.formulas else _FINEST_POLE

    @cached_property
    def _has_tables(self) -> bool:
        """Whether every table is a quadratic in the free parameters, and no Python term adds to chi2."""
        return self.problem.variable_names == self.problem.parameters.free and not self.problem.python_terms

    @property
    def _is_quartic(self) -> bool:
        return self.problem.is_polynomial

    @cached_property
    def _sm(self) -> Array:
        return self.problem.parameters.sm_point

    @cached_property
    def _centres(self) -> Array:
        """Each plane's (x, y) in the SM, from which its tables count."""
        return np.where(self.pairs == NONE, 0.0, self._sm[self.pairs])

    @cached_property
    def _marginal(self) -> MarginalLikelihood | None:
        return MarginalLikelihood.of(self.problem) if self.problem.parameters.nuisances else None

    def _tables(self, polynomial: Polynomial) -> Array:
        if self._sm.any():
            polynomial = polynomial.substitute(polynomial.names, np.eye(len(self._sm)), self._sm)
        return quartics.plane_tables(polynomial, self.pairs)

    @cached_property
    def _rest_tables(self) -> Array:
        assert self.problem.objective.rest is not None
        return self._tables(self.problem.objective.rest.arguments)

    @cached_property
    def _triangles(self) -> tuple[Array, Array]:
        """Of the squares that add to chi2, with the Gaussian priors, and of those that a form takes off it."""
        prior, objective = self.problem.prior, self.problem.objective
        priors = np.zeros((len(self.pairs), 2, 6))
        for axis, monomial in enumerate([quartics.X, quartics.Y]):
            index = self.pairs[:, axis]
            weights = np.where(index == NONE, 0.0, 1 / prior.sigma[index])
            priors[:, axis, monomial] = weights
            priors[:, axis, quartics.ONE] = weights * (self._centres[:, axis] - prior.mean[index])
        data, up = self._tables(objective.squares), objective.signs > 0
        return quartics.triangles(np.hstack([data[:, up], priors])), quartics.triangles(data[:, ~up])

    @cached_property
    def _boxes(self) -> Array:
        """(low and high, planes, x and y)."""
        boxes = np.array(self.problem.prior.box)[:, self.pairs]
        boxes[..., 1 if self.are_lines else 0] += np.outer([-1, 1], self.margin * self.problem.prior.width[self.along])
        return boxes

    def _edges(self, axis: int, cells: int, nodes: Array) -> Array:
        """For each plane: cells of equal prior mass, as many of equal length over a margin, and these further nodes."""
        steps, (low, high) = np.linspace(0, 1, cells + 1), self._boxes[:, :, [axis]]
        edges = [self.problem.prior.quantile(steps[:, None]).T[self.pairs[:, axis]], np.clip(nodes, low, high)]
        if self.margin:
            edges.append(low + steps * (high - low))
        return np.sort(np.hstack(edges))

    @cached_property
    def _y_edges(self) -> Array:
        if self._is_quartic:
            return self._edges(1, 4, np.zeros((len(self.pairs), 0)))
        if not self.are_lines:
            return self._edges(1, 16, self._minima[1])
        ladder = self._centres[:, [1]] + np.outer(self.problem.prior.width[self.along], _LADDER)
        if self._has_tables and not self.problem.predictions.formulas:  # parabolas hide nothing between nodes
            return self._edges(1, 32, ladder)
        if self.margin:  # that pass only sets a mark, which is not worth a second search
            return self._edges(1, 256, ladder)
        return self._edges(1, 256, np.hstack([ladder, self._minima[1]]))

    def _turning_points(self) -> Array:
        up, down = self._triangles
        low, high = self._boxes - self._centres
        return self._centres[:, :1] + quartics.turning_points(up.mT @ up - down.mT @ down, low, high)

    @cached_property
    def _minima(self) -> Array:
        """The heaviest solutions of a chi2 that is no quartic: (x and y, planes, solutions)."""
        from bayesfit.inference.minimise.search import find_solutions  # slow to import

        found = np.empty((2, len(self.pairs), _SOLUTIONS))
        for plane, pair in enumerate(self.pairs):
            low, high = varying_limits(self.problem, self._members(plane))
            margin = self.margin * self.problem.prior.width * (np.arange(len(low)) == self.along[plane])
            try:
                points = find_solutions(
                    self.problem, np.random.default_rng(0), None, (low - margin, high + margin)
                ).points
            except ZeroLikelihood:
                raise self._undefined(plane) from None
            found[:, plane] = np.resize(points[:, pair], (_SOLUTIONS, 2)).T
        return found

    def _members(self, plane: int) -> Array:
        return self.pairs[plane, 1:] if self.are_lines else self.pairs[plane]

    def _undefined(self, plane: int) -> ZeroLikelihood:
        return nowhere_along(self.problem, self._members(plane))


def own_parameters(problem: Problem, members: Array) -> Parameters:
    """Those with which only these coefficients, and the nuisance parameters, are free."""
    names = [problem.free[index] for index in members]
    try:
        parameters = problem.parameters.varying(names)
    except InputError:  # an expression of the others has no value in the SM
        raise nowhere_along(problem, members) from None
    require_room(parameters, f"for {' and '.join(names)}, with the other free coefficients as in the SM")
    return parameters


def own_problem(problem: Problem, members: Array) -> Problem:
    return problem.with_parameters(own_parameters(problem, members))


def nowhere_along(problem: Problem, members: Array) -> ZeroLikelihood:
    varied = " and ".join(problem.free[index] for index in members)
    return ZeroLikelihood(
        f"chi2 is not finite anywhere along {varied}, with the other free coefficients as in the SM. "
        "Give a fixed value, or an `sm`, to each that cannot be zero, such as a mass. No count may be negative."
    )
