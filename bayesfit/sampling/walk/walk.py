"""The walk: sweeps of slice steps and jumps, seeded and journalled so that a fit repeats and resumes."""

from dataclasses import dataclass, field

import numpy as np

from bayesfit.arrays import Array
from bayesfit.execution.journal import Journal
from bayesfit.model.problem import Problem
from bayesfit.sampling.walk.jumps import Jump
from bayesfit.sampling.walk.steps import Sweep, chi2_within
from bayesfit.sampling.walk.targets import Target


@dataclass
class Walk:
    """Takes the sweeps of `schedule` in turn. The number of `threads` changes no result."""

    problem: Problem
    schedule: list[Sweep]
    jumps: list[Jump]
    rng: np.random.Generator
    journal: Journal = field(default_factory=Journal)
    threads: int = 1
    swept: int = 0

    def chi2(self, points: Array) -> Array:
        return chi2_within(self.problem, points)

    @np.errstate(invalid="ignore", over="ignore")  # chi2 is infinite where it is undefined
    def __call__(self, points: Array, chi2: Array, target: Target, sweeps: int) -> tuple[Array, Array]:
        """Move every walker by `sweeps` sweeps, each of which leaves `target` unchanged."""
        seed, done = int(self.rng.integers(2**63)), 0
        if (stored := self.journal.recall(str(seed))) and stored["points"].shape == points.shape:
            points, chi2, done = stored["points"], stored["chi2"], int(stored["done"])
        for sweep in range(done, sweeps):
            rng, number = np.random.default_rng([seed, sweep]), self.swept + sweep
            for jump in self.jumps:
                if number % jump.every == 0:
                    points, chi2 = jump(self.problem, points, chi2, target, rng)
            points, chi2 = self.schedule[number % len(self.schedule)](points, chi2, target, rng, self.threads)
            self.journal.record(str(seed), {"points": points, "chi2": chi2, "done": np.array(sweep + 1)})
        self.swept += sweeps
        return points, chi2


def resample(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Indices by systematic resampling, in random order."""
    total = np.cumsum(weights)
    return rng.permutation(np.searchsorted(total, (np.arange(count) + rng.random()) * total[-1] / count))


def memory(before: Array, after: Array) -> Array:
    """Rank correlations between where the walkers started and where they ended: (2, coefficients).

    The second row is for the distance from the median, which can stay stuck while the sign flips freely.
    """
    before, after = (_ranks(np.stack([x, np.abs(_ranks(x))], axis=1)) for x in (before, after))
    return (before * after).sum(axis=0) / np.maximum((before**2).sum(axis=0), 1e-300)


def _ranks(values: Array) -> Array:
    return values.argsort(axis=0).argsort(axis=0) - (len(values) - 1) / 2
