"""chi2 plus the Gaussian priors along one or two free parameters, with all others at zero."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.problem import Problem
from bayesfit.numerics.minimise import descend
from bayesfit.numerics.quadrature import Integrals, integrate
from bayesfit.numerics.svd import columns

_POWERS = np.array([(0, 2), (1, 1), (0, 1), (2, 0), (1, 0), (0, 0)])  # of x and y, in the order of the QR
_NONE = -1  # in place of x, for a line
_GOLDEN = (np.sqrt(5) - 1) / 2


def lines(problem: Problem, indices: Array, tolerance: float = 1e-10) -> Integrals:
    """The integral along each of these parameters."""
    planes = Planes(problem, np.column_stack([np.full(len(indices), _NONE), indices]), cells=512)
    return planes.across(np.arange(len(indices)), np.zeros(len(indices)), tolerance)


def pair_points(problem: Problem, first: int, second: int, count: int) -> Array:
    """Points of the posterior of these two parameters, evenly spread and shuffled: (count, free)."""
    planes = Planes(problem, np.array([[first, second]]))
    x, y = planes.spread(0, planes.marginals().density(0), count).T
    return np.random.default_rng(0).permutation(planes.points(np.zeros(count, dtype=int), x, y))


@dataclass(frozen=True, eq=False)
class Planes:
    """`pairs` has a row of two indices, x and y, for each plane. A chi2 that is no quartic starts on `cells` cells."""

    problem: Problem
    pairs: Array
    cells: int = 24

    def marginals(self, tolerance: float = 1e-6) -> Integrals:
        """The integral over each plane, along x."""
        resolved = []

        def chi2(plane: Array, x: Array) -> Array:
            inner = self.across(np.tile(plane, len(x)), x.ravel(), tolerance)
            resolved.append(inner.resolved)
            return -2 * inner.log_integral.reshape(x.shape)

        low, high = (limit[self.pairs[:, :1]] for limit in self.problem.prior.box)
        seeds = self._turning_points() if self.problem.is_polynomial else self._minima[..., 0]
        edges = np.hstack([self._edges(0, 8 if self.problem.is_polynomial else self.cells), np.clip(seeds, low, high)])
        outer = integrate(chi2, np.sort(edges), tolerance)
        return replace(outer, resolved=outer.resolved and all(resolved))

    def across(self, plane: Array, x: Array, tolerance: float) -> Integrals:
        """The integral along y at each `x`, in the plane with that number."""
        if not self.problem.is_polynomial:
            edges = np.sort(np.hstack([self._edges(1, self.cells), self._minima[..., 1]]))
            return integrate(lambda line, y: self._chi2(plane[line], x[line], y), edges[plane], tolerance)
        # A sum of squares keeps its precision in a thin valley, where the expanded quartic would not.
        r = self._triangles.transpose(1, 2, 0)[..., plane]
        slopes, offsets = r[:3, 1] * x + r[:3, 2], (r[:, 3] * x + r[:, 4]) * x + r[:, 5]
        terms = np.vstack([r[0, 0], slopes, offsets[:3], (offsets[3:] ** 2).sum(axis=0)])

        def quartic(line: Array, y: Array) -> Array:
            a, b, c, d, e, f, g, rest = terms.take(line, axis=1)
            return ((a * y + b) * y + e) ** 2 + (c * y + f) ** 2 + (d * y + g) ** 2 + rest

        return integrate(quartic, self._edges(1, 4)[plane], tolerance)

    def spread(self, plane: int, marginal: tuple[Array, Array], count: int) -> Array:
        """Evenly spread (x, y) of one plane's posterior, from the grid and the density of x."""
        grid, density = marginal
        cumulative = np.r_[0, np.cumsum(np.diff(grid) * (density[1:] + density[:-1]) / 2)]
        steps = np.arange(count) + 0.5
        x, y = np.interp(steps / count, cumulative / cumulative[-1], grid), np.empty(count)
        for first in range(0, count, 2000):
            part = slice(first, first + 2000)
            along_y = self.across(np.full(len(x[part]), plane), x[part], 1e-3)
            y[part] = along_y.quantiles(steps[part] * _GOLDEN % 1)
        return np.column_stack([x, y])

    def points(self, plane: Array, x: Array, y: Array) -> Array:
        """As rows of all the free parameters."""
        points, rows = np.zeros((len(plane), len(self.problem.free) + 1)), np.arange(len(plane))
        points[rows, self.pairs[plane, 0]], points[rows, self.pairs[plane, 1]] = x, y
        return points[:, :-1]

    def descend(self, plane: Array, x: Array, y: Array) -> tuple[Array, Array]:
        """The (x, y) of the minimum below each start, and its chi2."""
        low, high = (self.points(plane, *limit[self.pairs[plane]].T) for limit in self.problem.prior.box)
        minima = descend(self.problem, self.points(plane, x, y), limits=(low, high))
        return np.take_along_axis(minima.points, self.pairs[plane], axis=1), minima.values

    def _edges(self, axis: int, cells: int) -> Array:
        return self.problem.prior.quantile(np.linspace(0, 1, cells + 1)[:, None]).T[self.pairs[:, axis]]

    def _chi2(self, plane: Array, x: Array, y: Array) -> Array:
        prior, (i, j) = self.problem.prior, self.pairs[plane].T
        with np.errstate(invalid="ignore", over="ignore"):
            chi2 = self.problem.chi2(self.points(np.tile(plane, len(y)), np.tile(x, len(y)), y.ravel()))
        pulls = (i != _NONE) * (x - prior.mean[i]) / prior.sigma[i], (y - prior.mean[j]) / prior.sigma[j]
        return chi2.reshape(y.shape) + pulls[0] ** 2 + pulls[1] ** 2

    @cached_property
    def _minima(self) -> Array:
        """Where a chi2 that is no quartic may have narrow solutions: (planes, starts, 2)."""
        starts = self.problem.prior.draw(16, np.random.default_rng(0)).T
        plane = np.repeat(np.arange(len(self.pairs)), starts.shape[1])
        x, y = (starts[self.pairs[:, axis]].ravel() for axis in (0, 1))
        for bad in plane[~np.isfinite(self._chi2(plane, x, y[None])[0])][:1]:
            varied = " and ".join(self.problem.free[i] for i in self.pairs[bad] if i != _NONE)
            raise InputError(
                f"the predictions are not finite along {varied} with the other free coefficients at zero. "
                "Give a fixed value to each that cannot be zero, such as a mass."
            )
        return self.descend(plane, x, y)[0].reshape(len(self.pairs), -1, 2)

    @cached_property
    def _triangles(self) -> Array:
        """For each plane, six rows in the monomials of `_POWERS` with the same sum of squares as all the data."""
        prior, (i, j) = self.problem.prior, self.pairs.T
        x, y, one = np.where(i == _NONE, _NONE, i + 1), j + 1, 0 * i
        monomials = np.sort(np.array([(y, y), (x, y), (one, y), (x, x), (one, x), (one, one)]), axis=1)
        data = columns(self.problem.residual, monomials.transpose(2, 0, 1).reshape(-1, 2))
        priors = np.zeros((len(i), 6, 6))
        for row, column, index in ((0, 4, i), (1, 2, j)):
            priors[:, row, column] = (index != _NONE) / prior.sigma[index]
            priors[:, row, 5] = -prior.mean[index] * priors[:, row, column]
        rows = np.hstack([data.reshape(len(data), -1, 6).transpose(1, 0, 2), priors])
        return np.asarray(np.linalg.qr(rows, mode="r"))

    def _turning_points(self) -> Array:
        """The x of every point where the quartic is level, also along y's limits, and of some where it is not.

        Along x a narrow solution can hide behind a wide one at another y. These points put a node on it.
        """
        gram = self._triangles.transpose(0, 2, 1) @ self._triangles
        quartic = np.zeros((len(gram), 5, 5))
        for a, b in np.ndindex(6, 6):
            quartic[:, *(_POWERS[a] + _POWERS[b])] += gram[:, a, b]
        by_x, by_y = quartic[:, 1:, :4] * np.arange(1, 5)[:, None], quartic[:, :4, 1:] * np.arange(1, 5)
        low, high = (limit[self.pairs] for limit in self.problem.prior.box)
        reach = np.maximum(-low, high)[:, :1]
        powers = np.arange(4)
        on_limits = (np.einsum("pij,pj->pi", by_x, limit[:, 1:] ** powers) for limit in (low, high))
        seeds = [reach * _real_roots(cubic * reach**powers) for cubic in on_limits]
        for radius in (reach, reach / 100, reach / 1e4):  # roots far inside a circle are lost to rounding
            # The resultant of the two slopes has degree nine in x, so ten points on a circle give its coefficients.
            circle = (radius * np.exp(2j * np.pi * np.arange(10) / 10))[..., None] ** powers
            sylvester = np.zeros((len(gram), 10, 6, 6), dtype=complex)
            for shift in range(3):
                sylvester[..., shift, shift : shift + 4] = circle @ by_x
                sylvester[..., 3 + shift, shift : shift + 4] = circle @ by_y
            sign, size = np.linalg.slogdet(sylvester)
            size = np.maximum(size, -1e4)
            seeds.append(radius * _real_roots(np.fft.fft(sign * np.exp(size - size.max(axis=1)[:, None])).real))
        return np.nan_to_num(np.hstack(seeds))


def _real_roots(coefficients: Array) -> Array:
    """Of each row of ascending coefficients: those that are nearly real and of order one, and NaN for the rest."""
    degree = coefficients.shape[1] - 1
    least = 1e-14 * np.abs(coefficients).max(axis=1) + 1e-300
    companion = np.tile(np.eye(degree, k=-1), (len(coefficients), 1, 1))
    leading = np.where(np.abs(coefficients[:, -1]) > least, coefficients[:, -1], least)
    companion[..., -1] = -coefficients[:, :-1] / leading[:, None]
    roots = np.linalg.eigvals(companion)
    return np.where((np.abs(roots.imag) < 1e-3 * np.abs(roots)) & (np.abs(roots) < 2), roots.real, np.nan)
