"""The work behind a scan. A curve is its values, its chi2, where it converged, and where a limit held another."""

from functools import cached_property

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.execution.chunks import in_chunks
from bayesfit.execution.executor import Executor
from bayesfit.methods.goodness import goodness_check
from bayesfit.methods.parabola import with_priors
from bayesfit.methods.solutions import solutions_check
from bayesfit.model.problem import Problem
from bayesfit.numerics.profile import TOP, profiles
from bayesfit.numerics.search import find_solutions, unlimited
from bayesfit.numerics.starts import scattered
from bayesfit.numerics.subspace import lines
from bayesfit.result.verdict import Verdict

_SAMPLES = 32  # of a fit, as further starts
_SCATTERED = 128
_CHUNK = 13


def individual_curves(problem: Problem, indices: Array) -> list[tuple[Array, ...]]:
    found = lines(problem, indices, profiled=True)
    curves: list[tuple[Array, ...]] = []
    for line in range(len(indices)):
        values, rises = found.curve(line, 8)
        best, least = found.lowest(line)
        values, first = np.unique(np.r_[best, values], return_index=True)
        rises = np.r_[least, rises][first]
        keep = np.convolve(rises < 2 * TOP, np.ones(3), "same") > 0
        converged, held = np.full(keep.sum(), found.resolved), np.full(keep.sum(), False)
        curves.append((values[keep], found.least[line] + rises[keep], converged, held))
    return curves


class Profiles:
    """They grow from the minima of the one search, which also starts from a fit's `samples`, if there are any."""

    def __init__(self, problem: Problem, samples: Array | None, seed: int) -> None:
        self.problem, rng = problem, np.random.default_rng([seed, 0])
        self._unlimited = problem.settings.ignore_limits and problem.is_quadratic
        self.limits = unlimited(problem) if self._unlimited else problem.prior.box
        starts = None if samples is None else samples[:_SAMPLES, : len(problem.free)]
        self.solutions = find_solutions(problem, rng, starts, self.limits)
        self._scattered = scattered(problem, _SCATTERED, rng)
        if starts is not None:
            self._scattered = rng.permutation(np.vstack([self._scattered, starts]))

    @cached_property
    def verdict(self) -> Verdict:
        best = self.solutions.points[self.solutions.best]
        return Verdict((solutions_check(self.solutions), goodness_check(self.problem, best)))

    def curves(self, indices: Array, executor: Executor) -> list[tuple[Array, ...]]:
        problem, (low, high), spans = self.problem, self.limits, self._spans()

        def task(chunk: Array) -> Arrays:
            curves = profiles(problem, indices[chunk], self.solutions.lowest_first, spans, self.limits, self._scattered)
            points, chi2, converged = map(np.concatenate, zip(*curves, strict=True))
            sizes = np.array([len(curve.values) for curve in curves])
            own = np.arange(len(problem.free)) == np.repeat(indices[chunk], sizes)[:, None]
            held = (((points <= low) | (points >= high)) & ~own).any(axis=1)
            return {"values": points[own], "chi2": chi2, "converged": converged, "held": held, "size": sizes}

        found = in_chunks(executor, "profiles", task, len(indices), _CHUNK)
        ends = np.cumsum(found["size"])[:-1]
        return list(zip(*(np.split(found[key], ends) for key in ("values", "chi2", "converged", "held")), strict=True))

    def _spans(self) -> Array:
        """The range of each parameter's curve."""
        problem, best = self.problem, self.solutions.points[self.solutions.best]
        if not self._unlimited:
            return np.transpose(problem.prior.box)
        svd, _ = with_priors(problem, problem.jacobian(best)[0], problem.residuals(best)[0], best)
        sigma = np.linalg.norm(svd.factor, axis=1)
        reach = np.where(svd.determines(np.eye(len(best))), np.sqrt(TOP) * sigma, problem.prior.width)
        return best[:, None] + np.outer(reach, [-1, 1])
