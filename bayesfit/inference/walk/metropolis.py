"""Metropolis jumps between separate solutions, which a straight line may never join."""

from dataclasses import dataclass

import numpy as np

from bayesfit.arrays import Array
from bayesfit.inference.mixture import Mixture
from bayesfit.inference.walk.targets import Target, chi2_within
from bayesfit.model.problem import Problem


@dataclass(frozen=True)
class Jump:
    """Offers each walker the matching place in another component of `mixture`, once in `every` passes.

    The offer all but leaves the mixture unchanged, so it is taken by the ratio of the target to the mixture.
    """

    mixture: Mixture
    every: int = 2

    def __call__(
        self, problem: Problem, points: Array, chi2: Array, target: Target, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        mixture, count = self.mixture, len(points)
        origin = mixture.assign(points, rng)
        goal = self._other_than(origin, rng)
        trial = mixture.place(mixture.standardise(points, origin), goal)
        log_odds = np.log1p(-mixture.weights[origin]) - np.log1p(-mixture.weights[goal])
        trial_chi2 = chi2_within(problem, trial)
        log_odds += target.log_density(trial, trial_chi2) - mixture.log_density(trial)
        log_odds -= target.log_density(points, chi2) - mixture.log_density(points)
        # Some walkers get no offer, or between two equal solutions all would only swap to and fro.
        taken = (log_odds > -rng.standard_exponential(count)) & (rng.random(count) > 1 / len(mixture))
        return np.where(taken[:, None], trial, points), np.where(taken, trial_chi2, chi2)

    def _other_than(self, origin: Array, rng: np.random.Generator) -> Array:
        """Components drawn by their weights, which the odds then allow for."""
        weights = self.mixture.weights
        after_origin = np.cumsum(weights)[origin] + rng.random(len(origin)) * (1 - weights[origin])
        return self.mixture.choose(after_origin % 1)
