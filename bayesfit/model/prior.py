"""Independent priors: flat, Gaussian, or Gaussian within limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from bayesfit.arrays import Array
from bayesfit.config.schema import Coefficient

_REACH = 1e4  # in sigmas: where a Gaussian with no limit is taken to end


@dataclass(frozen=True, eq=False)
class Prior:
    """One entry for each free parameter. A flat prior has an infinite `sigma`; a missing limit is infinite."""

    low: Array
    high: Array
    mean: Array
    sigma: Array

    @classmethod
    def of(cls, coefficients: Sequence[Coefficient]) -> "Prior":
        def column(key: str, default: float) -> Array:
            return np.array([default if (value := getattr(c, key)) is None else value for c in coefficients], float)

        return cls(column("min", -np.inf), column("max", np.inf), column("mean", 0.0), column("sigma", np.inf))

    @property
    def gaussian(self) -> Array:
        return np.isfinite(self.sigma)

    @cached_property
    def box(self) -> tuple[Array, Array]:
        """Finite limits that hold all of the prior."""
        centre, reach = np.clip(self.mean, self.low, self.high), _REACH * self.sigma
        return np.maximum(self.low, centre - reach), np.minimum(self.high, centre + reach)

    @cached_property
    def width(self) -> Array:
        """The width of the central 95% interval."""
        low, high = self.quantile(np.array([[0.025], [0.975]]))
        return high - low

    def chi2(self, points: Array) -> Array:
        """-2 ln of the density within the limits, less `log_normalisation`."""
        return (((points - self.mean) / self.sigma) ** 2).sum(axis=-1)

    @cached_property
    def log_normalisation(self) -> Array:
        """ln of each parameter's density where its chi2 is zero."""
        result = -np.log(self.high - self.low)
        _, below, above = self._tails
        log_mass = above + np.log1p(-np.exp(below - above))
        result[self.gaussian] = -log_mass - np.log(np.sqrt(2 * np.pi) * self.sigma[self.gaussian])
        return result

    def quantile(self, probabilities: Array) -> Array:
        """Map the unit cube to the prior."""
        u = np.broadcast_to(probabilities, (*probabilities.shape[:-1], len(self.low)))
        low, high = self.box
        points = low + u * (high - low)
        sign, below, above = self._tails
        v = np.where(sign > 0, u[..., self.gaussian], 1 - u[..., self.gaussian])
        with np.errstate(divide="ignore"):
            z = sign * ndtri_exp(np.logaddexp(below + np.log1p(-v), above + np.log(v)))
        points[..., self.gaussian] = self.mean[self.gaussian] + self.sigma[self.gaussian] * z
        return np.clip(points, low, high)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.quantile(rng.random((count, len(self.low))))

    @cached_property
    def _tails(self) -> tuple[Array, Array, Array]:
        """ln of the normal CDF at each Gaussian's limits, mirrored into the lower tail where it is precise."""
        low, high = (((limit - self.mean) / self.sigma)[self.gaussian] for limit in self.box)
        sign = np.where(low > 0, -1.0, 1.0)
        return (
            sign,
            log_ndtr(np.minimum(sign * low, sign * high)),
            log_ndtr(np.maximum(sign * low, sign * high)),
        )
