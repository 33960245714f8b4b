"""Errors +p and -m: chi2 = z R^-1 z, where z = r / s(r), r is the prediction minus the data and R their correlation.

The width s follows the Particle Data Group's rule, or Barlow's linear variance (arXiv:physics/0406120).
"""

from collections.abc import Sequence

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.graph.nodes import clip, sqrt
from bayesfit.model.likelihood.covariance import joint_whitening
from bayesfit.model.likelihood.observation import Observation
from bayesfit.model.likelihood.term import Term

_STEPS = 100  # of the chain that draws pseudo-data
_MEMORY = 0.8  # the correlation of each of its proposals with the last point


def is_asymmetric(observation: Observation) -> bool:
    if all(part.up is None for part in observation.uncertainties):
        return False
    down, up = _sizes(observation)
    return not np.allclose(down, up, rtol=1e-12, atol=0)


class Asymmetric(Term):
    """Up and down, the parts of the errors add in quadrature. R is that of their symmetric covariance."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        super().__init__(observations)
        self.minus, self.plus = np.hstack([_sizes(each) for each in observations])
        self._symmetric = joint_whitening(observations, self.describe)
        rules = {each.asymmetric: each.name for each in observations if is_asymmetric(each)}
        if len(rules) > 1:
            names = " and ".join(map(repr, rules.values()))
            raise InputError(f"systematics correlate the datasets {names}, so they need the same `asymmetric` rule.")
        [self.rule] = rules
        if not (sized := (self.minus > 0) & (self.plus > 0)).all():
            raise InputError(
                f"{self.describe(int(sized.argmin()))} has no error on one side. "
                'Give it one, or set asymmetric = "mean".'
            )

    @property
    def description(self) -> str:
        return f"asymmetric errors ({self.rule})"

    @property
    def errors(self) -> tuple[Array, Array]:
        return self.minus, self.plus

    @property
    def degrees_of_freedom(self) -> int:
        return len(self.values) - sum(each.unmeasured is not None for each in self.observations)

    @property
    def is_pointwise(self) -> bool:
        return not self._symmetric.blocks

    @property
    def walls(self) -> tuple[Array, Array]:
        """A linear variance reaches zero on the side of the smaller error."""
        low, high = super().walls
        if self.rule != "linear-variance":
            return low, high
        with np.errstate(divide="ignore"):
            zero = self.values - self.plus * self.minus / (self.plus - self.minus)
        return np.where(self.plus > self.minus, zero, low), np.where(self.plus < self.minus, zero, high)

    def residuals(self, t: Array) -> Array:
        r = t - self.values
        return self._symmetric(r / self._width(r) * self._symmetric.scales)

    def slopes(self, t: Array, jacobian: Array) -> Array:
        return self._symmetric(jacobian * (self._stretch(t - self.values) * self._symmetric.scales)[..., None])

    def gradient(self, t: Array) -> Array:
        by_z = self._symmetric.transposed(self.residuals(t)) * self._symmetric.scales
        return by_z * self._stretch(t - self.values)

    def information(self, t: Array, jacobian: Array) -> Array:
        return self.slopes(self.values[None], jacobian)

    def draw(self, t: Array, rng: np.random.Generator) -> Array:
        """r has the density exp(-chi2 / 2). So z is Gaussian but for a factor dr/dz, which a short chain brings in."""

        def gaussian() -> Array:
            return self._symmetric.noise(t.shape, rng) / self._symmetric.scales

        def log_weight(z: Array) -> Array:
            return -np.log(self._stretch(self._difference(z))).sum(axis=-1, keepdims=True)

        z = gaussian()
        current = log_weight(z)
        for _ in range(_STEPS):
            proposal = _MEMORY * z + np.sqrt(1 - _MEMORY**2) * gaussian()
            proposed = log_weight(proposal)
            taken = proposed - current > -rng.exponential(size=current.shape)
            z, current = np.where(taken, proposal, z), np.where(taken, proposed, current)
        return t - self._difference(z)

    def _width(self, r: Array) -> Array:
        p, m = self.plus, self.minus
        if self.rule == "linear-variance":
            return sqrt(p * m + (p - m) * r)
        return (2 * p * m + (p - m) * clip(r, -m, p)) / (p + m)

    def _stretch(self, r: Array) -> Array:
        """dz/dr."""
        p, m, width = self.plus, self.minus, self._width(r)
        if self.rule == "linear-variance":
            growth = (p - m) / (2 * width)
        else:
            growth = np.where((-m < r) & (r < p), (p - m) / (p + m), 0)
        return (width - r * growth) / width**2

    def _difference(self, z: Array) -> Array:
        """The r that has this z."""
        p, m = self.plus, self.minus
        if self.rule == "linear-variance":
            half = z * (p - m) / 2
            return z * (half + np.sqrt(p * m + half**2))
        return z * 2 * p * m / (p + m - (p - m) * np.clip(z, -1, 1))


def _sizes(observation: Observation) -> Array:
    """The total error below and above each value: (2, points)."""
    variances = np.zeros((2, len(observation.values)))
    for part in observation.uncertainties:
        if part.down is None or part.up is None or observation.asymmetric == "mean":
            variances += part.variances
        else:
            variances += [part.down**2, part.up**2]
    return np.sqrt(np.abs(variances))
