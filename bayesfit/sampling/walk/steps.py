"""A sweep: one slice step along each of some fixed directions, for many walkers."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.problem import Problem
from bayesfit.numerics.evaluator import Evaluator, evaluator_of
from bayesfit.numerics.gaussian import Mixture
from bayesfit.numerics.lanes import LANES, empty_lanes, from_lanes, to_lanes
from bayesfit.sampling.walk import kernel
from bayesfit.sampling.walk.lines import Lines, lines_along
from bayesfit.sampling.walk.targets import Constrained, Target

_SHRINKS = 200
_MARGIN = 0.2  # in chi2: how far beyond a contour a guide may lead, so that its error shuts no walker out
_WORTH_THREADS = 200_000  # entries of the lines


def chi2_within(problem: Problem, points: Array) -> Array:
    """No target looks at chi2 beyond the prior's limits, where it need not be defined."""
    return evaluator_of(problem).chi2(np.clip(points, *problem.prior.box))


@dataclass(eq=False)
class Sweep:
    """The compiled steps follow the chi2 of `guide`. If that is not the problem's own, Metropolis' rule corrects it."""

    problem: Problem
    directions: Array
    guide: Evaluator

    def __post_init__(self) -> None:
        objective = evaluator_of(self.problem).objective
        slow = self.directions[:, objective.python | objective.nonlinear].any(axis=1)
        self._slow, self._quick = self.directions[slow], self.directions[~slow]
        self._parabolas: dict[Mixture, kernel.Parabolas] = {}

    def __call__(
        self, points: Array, chi2: Array, target: Target, rng: np.random.Generator, threads: int = 1
    ) -> tuple[Array, Array]:
        """The moved points and their chi2. The number of `threads` changes no result."""
        for direction in self._slow:
            points, chi2 = self._step_in_python(direction, points, chi2, target, rng)
        if len(self._quick):
            points, chi2 = self._compiled_steps(points, chi2, target, rng, threads)
        return points, chi2

    @cached_property
    def lines(self) -> Lines:
        return lines_along(self.guide, self._quick)

    def _compiled_steps(
        self, points: Array, chi2: Array, target: Target, rng: np.random.Generator, threads: int
    ) -> tuple[Array, Array]:
        (count, size), exact = points.shape, self.guide is evaluator_of(self.problem)
        v, r = self.guide.in_lanes(np.clip(points, *self.problem.prior.box))
        v[:, 1 : 1 + size] = to_lanes(points)
        error = chi2 - self.guide.total(r, count)  # of the guide, and the Python terms, which these steps leave alone
        slack, components = np.full(count, np.inf), np.zeros(count, dtype=np.int64)
        if isinstance(target, Constrained):
            components = target.reference.assign(points, rng)
            if target.feels_chi2:
                guided = chi2 if exact else chi2 - error + self.guide.objective.python_chi2(points) - _MARGIN
                slack = target.slack(points, guided, components)
        walkers = kernel.Walkers(v, r, to_lanes(slack[:, None]), np.resize(components, (len(v), LANES)))
        self._run(walkers, self._slices(target), rng, threads)

        moved = np.clip(from_lanes(v[:, 1 : 1 + size], count), *target.box)
        expected = self.guide.total(r, count) + error
        found = expected if exact and np.isfinite(slack).all() == isinstance(target, Constrained) else None
        found = chi2_within(self.problem, moved) if found is None else found
        if isinstance(target, Constrained):
            taken = (slack > 0) & (target.log_likelihood(moved, found) > target.threshold)
        else:
            taken = target.beta * (found - expected) < 2 * rng.standard_exponential(count)
        return np.where(taken[:, None], moved, points), np.where(taken, found, chi2)

    def _run(self, walkers: kernel.Walkers, slices: kernel.Slices, rng: np.random.Generator, threads: int) -> None:
        # Forwards and backwards are equally likely, which makes the sweep reversible, as Metropolis' rule needs.
        order = np.arange(len(self._quick))[:: rng.choice([-1, 1])].copy()
        draws = np.empty((len(walkers.v), 2, len(order), LANES))
        draws[:, 0] = 2 * rng.standard_exponential(draws[:, 0].shape)
        draws[:, 1] = rng.random(draws[:, 1].shape)

        def run(blocks: slice) -> None:
            [work] = empty_lanes(1, max(2, len(self.guide.polynomial)))
            part = kernel.Walkers(*(array[blocks] for array in walkers))
            kernel.sweep(self.lines, order, slices, part, draws[blocks], work)

        if threads > 1 and len(self.lines.weight) > _WORTH_THREADS:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(run, [slice(block, block + 1) for block in range(len(draws))]))
        else:
            run(slice(None))

    def _slices(self, target: Target) -> kernel.Slices:
        if not isinstance(target, Constrained):
            no_reference = kernel.Parabolas(*(part[:0] for part in self._prior))
            return kernel.Slices(float(target.beta), *target.box, self._prior, no_reference)
        if (reference := target.reference) not in self._parabolas:
            self._parabolas[reference] = _parabolas(reference.inverses, reference.centres, self._quick)
        return kernel.Slices(1.0, *target.box, self._prior, self._parabolas[reference])

    @cached_property
    def _prior(self) -> kernel.Parabolas:
        prior = self.problem.prior
        return _parabolas(np.diag(1 / prior.sigma)[None], prior.mean[None], self._quick)

    def _step_in_python(
        self, direction: Array, points: Array, chi2: Array, target: Target, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Neal's slice sampler (Ann. Statist. 31, 705): try points of the line, and cut it at each failure."""
        points, chi2, moving = points.copy(), chi2.copy(), direction != 0
        ends = (np.array(target.box)[:, None] - points)[..., moving] / direction[moving]
        low, high = np.minimum(ends.min(axis=0).max(axis=1), 0), np.maximum(ends.max(axis=0).min(axis=1), 0)
        height = target.log_density(points, chi2) - rng.standard_exponential(len(points))
        waiting = np.arange(len(points))
        for _ in range(_SHRINKS):
            t = rng.uniform(low[waiting], high[waiting])
            trial = points[waiting] + t[:, None] * direction
            trial_chi2 = chi2_within(self.problem, trial)
            taken = target.log_density(trial, trial_chi2) >= height[waiting]
            points[waiting[taken]], chi2[waiting[taken]] = trial[taken], trial_chi2[taken]
            low[waiting[t < 0]], high[waiting[t > 0]] = t[t < 0], t[t > 0]
            waiting = waiting[~taken]
            if not len(waiting):
                break
        return points, chi2


def _parabolas(inverses: Array, centres: Array, directions: Array) -> kernel.Parabolas:
    """Of |inverse (x - centre)|^2, for each Gaussian and each direction."""
    moved = directions @ inverses.mT
    slope = 2 * moved @ inverses
    return kernel.Parabolas(np.concatenate([-slope @ centres[:, :, None], slope], axis=2), (moved**2).sum(axis=2))
