"""Slice steps along fixed directions: compiled where chi2 is a quartic, and by shrinking the chord elsewhere."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.problem import Problem
from bayesfit.sampling.walk import kernel
from bayesfit.sampling.walk.lanes import LANES, aligned
from bayesfit.sampling.walk.tables import LineMaker, kernel_table
from bayesfit.sampling.walk.targets import Target

_SHRINKS = 200

# Takes points, their chi2, a target and a generator, and returns the moved points and their chi2.
Steps = Callable[[Array, Array, Target, np.random.Generator], tuple[Array, Array]]


class Stepper:
    """Makes the steps for a problem. The number of `threads` changes no result."""

    def __init__(self, problem: Problem, threads: int = 1) -> None:
        self.problem, self.threads = problem, threads
        self._table = kernel_table(problem.short_residual)
        self._make_lines = LineMaker(problem.short_residual)
        self._held = len(problem.prediction.names) - len(problem.free)  # variables that no compiled step moves

    def chi2(self, points: Array) -> Array:
        """`Problem.chi2`, by the sparse kernel. Points where it is undefined get infinity."""
        low, high = self.problem.prior.box
        points = np.clip(points, low, high)  # no target looks at chi2 beyond the prior
        variables, chi2 = self.problem.variables(points), self.problem.external_chi2(points)

        def evaluate(block: slice) -> None:
            chi2[block] += _squares(self._residuals(variables[block])[1])[: len(chi2[block])]

        self._by_blocks(evaluate, len(points))
        return np.where(np.isnan(chi2), np.inf, chi2)

    def along(self, sweeps: list[list[Array]]) -> list[Steps]:
        """For each sweep, one step along each direction of each of its sets."""
        return [self._sweep(np.vstack(sets)) for sets in sweeps]

    def _sweep(self, directions: Array) -> Steps:
        slow = directions[:, self.problem.beyond_quartic].any(axis=1)
        stages: list[Steps] = [partial(self._shrinking, directions[slow])] if slow.any() else []
        if not slow.all():
            stages.append(partial(self._compiled, self._make_lines(self._padded(directions[~slow]))))

        def steps(points: Array, chi2: Array, target: Target, rng: np.random.Generator) -> tuple[Array, Array]:
            for stage in stages:
                points, chi2 = stage(points, chi2, target, rng)
            return points, chi2

        return steps

    def _compiled(
        self, lines: kernel.Lines, points: Array, chi2: Array, target: Target, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        size, inside = points.shape[1], np.clip(points, *self.problem.prior.box)
        draws = rng.random((-(-len(points) // LANES), 2, len(lines.direction), LANES))
        draws[:, 0] = -2 * np.log1p(-draws[:, 0])
        cut = target.slices(lines.direction[:, :size])
        cut = cut._replace(slope=self._padded(cut.slope))
        slack, variables = target.slack(points, chi2), np.hstack([points, self.problem.variables(inside)[:, size:]])
        points, chi2 = np.empty_like(points), self.problem.external_chi2(inside)

        def move(block: slice) -> None:
            (v, r), count = self._residuals(variables[block]), len(chi2[block])
            room = np.resize(slack[block], (1, LANES))
            kernel.sweep(lines, cut, v, r, aligned(len(r)), room, draws[block.start // LANES])
            points[block] = v[1 : size + 1, :count].T
            chi2[block] += _squares(r)[:count]

        self._by_blocks(move, len(points))
        return np.clip(points, *target.box), np.where(np.isnan(chi2), np.inf, chi2)

    def _padded(self, array: Array) -> Array:
        return np.concatenate([array, np.zeros((*array.shape[:-1], self._held))], axis=-1)

    def _shrinking(
        self, directions: Array, points: Array, chi2: Array, target: Target, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Neal's slice sampler (Ann. Statist. 31, 705), started from the whole chord."""
        points, chi2 = points.copy(), chi2.copy()
        for direction in directions:
            moving = direction != 0
            ends = (np.array(target.box)[:, None] - points)[..., moving] / direction[moving]
            chord = np.array([ends.min(axis=0).max(axis=1), ends.max(axis=0).min(axis=1)])
            height = target.log_density(points, chi2) - rng.standard_exponential(len(points))
            waiting = np.arange(len(points))
            for _ in range(_SHRINKS):
                t = rng.uniform(np.minimum(chord[0, waiting], 0), np.maximum(chord[1, waiting], 0))
                trial = points[waiting] + t[:, None] * direction
                trial_chi2 = self.chi2(trial)
                taken = target.log_density(trial, trial_chi2) >= height[waiting]
                points[waiting[taken]], chi2[waiting[taken]] = trial[taken], trial_chi2[taken]
                chord[(t > 0).astype(int), waiting] = t
                if not len(waiting := waiting[~taken]):
                    break
        return points, chi2

    def _residuals(self, variables: Array) -> tuple[Array, Array]:
        """v = (1, x) and the residuals in lanes. Spare lanes repeat the first walker."""
        v, r = aligned(variables.shape[1] + 1), aligned(self._table.size)
        v[0], v[1:] = 1, variables[0, :, None]
        v[1:, : len(variables)] = variables.T
        kernel.residuals(self._table, v, r)
        return v, r

    def _by_blocks(self, work: Callable[[slice], None], count: int) -> None:
        blocks = [slice(start, start + LANES) for start in range(0, count, LANES)]
        if self.threads > 1 and self._table.value.size > 10_000:  # less work does not repay starting threads
            with ThreadPoolExecutor(self.threads) as pool:
                list(pool.map(work, blocks))
        else:
            for block in blocks:
                work(block)


def _squares(r: Array) -> Array:
    return np.einsum("kw,kw->w", r, r)
