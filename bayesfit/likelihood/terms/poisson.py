"""Counts n: chi2 = 2 sum(t - n + n ln(n / t)). They need not be whole numbers."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaincinv, ndtr

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.graph.nodes import log, maximum, positive, total
from bayesfit.likelihood.observation import Observation
from bayesfit.likelihood.term import Term

_FLOOR = 1e-6  # what a prediction that is not positive counts as, following SMEFiT
_CLOSE = 1e-4  # within this fraction of n, a residual is taken from its series
_MOST = 1e15  # larger counts are drawn from a Gaussian


class Counts(Term):
    description = "Poisson counts"
    errors_are_nuisances = True
    counts_events = True

    def __init__(self, observations: Sequence[Observation]) -> None:
        super().__init__(observations)
        if (self.values < 0).any():
            point = int(self.values.argmin())
            raise InputError(f"{self.describe(point)} has {self.values[point]:g} counts. They cannot be negative.")
        for each in observations:
            if each.unmeasured is not None or each.upper_limits is not None:
                raise InputError(f"dataset {each.name!r} is normalised or has upper limits, so it holds no counts.")
        self._unit = np.where(self.values > 0, self.values, 1)

    @property
    def errors(self) -> tuple[Array, Array]:
        """Garwood's interval."""
        low = np.where(self.values > 0, gammaincinv(self._unit, ndtr(-1)), 0)
        return self.values - low, gammaincinv(self.values + 1, ndtr(1)) - self.values

    def chi2(self, t: Array) -> Array:
        return total(self._deviances(t), np.ones(len(self.values)))

    def gradient(self, t: Array) -> Array:
        return (t > 0) * (1 - self.values / _expected(t))

    def curvature(self, t: Array, jacobian: Array) -> Array:
        return jacobian * ((t > 0) * np.sqrt(self.values) / _expected(t))[..., None]

    def information(self, t: Array, jacobian: Array) -> Array:
        return jacobian * ((t > 0) / np.sqrt(_expected(t)))[..., None]

    def residuals(self, t: Array) -> Array:
        return (_expected(t) - self.values) * self._weights(t)

    def slopes(self, t: Array, jacobian: Array) -> Array:
        return jacobian * ((t > 0) / (_expected(t) * self._weights(t)))[..., None]

    def draw(self, t: Array, rng: np.random.Generator) -> Array:
        mean = _expected(t)
        return np.where(mean < _MOST, rng.poisson(np.minimum(mean, _MOST)), rng.normal(mean, np.sqrt(mean)))

    def _deviances(self, t: Array) -> Array:
        ratio = _expected(t) / self._unit
        return 2 * (self._unit * ratio - self.values - self.values * log(ratio))

    def _weights(self, t: Array) -> Array:
        """The root of each deviance over |t - n|, which is 0 / 0 where they agree."""
        difference = _expected(t) - self.values
        close = np.abs(difference) < _CLOSE * self.values
        series = (1 - difference / (3 * self._unit)) / np.sqrt(self._unit)
        return np.where(close, series, np.sqrt(np.abs(self._deviances(t))) / np.where(close, 1, np.abs(difference)))


def _expected(t: Array) -> Array:
    return maximum(t, 0.0) + _FLOOR * (1 - positive(t))


TERM = Counts
