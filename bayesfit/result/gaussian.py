"""The distributions of linear and iterative fits: a Gaussian, whole or cut by the priors' limits."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from bayesfit.arrays import Array, Arrays
from bayesfit.errors import NoMeaning
from bayesfit.model.problem import Problem
from bayesfit.result.distribution import Distribution
from bayesfit.result.marginal import GaussianMarginal, Marginal, SampleMarginal
from bayesfit.result.regions import ellipses, sampled_contours
from bayesfit.result.samples import Samples


class WholeGaussian(Distribution):
    """The free parameters are `best_fit + factor @ z`, for unit normal z, plus any step along `flat_directions`.

    With a flat direction there are no `samples`.
    """

    def __init__(self, problem: Problem, method: str, arrays: Arrays, samples: Array | None, seed: int) -> None:
        super().__init__(problem, method, arrays)
        self.samples, self.seed = samples, seed
        self.centre, self.factor = arrays["best_fit"][: len(problem.free)], arrays["factor"]

    def _marginals(self) -> dict[str, Marginal]:
        found: dict[str, Marginal] = {}
        for index, name in enumerate(self.columns):
            mean, sigma = self.arrays["best_fit"][index], self.arrays["sigma"][index]
            if np.isfinite(sigma):
                found[name] = self._sampled(name) if self.arrays["sampled"][index] else GaussianMarginal(mean, sigma)
        return found

    def _sampled(self, name: str) -> Marginal:
        """A non-linear function of Gaussian parameters has no closed form."""
        if self.samples is not None:
            return SampleMarginal(self.samples[:, self.columns.index(name)])
        shape = self.problem.settings.samples, self.factor.shape[1]
        points = self.centre + np.random.default_rng(self.seed).standard_normal(shape) @ self.factor.T
        values = self.problem.parameters.values(points, [name])
        return SampleMarginal(values[np.isfinite(values)])

    @property
    def points(self) -> Array:
        if self.samples is None:
            raise NoMeaning(f"this {self.method_name} fit has no joint distribution, and so no samples.")
        return self.samples[:, : len(self.centre)]

    def covariance(self) -> Array:
        return self.arrays["covariance"]

    def quantiles(self, combinations: Array, probabilities: Array) -> Array:
        along_flat = (np.abs(combinations @ self.arrays["flat_directions"].T) > 1e-7).any(axis=1)
        sigma = np.where(along_flat, np.inf, np.linalg.norm(combinations @ self.factor, axis=1))
        return (combinations @ self.centre)[:, None] + np.outer(sigma, ndtri(probabilities))

    def prediction_quantiles(self, probabilities: Array) -> Array:
        [slopes] = self.problem.prediction_jacobian(self.centre)
        sigma = np.linalg.norm(slopes @ self.factor, axis=1)
        return self.problem.predict(self.centre) + np.outer(ndtri(probabilities), sigma)

    def contours(self, x: str, y: str, levels: Sequence[float]) -> list[list[Array]]:
        parameters = self.problem.parameters
        curved = [name for name in (x, y) if name in parameters.nonlinear]
        if curved and self.samples is not None:
            return sampled_contours(parameters, self.samples, x, y, levels, within_limits=False)
        flat = [name for name in (x, y) if name in self.columns and name not in self.marginals]
        if flat:
            raise NoMeaning(f"{flat[0]} has a part in a flat direction, so no contour closes around it.")
        if curved:
            raise NoMeaning(f"{curved[0]} is not linear in the parameters, and the fit has no samples to follow it.")
        [centre] = parameters.values(self.centre[None], [x, y])
        [slopes] = parameters.gradients(self.centre[None], [x, y])
        return ellipses(centre, slopes @ self.factor, levels)


class TruncatedGaussian(Samples):
    """Samples of a Gaussian that the priors' limits cut. The names that are `exact` do not feel the cut."""

    def _marginals(self) -> dict[str, Marginal]:
        found = super()._marginals()
        for index in np.flatnonzero(self.arrays["exact"]):
            found[self.columns[index]] = GaussianMarginal(self.arrays["best_fit"][index], self.arrays["sigma"][index])
        return found
