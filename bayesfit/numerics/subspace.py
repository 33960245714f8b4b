"""chi2 plus the Gaussian priors along one or two coefficients, with the others as in the SM.

Nuisance parameters are integrated out at each point.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import Problem
from bayesfit.numerics import quartics
from bayesfit.numerics.marginalise import Nuisances
from bayesfit.numerics.quadrature import Chi2, Integrals, integrate
from bayesfit.numerics.quartics import NONE

_GOLDEN = (np.sqrt(5) - 1) / 2
_LADDER = np.outer([-1, 1], 4.0 ** -np.arange(1, 11)).ravel()  # of the prior's width: nodes about the SM
_SOLUTIONS = 16  # that get a node each, where chi2 is no quartic
_TRIALS = 256  # points at which a plane that is undefined everywhere shows it
_NUISANCE_TOLERANCE = 1e-6  # finer than this, the integrals over them are rough
_FINEST = 1e-5  # of a plane's side: how closely a pole or a wall is traced. Its solutions have nodes of their own.
_BATCH_ENTRIES = 2**20


def lines(problem: Problem, indices: Array, tolerance: float = 1e-10, profiled: bool = False) -> Integrals:
    """The integral along each of these parameters. If `profiled`, nuisance parameters are at their best instead."""
    return Planes.of_lines(problem, indices, profiled=profiled).marginals(tolerance)


def pair_points(problem: Problem, first: int, second: int, count: int) -> Array:
    """Points of the posterior of these two parameters, evenly spread and shuffled: (count, free)."""
    planes = Planes(problem, np.array([[first, second]]))
    return np.random.default_rng(0).permutation(planes.spread(0, planes.marginals().density(0), count))


@dataclass(frozen=True, eq=False)
class Planes:
    """`pairs` has a row of two indices, x and y, for each plane. For lines x is `NONE`.

    The marginals run along x, or a line's y. They reach `margin` widths of the prior beyond its limits.
    """

    problem: Problem
    pairs: Array
    margin: float = 0.0
    profiled: bool = False

    @classmethod
    def of_lines(cls, problem: Problem, indices: Array, profiled: bool = False) -> "Planes":
        return cls(problem, np.column_stack([np.full(len(indices), NONE), indices]), profiled=profiled)

    @property
    def are_lines(self) -> bool:
        return bool(self.pairs[0, 0] == NONE)

    @property
    def along(self) -> Array:
        """The parameter that each marginal is of."""
        return self.pairs[:, 1 if self.are_lines else 0]

    def marginals(self, tolerance: float = 1e-6) -> Integrals:
        """The integral over each line or plane."""
        if self._nuisances is not None:
            tolerance = max(tolerance, _NUISANCE_TOLERANCE)
        count = len(self.pairs)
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
        for first in range(0, count, 2000):
            part = slice(first, first + 2000)
            y[part] = self._across(planes[part], along[part], 1e-3).quantiles(steps[part] * _GOLDEN % 1)
        return self.points(planes, along, y)

    def points(self, plane: Array, x: Array, y: Array) -> Array:
        """As rows of all the free parameters."""
        points, rows = np.tile(self._sm, (len(plane), 1)), np.arange(len(plane))
        if not self.are_lines:
            points[rows, self.pairs[plane, 0]] = x
        points[rows, self.pairs[plane, 1]] = y
        return points

    def with_best_nuisances(self, points: Array) -> Array:
        """For points as `points` gives them, where the nuisance parameters are zero."""
        if self._nuisances is None:
            return points
        best = self._nuisances.best(self._nuisances.predictions(self.problem.variables(points)))
        return np.hstack([points[:, : -best.shape[1]], best])

    def limits(self, plane: int) -> tuple[Array, Array]:
        """For the minimiser: they hold the other coefficients, and leave the nuisance parameters free."""
        varied = np.isin(self.problem.free, self.problem.parameters.nuisances)
        varied[[index for index in self.pairs[plane] if index != NONE]] = True
        low, high = (np.where(varied, limit, self._sm) for limit in self.problem.prior.box)
        margin = self.margin * self.problem.prior.width * (np.arange(len(low)) == self.along[plane])
        return low - margin, high + margin

    def _outer(self, tolerance: float) -> Integrals:
        resolved = []

        def chi2(plane: Array, x: Array) -> Array:
            inner = self._across(np.tile(plane, len(x)), x.ravel(), tolerance)
            resolved.append(inner.resolved)
            return -2 * inner.log_integral.reshape(x.shape)

        # A narrow solution can hide behind a wide one at another y, so each gets a node.
        edges = self._edges(0, 8, self._turning_points()) if self._is_quartic else self._edges(0, 24, self._minima[0])
        outer = integrate(chi2, edges, tolerance, self._is_quartic, _FINEST)
        return replace(outer, resolved=outer.resolved and all(resolved))

    def _across(self, plane: Array, x: Array, tolerance: float) -> Integrals:
        """The integral along y at each `x`, in the plane with that number."""
        finest = 0.0 if self.are_lines else _FINEST
        return integrate(self._along_y(plane, x), self._y_edges[plane], tolerance, self._is_quartic, finest)

    def _along_y(self, plane: Array, x: Array) -> Chi2:
        if not self._has_tables:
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
        step = max(1, _BATCH_ENTRIES // (len(monomials) * len(rest.arguments)))
        for number in np.unique(plane):
            cells = np.flatnonzero(plane == number)
            for first in range(0, len(cells), step):
                part = cells[first : first + step]
                own = monomials[:, part].reshape(-1, 6)
                chi2 = rest.chi2(own @ self._rest_tables[number].T)
                if self._nuisances is not None:
                    predicted = self._nuisances.predictions.values(own @ self._nuisance_tables[number].T)
                    chi2 += self._nuisances.change(predicted, self.profiled)
                values[:, part] = chi2.reshape(len(monomials), -1)
        return values

    def _general_chi2(self, plane: Array, x: Array, y: Array) -> Array:
        problem, prior, (i, j) = self.problem, self.problem.prior, self.pairs[plane].T
        points = self.points(np.tile(plane, len(y)), np.tile(x, len(y)), y.ravel())
        with np.errstate(all="ignore"):
            chi2 = problem.chi2(points)
            if self._nuisances is not None:
                chi2 += self._nuisances.change(self._nuisances.predictions(problem.variables(points)), self.profiled)
        chi2 = chi2.reshape(y.shape) + ((y - prior.mean[j]) / prior.sigma[j]) ** 2
        return chi2 if self.are_lines else chi2 + ((x - prior.mean[i]) / prior.sigma[i]) ** 2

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
    def _nuisances(self) -> Nuisances | None:
        return Nuisances.of(self.problem) if self.problem.parameters.nuisances else None

    def _tables(self, polynomial: Polynomial) -> Array:
        if self._sm.any():
            polynomial = polynomial.substitute(polynomial.names, np.eye(len(self._sm)), self._sm)
        return quartics.plane_tables(polynomial, self.pairs)

    @cached_property
    def _rest_tables(self) -> Array:
        assert self.problem.objective.rest is not None
        return self._tables(self.problem.objective.rest.arguments)

    @cached_property
    def _nuisance_tables(self) -> Array:
        assert self._nuisances is not None
        return self._tables(self._nuisances.predictions.polynomial)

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
        from bayesfit.numerics.search import find_solutions  # slow to import

        found = np.empty((2, len(self.pairs), _SOLUTIONS))
        for plane, pair in enumerate(self.pairs):
            limits, rng = self.limits(plane), np.random.default_rng(0)
            trials = np.clip(self.problem.prior.draw(_TRIALS, rng), *limits)
            if not np.isfinite(self.problem.chi2(trials)).any():
                raise self._undefined(plane)
            points = find_solutions(self.problem, rng, limits=limits).points
            found[:, plane] = np.resize(points[:, pair], (_SOLUTIONS, 2)).T
        return found

    def _undefined(self, plane: int) -> InputError:
        varied = " and ".join(self.problem.free[index] for index in self.pairs[plane] if index != NONE)
        return InputError(
            f"chi2 is not finite anywhere along {varied}, with the other free coefficients as in the SM. "
            "Give a fixed value, or an `sm`, to each that cannot be zero, such as a mass."
        )
