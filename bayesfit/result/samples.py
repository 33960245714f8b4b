"""A joint distribution that is known through equally weighted samples."""

from collections.abc import Collection, Sequence

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.model.problem import Problem
from bayesfit.result.distribution import Distribution
from bayesfit.result.marginal import Marginal, SampleMarginal
from bayesfit.result.regions import sampled_contours

_BAND_SAMPLES = 8000  # the ends of a 95% band are then good to 0.03 sigma


class Samples(Distribution):
    """`samples` has a column for each name. The spread of those in `unbounded` means nothing."""

    def __init__(
        self, problem: Problem, method: str, arrays: Arrays, samples: Array, unbounded: Collection[str] = ()
    ) -> None:
        super().__init__(problem, method, arrays)
        self.samples, self.unbounded = samples, unbounded

    def _marginals(self) -> dict[str, Marginal]:
        columns = zip(self.columns, self.samples.T, strict=True)
        return {name: SampleMarginal(column) for name, column in columns if name not in self.unbounded}

    @property
    def points(self) -> Array:
        return self.samples[:, : len(self.problem.free)]

    def covariance(self) -> Array:
        known = np.array([np.nan if name in self.unbounded else 1.0 for name in self.columns])
        offsets = self.samples - self.samples[0]  # so that a constant has a variance of exactly zero
        return np.cov(offsets, rowvar=False) * np.outer(known, known)

    def quantiles(self, combinations: Array, probabilities: Array) -> Array:
        return np.quantile(combinations @ self.points.T, probabilities, axis=1).T

    def prediction_quantiles(self, probabilities: Array) -> Array:
        return self.problem.predictions.quantiles(self.problem.variables(self.points[:_BAND_SAMPLES]), probabilities)

    def contours(self, x: str, y: str, levels: Sequence[float]) -> list[list[Array]]:
        return sampled_contours(self.problem.parameters, self.samples, x, y, levels)
