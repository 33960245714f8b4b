"""A tabulated delta chi2 in one or two quantities.

The array `chi2` is on the grid of the arrays `axis0` and `axis1`, which are measured from the values: the table's
lowest node. Beyond the grid nothing is known, so chi2 rises like a wall there, and a posterior near it is marked.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.graph.nodes import cell, clip, lookup
from bayesfit.likelihood.observation import Observation
from bayesfit.likelihood.patches import cubic_patches
from bayesfit.likelihood.term import Term
from bayesfit.likelihood.whitening import Whitening

_WALL = 1e-4  # of the range: beyond the grid, chi2 rises by one over this distance
_EXCLUDED = 200.0  # what an infinite entry lies above the highest finite one
_STEP = 1e-6  # of the range: for differences of the gradient


def tabulated(axes: Sequence[Array], chi2: Array) -> tuple[Array, Arrays]:
    """An observation's values and arrays, for this table."""
    chi2 = np.minimum(chi2, chi2[np.isfinite(chi2)].max() + _EXCLUDED) - chi2.min()
    lowest = np.unravel_index(chi2.argmin(), chi2.shape)
    values = np.array([axis[index] for axis, index in zip(axes, lowest, strict=True)])
    return values, {"chi2": chi2} | {f"axis{k}": axis - values[k] for k, axis in enumerate(axes)}


class Curve(Term):
    description = "a tabulated delta chi2"
    errors_are_nuisances = True

    def __init__(self, observations: Sequence[Observation]) -> None:
        super().__init__(observations)
        [observation] = observations
        table = observation.arrays["chi2"]
        self._axes = [observation.arrays[f"axis{k}"] for k in range(table.ndim)]
        self._low, self._high = np.array([axis[[0, -1]] for axis in self._axes]).T
        self._patches, lowest = cubic_patches(self._axes, table)
        # Of each cell: its lower corner, its sides, and the least chi2 in it.
        self._corners, self._sides = _grid([a[:-1] for a in self._axes]), _grid([np.diff(a) for a in self._axes])
        self._lowest = lowest.ravel()
        self._spread = Whitening.of(self._covariance(), self.describe)

    @staticmethod
    def widened(arrays: Arrays, factor: float) -> Arrays:
        return {key: array if key == "chi2" else factor * array for key, array in arrays.items()}

    @property
    def errors(self) -> tuple[Array, Array]:
        """The likelihood's standard deviations."""
        return self._spread.scales, self._spread.scales

    def chi2(self, t: Array) -> Array:
        index, fractions, wall = 0.0, [], 0.0
        for axis, r in zip(self._axes, (t - self.values).T, strict=True):
            inside = clip(r, axis[0], axis[-1])
            own = cell(inside, axis)
            index = index * (len(axis) - 1) + own
            fractions.append((inside - lookup(own, axis[:-1])) * lookup(own, 1 / np.diff(axis)))
            wall = wall + ((r - inside) / (_WALL * np.ptp(axis))) ** 2
        return _cubic(self._patches, index, fractions) + wall

    def curvature(self, t: Array, jacobian: Array) -> Array:
        steps = np.diag(_STEP * (self._high - self._low))
        columns = [(self.gradient(t + step) - self.gradient(t - step)) / (2 * step.sum()) for step in steps]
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

    def near_edge(self, t: Array) -> Array:
        """As a fraction of the range."""
        r = t - self.values
        return np.minimum(r - self._low, self._high - r) / (self._high - self._low)

    def draw(self, t: Array, rng: np.random.Generator) -> Array:
        """The table moves by a draw from its own likelihood, made by rejection under each cell's highest value."""
        weights = np.exp(-self._lowest / 2) * self._sides.prod(axis=1)
        while True:
            cells = rng.choice(len(weights), 100, p=weights / weights.sum())
            r = self._corners[cells] + rng.random((len(cells), len(t))) * self._sides[cells]
            accepted = self.chi2(self.values + r) - self._lowest[cells] < 2 * rng.exponential(size=len(cells))
            if accepted.any():
                return t - r[accepted.argmax()]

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


def _cubic(patches: Array, index: Any, fractions: Sequence[Any]) -> Any:
    """Horner's rule along each axis in turn."""
    if not fractions:
        return lookup(index, patches.ravel())
    coefficients = [_cubic(patch, index, fractions[1:]) for patch in patches[::-1]]
    return reduce(lambda value, coefficient: value * fractions[0] + coefficient, coefficients)


TERM = Curve
