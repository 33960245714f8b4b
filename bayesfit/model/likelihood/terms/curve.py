"""A tabulated delta chi2 in one or two quantities.

The array `chi2` is on the grid of the arrays `axis0` and `axis1`, which are measured from the values: the table's
lowest node. Beyond the grid nothing is known, so the likelihood is zero there, and a posterior near it is marked.

A table from a result of format 2 has the array `monotone`. It is interpolated as it was in that fit.
"""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.model.graph.nodes import Node, cell, clip, lookup, variables, wall
from bayesfit.model.likelihood.interpolation import (
    Slopes,
    cubics_of_cells,
    monotone_slopes,
    rival_slopes,
    smooth_slopes,
)
from bayesfit.model.likelihood.observation import Observation
from bayesfit.model.likelihood.term import Term, gradient_of
from bayesfit.model.likelihood.whitening import Whitening

_ROUNDING = 1e-12  # of the range: so far beyond the grid is still on its edge
_SOFT = 1e-4  # of the range: beyond the grid of a `monotone` table, chi2 rises by one over this distance
_ZOOMS = 12  # that each narrow the place of the least chi2 by four, to 1e-8 of a cell
_FALLEN = 12.0  # in chi2: 3.5 sigma, beyond what pseudo-experiments reach
_EXCLUDED = 200.0  # what an infinite entry lies above the highest finite one
_STEP = 1e-6  # of the range: for differences of the gradient


def tabulated(axes: Sequence[Array], chi2: Array) -> tuple[Array, Arrays]:
    """An observation's values and arrays, for this table."""
    chi2 = np.minimum(chi2, chi2[np.isfinite(chi2)].max() + _EXCLUDED) - chi2.min()
    lowest = np.unravel_index(chi2.argmin(), chi2.shape)
    values = np.array([axis[index] for axis, index in zip(axes, lowest, strict=True)])
    return values, {"chi2": chi2} | {f"axis{k}": axis - values[k] for k, axis in enumerate(axes)}


