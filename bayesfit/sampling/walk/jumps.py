"""Metropolis jumps between separate solutions, which a straight line may never join."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.problem import Problem
from bayesfit.numerics.minimise import curvature
from bayesfit.sampling.walk.gaussian import Gaussian
from bayesfit.sampling.walk.targets import Target

_NEGLIGIBLE = 12.0  # in ln of the mass


@dataclass(frozen=True)
class Jumps:
    """Local minima, each with its Gaussian approximation, and the shares of the posterior that these give."""

    solutions: Sequence[Gaussian] = ()
    shares: Sequence[float] = ()

    @classmethod
    def between(cls, problem: Problem, minima: Array) -> "Jumps":
        """Keep the distinct minima that hold the most mass."""
        minima = np.unique(minima, axis=0)
        shapes = [_laplace(problem, minimum) for minimum in minima]
        values = problem.chi2(minima) + problem.prior.chi2(minima)
        log_mass = np.array([shape.log_volume for shape in shapes]) - values / 2
        distinct: list[int] = []
        for index in np.argsort(values):
            if all(shapes[other].chi2(minima[index]) > 4 for other in distinct):
                distinct.append(index)
        log_mass -= log_mass[distinct].max()
        kept = sorted((i for i in distinct if log_mass[i] > -_NEGLIGIBLE), key=lambda i: -log_mass[i])
        kept = kept[: np.clip(10_000 // minima.shape[1] ** 2, 8, 48)]  # each costs every jump a matrix product
        masses = np.exp(log_mass[kept])
        return cls([shapes[index] for index in kept], list(masses / masses.sum()))

    def nearest(self, points: Array) -> Array:
        standard = self._standardise(points)
        return np.einsum("snd,snd->sn", standard, standard).argmin(axis=0)

    def unvisited(self, points: Array) -> float:
        """The share of the solutions that none of these posterior samples is nearest to."""
        visited = {int(n) for block in np.array_split(points, len(points) // 1000 + 1) for n in self.nearest(block)}
        return sum(share for index, share in enumerate(self.shares) if index not in visited)

    def _standardise(self, points: Array) -> Array:
        """(solutions, points, d)."""
        centres, inverses = self._stacked
        return (points - centres) @ inverses

    @cached_property
    def _stacked(self) -> tuple[Array, Array]:
        return np.array([[s.centre] for s in self.solutions]), np.array([s.inverse.T for s in self.solutions])

    def __call__(
        self,
        points: Array,
        chi2: Array,
        target: Target,
        rng: np.random.Generator,
        evaluate: Callable[[Array], Array],
    ) -> tuple[Array, Array]:
        """Offer each walker the matching place in another solution: an affine map, which is its own way back."""
        if (count := len(self.solutions)) < 2:
            return points, chi2
        origin = self.nearest(points)
        goal = (origin + rng.integers(1, count, len(points))) % count
        standard, trial = self._standardise(points)[origin, np.arange(len(points))], np.empty_like(points)
        for index, solution in enumerate(self.solutions):
            trial[goal == index] = solution.place(standard[goal == index])
        trial_chi2, volume = evaluate(trial), np.array([solution.log_volume for solution in self.solutions])
        needed = target.log_density(points, chi2) + volume[origin] - rng.standard_exponential(len(points))
        taken = (target.log_density(trial, trial_chi2) + volume[goal] > needed) & (self.nearest(trial) == goal)
        return np.where(taken[:, None], trial, points), np.where(taken, trial_chi2, chi2)


def _laplace(problem: Problem, minimum: Array) -> Gaussian:
    gradient, _, hessian = curvature(problem, minimum)
    # The prior bounds a flat direction, and against a limit the slope sets the width.
    hessian = np.nan_to_num(hessian + np.diag(12 / problem.prior.width**2 + gradient**2))
    scale = np.sqrt(np.abs(hessian.diagonal()) + problem.prior.width**-2)
    values, vectors = np.linalg.eigh(hessian / np.outer(scale, scale))
    return Gaussian.spanned_by(minimum, vectors.T / np.sqrt(np.abs(values) + 1e-15)[:, None] / scale)
