"""A pass: one slice step along each direction of a set, for many walkers. Two passes make a sweep."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np

from bayesfit.arrays import Array
from bayesfit.compiled.evaluator import Evaluator, evaluator_of, rest_tape, variables_tape
from bayesfit.compiled.lanes import LANES, empty_lanes, from_lanes, to_lanes
from bayesfit.compiled.tape import lowered
from bayesfit.inference.mixture import Mixture
from bayesfit.inference.walk import kernel, shrinking
from bayesfit.inference.walk.lines import Lines, lines_along
from bayesfit.inference.walk.targets import Constrained, Target, chi2_within
from bayesfit.inference.walk.uncompiled import step_in_python
from bayesfit.model.graph.nodes import as_node
from bayesfit.model.problem import Problem

_MARGIN = 0.2  # in chi2: how far beyond a contour the quick chi2 may lead, so that its error shuts no walker out
_WORTH_THREADS = 50_000  # entries of the lines: a smaller pass is over before its threads have started


class Pass:
    """The compiled steps follow the chi2 of `quick`. If that is not the problem's own, Metropolis' rule corrects it.

    A `rough` pass takes it at its word. One that joins several `sets` of directions counts as that many.
    """

    def __init__(
        self, problem: Problem, directions: Array, quick: Evaluator, rough: bool = False, sets: int = 1
    ) -> None:
        self.directions, self.sets = directions, sets
        self.problem, self.quick, self.exact = problem, quick, rough or quick is evaluator_of(problem)
        in_python = directions[:, problem.objective.python].any(axis=1)
        self._in_python, self._compiled = directions[in_python], directions[~in_python]
        self._parabolas: dict[Mixture, kernel.Parabolas] = {}

    def __call__(
        self, points: Array, chi2: Array, target: Target, rng: np.random.Generator, threads: int = 1
    ) -> tuple[Array, Array]:
        """The moved points and their chi2. The number of `threads` changes no result."""
        for direction in self._in_python:
            points, chi2 = step_in_python(self.problem, direction, points, chi2, target, rng)
        if not len(self._compiled):
            return points, chi2
        if isinstance(target, Constrained):
            return self._within_contour(points, chi2, target, rng, threads)
        v, r = self.quick.in_lanes(points)
        missed = chi2 - self.quick.total(r, len(points))
        moved = self._steps(v, r, np.zeros(len(points)), np.zeros(len(points), dtype=np.int64), target, rng, threads)
        expected = self.quick.total(r, len(points)) + missed
        found = expected if self.exact else chi2_within(self.problem, moved)
        taken = target.beta * (found - expected) < 2 * rng.standard_exponential(len(points))
        return np.where(taken[:, None], moved, points), np.where(taken, found, chi2)

    def _within_contour(
        self, points: Array, chi2: Array, target: Constrained, rng: np.random.Generator, threads: int
    ) -> tuple[Array, Array]:
        """Each walker moves in its own component's contour, which holds the true one. Outside that, it returns."""
        v, r = self.quick.in_lanes(np.clip(points, *self.problem.prior.box))
        v[:, 1 : 1 + points.shape[1]] = to_lanes(points)
        components, slack = target.reference.assign(points, rng), np.full(len(points), np.inf)
        if target.feels_chi2:
            roughly = chi2
            if not self.exact:
                roughly = self.quick.total(r, len(points)) + self.quick.offset - _MARGIN
                roughly += self.problem.objective.python_chi2(points)
            slack = target.slack(points, roughly, components)
        moved = self._steps(v, r, slack, components, target, rng, threads)
        found = chi2_within(self.problem, moved)
        taken = (slack > 0) & (target.log_likelihood(moved, found) > target.threshold)
        return np.where(taken[:, None], moved, points), np.where(taken, found, chi2)

    def _steps(
        self,
        v: Array,
        r: Array,
        slack: Array,
        components: Array,
        target: Target,
        rng: np.random.Generator,
        threads: int,
    ) -> Array:
        """Run the kernel on v and r, in place. Returns the points."""
        walkers = kernel.Walkers(v, r, to_lanes(slack[:, None]), np.resize(components, (len(v), LANES)))
        slices, program = self._slices(target), self._program
        # Forwards and backwards are equally likely, which makes the pass reversible, as Metropolis' rule needs.
        forwards = np.arange(len(self._compiled))
        shape = len(v), len(forwards), LANES
        draws = kernel.Draws(
            order=np.where(rng.random((len(v), 1)) < 0.5, forwards, forwards[::-1]),
            height=2 * rng.standard_exponential(shape),
            place=rng.random(shape),
            seed=rng.integers(2**32, size=len(v)),
        )

        def run(first: int, last: int) -> None:
            [work] = empty_lanes(1, r.shape[1] + 2)
            if program is None:
                kernel.one_pass(first, last, self.lines, slices, walkers, draws, work)
            else:
                scratch = shrinking.Scratch.of(program, v.shape[1], work)
                shrinking.one_pass(first, last, self.lines, slices, walkers, draws, program, scratch)

        if threads > 1 and len(self.lines.weight) > _WORTH_THREADS:
            ends = np.linspace(0, len(v), threads + 1).astype(int).tolist()
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(run, ends, ends[1:]))
        else:
            run(0, len(v))
        return np.clip(from_lanes(v[:, 1 : 1 + len(slices.low)], len(slack)), slices.low, slices.high)

    @cached_property
    def lines(self) -> Lines:
        return lines_along(self.quick, self._compiled)

    @cached_property
    def _program(self) -> shrinking.Program | None:
        """None if chi2 is a quartic along every line."""
        objective, quick = self.problem.objective, self.quick
        nonlinear = np.count_nonzero(self._compiled[:, objective.nonlinear], axis=1) > 0
        if quick.rest is None and not nonlinear.any():
            return None
        return shrinking.Program(
            variables=variables_tape(self.problem),
            rows=quick.values,
            signs=quick.signs[: quick.squared],
            rest=lowered([as_node(0.0)], []) if quick.rest is None else rest_tape(quick.rest),
            nonlinear=nonlinear,
            window=nonlinear | (quick.squared < len(self.problem.free)),
        )

    def _slices(self, target: Target) -> kernel.Slices:
        if not isinstance(target, Constrained):
            no_reference = kernel.Parabolas(*(part[:0] for part in self._prior))
            return kernel.Slices(float(target.beta), *target.box, self._prior, no_reference)
        if (reference := target.reference) not in self._parabolas:
            self._parabolas[reference] = _parabolas(reference.inverses, reference.centres, self._compiled)
        return kernel.Slices(1.0, *target.box, self._prior, self._parabolas[reference])

    @cached_property
    def _prior(self) -> kernel.Parabolas:
        prior = self.problem.prior
        return _parabolas(np.diag(1 / prior.sigma)[None], prior.mean[None], self._compiled)


def _parabolas(inverses: Array, centres: Array, directions: Array) -> kernel.Parabolas:
    """Of |inverse (x - centre)|^2, for each Gaussian and each direction."""
    moved = directions @ inverses.mT
    slope = 2 * moved @ inverses
    return kernel.Parabolas(np.concatenate([-slope @ centres[:, :, None], slope], axis=2), (moved**2).sum(axis=2))