class CurveTerm(Term):
    description = "a tabulated delta chi2"
    errors_are_nuisances = True
    is_tabulated = True

    def __init__(self, observations: Sequence[Observation]) -> None:
        super().__init__(observations)
        [observation] = observations
        self._table = observation.arrays["chi2"]
        self._axes = [observation.arrays[f"axis{k}"] for k in range(self._table.ndim)]
        self._low, self._high = np.array([axis[[0, -1]] for axis in self._axes]).T
        self._monotone = "monotone" in observation.arrays
        # Of each cell: its lower corner, its sides, and a value that chi2 does not fall below.
        self._corners, self._sides = _grid([a[:-1] for a in self._axes]), _grid([np.diff(a) for a in self._axes])
        self._cubics, self._lowest = self._from_zero(monotone_slopes if self._monotone else smooth_slopes)
        self._spread = Whitening.of(self._covariance(), self.describe)

    @staticmethod
    def widened(arrays: Arrays, factor: float) -> Arrays:
        return {key: factor * array if key.startswith("axis") else array for key, array in arrays.items()}

    @property
    def errors(self) -> tuple[Array, Array]:
        """The likelihood's standard deviations."""
        return self._spread.scales, self._spread.scales

    @property
    def walls(self) -> tuple[Array, Array]:
        return self.values + self._low, self.values + self._high

    @property
    def is_cut_short(self) -> bool:
        return min(np.take(self._table, [0, -1], axis).min() for axis in range(self._table.ndim)) < _FALLEN

    def chi2(self, t: Array) -> Array:
        r = t - self.values
        beyond = (r - clip(r, self._low, self._high)) / (self._high - self._low)
        edges = (beyond / _SOFT) ** 2 if self._monotone else wall(_ROUNDING**2 - beyond**2)
        return self._interpolated(self._cubics, r) + sum(edges.T)

    def doubt(self, t: Array) -> Array:
        r = t - self.values
        return self._interpolated(self._rival, r) - self._interpolated(self._cubics, r)

    def gradient(self, t: Array) -> Array:
        return gradient_of(self._node, t - self.values) / 2

    def curvature(self, t: Array, jacobian: Array) -> Array:
        steps = _STEP * (self._high - self._low)
        t = np.clip(t, self.walls[0] + 2 * steps, self.walls[1] - 2 * steps)
        columns = [(self.gradient(t + step) - self.gradient(t - step)) / (2 * step.sum()) for step in np.diag(steps)]
        hessian = np.nan_to_num(np.stack(columns, axis=2)) * np.outer(*self.errors)
        eigenvalues, vectors = np.linalg.eigh(hessian)
        roots = np.sqrt(np.abs(eigenvalues))[..., None] * vectors.transpose(0, 2, 1)
        return roots @ (jacobian / self._spread.scales[:, None])

    def information(self, t: Array, jacobian: Array) -> Array:
        """That of the Gaussian with the same covariance."""
        return self._spread(jacobian)

    def residuals(self, t: Array) -> Array:
        """That Gaussian's residuals, stretched to the length that chi2 gives."""
        direction, _, length = self._polar(t)
        return direction * length

    def slopes(self, t: Array, jacobian: Array) -> Array:
        direction, distance, length = (part[..., None] for part in self._polar(t))
        white = self._spread(jacobian)
        across = white - direction * (direction * white).sum(axis=1, keepdims=True)
        along = (self.gradient(t)[..., None] * jacobian).sum(axis=1, keepdims=True)
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.where(length > 1e-6, across * length / distance + direction * along / length, white)

    def draw(self, t: Array, rng: np.random.Generator) -> Array:
        """The table moves by a draw from its own likelihood, made by rejection under each cell's highest value."""
        weights = np.exp(-self._lowest / 2) * self._sides.prod(axis=1)
        drawn = np.zeros((0, t.shape[-1]))
        while drawn.size < t.size:
            cells = rng.choice(len(weights), max(100, t.size), p=weights / weights.sum())
            r = self._corners[cells] + rng.random((len(cells), t.shape[-1])) * self._sides[cells]
            accepted = self.chi2(self.values + r) - self._lowest[cells] < 2 * rng.exponential(size=len(cells))
            drawn = np.vstack([drawn, r[accepted]])
        return t - drawn.ravel()[: t.size].reshape(t.shape)

    @cached_property
    def _node(self) -> Node:
        return self._interpolated(self._cubics, variables(len(self._axes)))[0]

    @cached_property
    def _rival(self) -> Array:
        return self._from_zero(rival_slopes)[0]

    def _interpolated(self, cubics: Array, r: Array) -> Array:
        """At these distances from the values. Beyond the grid it is that of the edge."""
        index, fractions = 0.0, []
        for axis, own_r in zip(self._axes, r.T, strict=True):
            inside = clip(own_r, axis[0], axis[-1])
            own = cell(inside, axis)
            index = index * (len(axis) - 1) + own
            fractions.append((inside - lookup(own, axis[:-1])) * lookup(own, 1 / np.diff(axis)))
        return _cubic(cubics, index, fractions)

    def _from_zero(self, rule: Slopes) -> tuple[Array, Array]:
        """The cubics and their lower bounds, raised so that the least chi2 is zero: it may lie between nodes."""
        cubics, lowest = cubics_of_cells(self._axes, self._table, rule)
        cells, count = np.flatnonzero(lowest < 0), len(self._axes)
        best, offsets = np.full((len(cells), 1, count), 0.5), _grid([np.linspace(-0.5, 0.5, 9)] * count)
        least = 0.0
        for zoom in range(_ZOOMS if len(cells) else 0):
            fractions = np.clip(best + offsets / 4**zoom, 0, 1)
            chi2 = _cubic(cubics, cells[:, None], list(np.moveaxis(fractions, -1, 0)))
            best, least = fractions[np.arange(len(cells)), chi2.argmin(axis=1), None], min(least, chi2.min())
        cubics[(0,) * count] -= least
        return cubics, np.maximum(lowest.ravel() - least, 0)

    def _polar(self, t: Array) -> tuple[Array, Array, Array]:
        white = self._spread(t - self.values)
        distance = np.linalg.norm(white, axis=1, keepdims=True)
        return white / np.where(distance > 0, distance, 1), distance, np.sqrt(np.abs(self.chi2(t)))[:, None]

    def _covariance(self) -> Array:
        """Of the likelihood, by the midpoints of each cell's quarters along each axis."""
        fractions = _grid([(np.arange(4) + 0.5) / 4] * len(self._axes))
        r = (self._corners[:, None] + fractions * self._sides[:, None]).reshape(-1, len(self._axes))
        chi2 = self.chi2(self.values + r)
        weights = np.exp((chi2.min() - chi2) / 2) * np.repeat(self._sides.prod(axis=1), len(fractions))
        finest = np.diag((self._sides.min(axis=0) / 4) ** 2 / 12)
        return np.atleast_2d(np.cov(r.T, aweights=weights, ddof=0)) + finest


def _grid(axes: Sequence[Array]) -> Array:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


def _cubic(cubics: Array, index: Any, fractions: Sequence[Any]) -> Any:
    """Horner's rule along each axis in turn."""
    if not fractions:
        return lookup(index, cubics.ravel())
    coefficients = [_cubic(cubic, index, fractions[1:]) for cubic in cubics[::-1]]
    return reduce(lambda value, coefficient: value * fractions[0] + coefficient, coefficients)


TERM = CurveTerm
