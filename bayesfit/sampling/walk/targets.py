"""The distributions that the walk samples."""

from dataclasses import dataclass

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.prior import Prior
from bayesfit.sampling.walk.gaussian import Gaussian
from bayesfit.sampling.walk.kernel import Slices

OUTSIDE = -1e100  # ln L just outside the prior's limits; it falls further with distance


@dataclass(frozen=True)
class Tempered:
    """The prior times the likelihood to the power `beta`. At 1 this is the posterior."""

    prior: Prior
    beta: float = 1.0

    @property
    def box(self) -> tuple[Array, Array]:
        return self.prior.box

    def log_density(self, points: Array, chi2: Array) -> Array:
        inside = ((points >= self.box[0]) & (points <= self.box[1])).all(axis=1)
        return np.where(inside, -0.5 * (self.beta * chi2 + self.prior.chi2(points)), -np.inf)

    def slack(self, points: Array, chi2: Array) -> Array:
        return np.zeros(len(points))

    def slices(self, directions: Array) -> Slices:
        slope, curvature = _along(np.diag(1 / self.prior.sigma), self.prior.mean, directions)
        return Slices(False, float(self.beta), *self.box, slope[None], curvature[None])


@dataclass(frozen=True)
class Constrained:
    """A reference Gaussian, where the likelihood is above a threshold.

    Nested sampling takes the reference as its prior, and L x prior / reference as its likelihood. Their
    product, and so the posterior and the evidence, are unchanged, but there is far less to compress.
    """

    prior: Prior
    reference: Gaussian
    threshold: float = -np.inf

    def log_likelihood(self, points: Array, chi2: Array) -> Array:
        low, high = self.prior.box
        excess = (np.maximum(low - points, points - high) / self._scale).max(axis=-1)
        constant = self.prior.log_normalisation.sum() + self.reference.log_volume
        inside = constant - 0.5 * (chi2 + self.prior.chi2(points) - self.reference.chi2(points))
        # A slope in place of zero likelihood: nested sampling cannot climb a plateau.
        return np.where(excess > 0, OUTSIDE * (1 + excess), inside)

    @property
    def box(self) -> tuple[Array, Array]:
        margin = max(self.threshold / OUTSIDE - 1, 0) * self._scale
        return self.prior.box[0] - margin, self.prior.box[1] + margin

    def log_density(self, points: Array, chi2: Array) -> Array:
        above = self.log_likelihood(points, chi2) > self.threshold
        return np.where(above, -0.5 * self.reference.chi2(points), -np.inf)

    def slack(self, points: Array, chi2: Array) -> Array:
        if self.threshold <= OUTSIDE:  # only the box constrains
            return np.full(len(points), np.inf)
        return 2 * (self.log_likelihood(points, chi2) - self.threshold)

    def slices(self, directions: Array) -> Slices:
        prior = Tempered(self.prior).slices(directions)
        slope, curvature = _along(self.reference.inverse, self.reference.centre, directions)
        slopes, curvatures = [prior.slope[0] - slope, slope], [prior.curvature[0] - curvature, curvature]
        return Slices(True, 1.0, *self.box, np.array(slopes), np.array(curvatures))

    @property
    def _scale(self) -> Array:
        return np.linalg.norm(self.reference.factor, axis=1)


Target = Tempered | Constrained


def _along(matrix: Array, centre: Array, directions: Array) -> tuple[Array, Array]:
    """The slope, as weights of (1, x), and the curvature of |matrix (x - centre)|^2 along each direction."""
    moved = directions @ matrix.T
    slope = 2 * moved @ matrix
    return np.column_stack([-slope @ centre, slope]), (moved**2).sum(axis=1)
