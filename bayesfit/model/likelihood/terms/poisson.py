"""Counts n: chi2 = 2 sum(t - n + n ln(n / t)). They need not be whole numbers.

A negative prediction has zero likelihood. With SMEFiT's floor it counts as a tiny positive one instead.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaincinv, ndtr, xlogy

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.graph.nodes import log, maximum, positive, total, wall
from bayesfit.model.likelihood.observation import Observation
from bayesfit.model.likelihood.term import Term

FLOOR = 1e-6  # what SMEFiT counts a prediction that is not positive as
_CLOSE = 1e-4  # within this fraction of n, a residual is taken from its series
_MOST = 1e15  # larger counts are drawn from a Gaussian


class Counts(Term):
    errors_are_nuisances = True
    counts_events = True
    is_pointwise = True

    def __init__(self, observations: Sequence[Observation]) -> None:
        super().__init__(observations)
        if (self.values < 0).any():
            point = int(self.values.argmin())
            raise InputError(f"{self.describe(point)} has {self.values[point]:g} counts. They cannot be negative.")
        for each in observations:
            if each.unmeasured is not None or each.upper_limits is not None:
                raise InputError(f"dataset {each.name!r} is normalised or has upper limits, so it holds no counts.")
        self.has_floor = observations[0].negative_counts == "floor"

    @property
    def description(self) -> str:
        return "Poisson counts, with SMEFiT's floor" if self.has_floor else "Poisson counts"

    @property
    def errors(self) -> tuple[Array, Array]:
        """Garwood's interval."""
        low = np.where(self.values > 0, gammaincinv(self._unit, ndtr(-1)), 0)
        return self.values - low, gammaincinv(self.values + 1, ndtr(1)) - self.values

    @property
    def walls(self) -> tuple[Array, Array]:
        """The floor is a wall only where an event was seen: there it lies far above the least chi2."""
        low, high = super().walls
        return np.where(self.has_floor & (self.values < 1), low, 0.0), high

    @property
    def kinks(self) -> Array:
        return self.has_floor & (self.values == 0)

    def chi2(self, t: Array) -> Array:
        return total(self._deviances(t), np.ones(t.shape[1]))

    def gradient(self, t: Array) -> Array:
        return ((t > 0) | (not self.has_floor)) * (1 - self.values / _floored(t))

    def curvature(self, t: Array, jacobian: Array) -> Array:
        return jacobian * ((t > 0) * np.sqrt(self.values) / _floored(t))[..., None]

    def information(self, t: Array, jacobian: Array) -> Array:
        return jacobian * ((t > 0) / np.sqrt(_floored(t)))[..., None]

    def residuals(self, t: Array) -> Array:
        return (self._expected(t) - self.values) * self._weights(t)

    def slopes(self, t: Array, jacobian: Array) -> Array:
        return jacobian * np.where(t > 0, 1 / (_floored(t) * self._weights(t)), 0)[..., None]

    def can_draw(self, t: Array) -> Array:
        return np.isfinite(t) & (self.has_floor | (t >= 0))

    def draw(self, t: Array, rng: np.random.Generator) -> Array:
        mean = _floored(t)
        return np.where(mean < _MOST, rng.poisson(np.minimum(mean, _MOST)), rng.normal(mean, np.sqrt(mean)))

    @property
    def _unit(self) -> Array:
        return np.where(self.values > 0, self.values, 1)

    def _expected(self, t: Array) -> Array:
        return _floored(t) if self.has_floor else t

    def _deviances(self, t: Array) -> Array:
        expected, empty = self._expected(t), 1.0 * (self.values == 0)
        ratio = expected / self._unit * (1 - empty) + empty  # 1 in an empty bin, which has no logarithm
        deviances = 2 * (expected - self.values - self.values * log(ratio))
        return deviances if self.has_floor else deviances + empty * wall(t)

    def _weights(self, t: Array) -> Array:
        """The root of each deviance over |t - n|, which is 0 / 0 where they agree."""
        difference = self._expected(t) - self.values
        close = np.abs(difference) <= _CLOSE * self.values
        series = (1 - difference / (3 * self._unit)) / np.sqrt(self._unit)
        return np.where(close, series, np.sqrt(np.abs(self._deviances(t))) / np.where(close, 1, np.abs(difference)))


def deviance(t: Array | float, counts: Array | float) -> Array:
    """One bin's chi2, for numbers and a positive prediction."""
    return 2 * (t - counts + xlogy(counts, counts / t))


def _floored(t: Array) -> Array:
    return maximum(t, 0.0) + FLOOR * (1 - positive(t))


TERM = Counts
