"""The walk: sweeps of slice steps and jumps, seeded and journalled so that a fit repeats and resumes."""

import math
from dataclasses import dataclass, field

import numpy as np

from bayesfit.arrays import Array
from bayesfit.execution.journal import Journal
from bayesfit.inference.mixture import Mixture
from bayesfit.inference.walk.metropolis import Jump
from bayesfit.inference.walk.steps import Pass
from bayesfit.inference.walk.targets import Target, chi2_within
from bayesfit.model.problem import Problem

CHEAP = 32  # parameters, up to which passes and jumps cost so little that there is no need to spare them


@dataclass
class Walk:
    """Takes the passes of `schedule` in turn. The number of `threads` changes no result."""

    problem: Problem
    schedule: list[Pass]
    jumps: list[Jump]
    rng: np.random.Generator
    journal: Journal = field(default_factory=Journal)
    threads: int = 1
    passed: int = 0

    def chi2(self, points: Array) -> Array:
        return chi2_within(self.problem, points)

    def __call__(self, points: Array, chi2: Array, target: Target, sweeps: float) -> tuple[Array, Array]:
        """Move every walker by `sweeps` sweeps, of two passes each."""
        return self.passes(points, chi2, target, round(2 * sweeps))

    @np.errstate(invalid="ignore", over="ignore")  # chi2 is infinite where it is undefined
    def passes(self, points: Array, chi2: Array, target: Target, count: int) -> tuple[Array, Array]:
        """Each pass, and each jump before it, leaves `target` unchanged."""
        seed, done = int(self.rng.integers(2**63)), 0
        if (stored := self.journal.recall(str(seed))) and stored["points"].shape == points.shape:
            points, chi2, done = stored["points"], stored["chi2"], int(stored["done"])
        count = math.ceil(count / self.schedule[0].sets)
        for step in range(done, count):
            rng, number = np.random.default_rng([seed, step]), self.passed + step
            for turn, jump in enumerate(self.jumps):
                if (number + turn) % jump.every == 0:
                    points, chi2 = jump(self.problem, points, chi2, target, rng)
            points, chi2 = self.schedule[number % len(self.schedule)](points, chi2, target, rng, self.threads)
            self.journal.record(str(seed), {"points": points, "chi2": chi2, "done": np.array(step + 1)})
        self.passed += count
        return points, chi2


def resample(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Indices by systematic resampling, in random order."""
    total = np.cumsum(weights)
    return rng.permutation(np.searchsorted(total, (np.arange(count) + rng.random()) * total[-1] / count))


def memory(before: Array, after: Array, parts: Mixture) -> Array:
    """Rank correlations between where the walkers started and where they ended: (measures, coefficients).

    One measure is the place, and one the distance from the median, which can stay stuck while the sign flips freely.
    Jumps would hide that walkers are stuck in their solutions, so the place within its own of the `parts` counts too.
    """

    def measures(points: Array) -> Array:
        columns = [points, np.abs(_ranks(points))]
        if len(parts) > 1:
            columns.append(parts.standardise(points, parts.nearest(points)))
        return _ranks(np.stack(columns, axis=1))

    before, after = measures(before), measures(after)
    return (before * after).sum(axis=0) / np.maximum((before**2).sum(axis=0), 1e-300)


def _ranks(values: Array) -> Array:
    return values.argsort(axis=0).argsort(axis=0) - (len(values) - 1) / 2
