"""The distributions that the walk samples."""

from dataclasses import dataclass

import numpy as np

from bayesfit.arrays import Array
from bayesfit.compiled.evaluator import evaluator_of
from bayesfit.inference.mixture import Mixture
from bayesfit.model.prior import Prior
from bayesfit.model.problem import Problem

# Nested sampling cannot climb a plateau, so zero likelihood is a slope far below all real values of ln L.
OUTSIDE = -1e100  # just outside the prior's limits; it falls further with distance
UNDEFINED = -1e99  # the most where chi2 is undefined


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


@dataclass(frozen=True)
class Constrained:
    """The reference, where the likelihood is above a threshold.

    Nested sampling takes the reference as its prior, and L x prior / reference as its likelihood. Their
    product, and so the posterior and the evidence, are unchanged, but there is far less to compress.
    """

    prior: Prior
    reference: Mixture
    threshold: float = -np.inf

    def log_posterior(self, points: Array, chi2: Array) -> Array:
        """ln of L x prior, within the limits."""
        return self.prior.log_normalisation.sum() - 0.5 * (chi2 + self.prior.chi2(points))

    def log_likelihood(self, points: Array, chi2: Array) -> Array:
        return self._log_ratio(points, chi2, self.reference.log_density(points))

    def log_density(self, points: Array, chi2: Array) -> Array:
        density = self.reference.log_density(points)
        return np.where(self._log_ratio(points, chi2, density) > self.threshold, density, -np.inf)

    @property
    def box(self) -> tuple[Array, Array]:
        margin = max(self.threshold / OUTSIDE - 1, 0) * self.reference.spread
        return self.prior.box[0] - margin, self.prior.box[1] + margin

    @property
    def feels_chi2(self) -> bool:
        """At first it does not: only the limits, and where chi2 is defined, constrain the points."""
        return self.threshold > UNDEFINED

    def slack(self, points: Array, chi2: Array, components: Array) -> Array:
        """How far chi2 could rise, if each point's component were the whole reference."""
        own = self.reference.log_parts(points)[components, np.arange(len(points))]
        return 2 * (self.log_posterior(points, chi2) - own - self.threshold)

    def _log_ratio(self, points: Array, chi2: Array, log_reference: Array) -> Array:
        low, high = self.prior.box
        excess = (np.maximum(low - points, points - high) / self.reference.spread).max(axis=-1)
        ratio = self.log_posterior(points, chi2) - log_reference
        ratio = np.where(ratio > UNDEFINED, ratio, UNDEFINED * (1 + 1e3 * log_reference % 1))
        return np.where(excess > 0, OUTSIDE * (1 + excess), ratio)


Target = Tempered | Constrained


def chi2_within(problem: Problem, points: Array) -> Array:
    """No target looks at chi2 beyond the prior's limits, where it need not be defined."""
    return evaluator_of(problem).chi2(np.clip(points, *problem.prior.box))
