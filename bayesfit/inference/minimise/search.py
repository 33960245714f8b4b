"""The one search for minima. It goes on, round after round, while it still finds solutions that matter."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesfit.arrays import Array
from bayesfit.compiled.evaluator import evaluator_of
from bayesfit.compiled.lanes import LANES
from bayesfit.errors import ZeroLikelihood
from bayesfit.inference.minimise.descent import Minima, descend, full_batch_size, leap, values_at
from bayesfit.inference.minimise.landscape import Limits
from bayesfit.inference.minimise.solutions import Solution, Solutions, weighed
from bayesfit.inference.minimise.starts import across, around, scattered
from bayesfit.inference.mixture import Mixture
from bayesfit.model.problem import Problem

_ROUNDS = 40  # enough for hundreds of solutions. A search that needs more fails the verdict.
_QUIET = 64  # the fewest starts in a row that must find nothing new, however small `fit.starts` is
_LEADS = 3  # minima that are followed up however poor: a good one may be next to them
_CROSSED = 4  # solutions in a round whose lines are searched, which leaves most of the starts random
_LEAPS = 16  # whole Gauss-Newton steps, which reach a narrow solution from afar
_ITERATIONS = 100  # a descent that needs more is mostly creeping towards a known minimum
_BENDING = 12  # iterations that take a point down to a valley's floor
_TOLERANCE = 1e-5  # in chi2: far below any difference that a bound could show
_SAME_HEIGHT = 100 * _TOLERANCE  # descents to one minimum end within this of each other
_BARRIER = 0.1  # a smaller rise of chi2 between two minima makes them one
WALL = 12.0  # a smaller one leaves them in one body of the posterior, which a walker crosses
_MATTERS = np.log(1e-3)  # a share of the posterior that hardly moves a 95% bound
_MAY_MATTER = np.log(1e-5)  # the same, if Laplace's approximation is a hundred times too low
_NEAR = 50.0  # in chi2: a minimum this close to the best may lie under a profile, whatever its mass
_BENT = 0.4  # what is left of a wall, at most, on a path that follows a valley
_NEIGHBOURS = 6  # solutions to which a barrier is measured: the lowest is towards a near one, and each costs a line
_BETWEEN = np.linspace(0, 1, 9)[1:-1, None, None]


def unlimited(problem: Problem) -> Limits:
    """Limits that hold nothing back."""
    endless = np.full(len(problem.prior.low), np.inf)
    return -endless, endless


def find_solutions(
    problem: Problem, rng: np.random.Generator, starts: Array | None = None, limits: Limits | None = None
) -> Solutions:
    """Search within the `limits`, by default the priors'. Any `starts` are tried beside the search's own.

    The search ends once it has made as many starts since it last found a solution that matters as it made until then.
    """
    limits = limits or problem.prior.box
    search, count = _Search(problem, limits), problem.settings.starts or _starts_in_a_round(problem)
    made = 0
    if starts is not None:
        search.add(starts, given=True)
        made = len(starts)
    last_news, complete = made, False
    for _ in range(_ROUNDS):
        news = search.add(search.next_starts(count, rng))
        made += count
        last_news = made if news else last_news
        complete = made - last_news >= max(last_news, _QUIET)
        if complete or len(search.known) > most_solutions(problem):
            break
    if not search.known:
        raise ZeroLikelihood(problem.nowhere_defined())
    return Solutions(tuple(search.known), made, complete)


def most_solutions(problem: Problem) -> int:
    """How many a fit can keep track of: each takes a matrix."""
    return int(np.clip(2_000_000 // len(problem.prior.low) ** 2, 32, 1500))


def may_matter(solutions: Sequence[Solution]) -> list[Solution]:
    """Those that could hold a noticeable share of the posterior, even if Laplace's approximation is poor."""
    total = np.logaddexp.reduce([solution.log_mass for solution in solutions])
    return [solution for solution in solutions if solution.log_ceiling > total + _MAY_MATTER]


def highest_between(problem: Problem, point: Array, others: Array) -> Array:
    """chi2 plus the priors, at its highest on the straight line to each of the others."""
    return values_at(problem, _BETWEEN * point + (1 - _BETWEEN) * others).max(axis=0)


def _starts_in_a_round(problem: Problem) -> int:
    """More where they are cheap: the more starts, the smaller the basins that they find."""
    work = evaluator_of(problem).slopes.weight.size + len(problem.prior.low) ** 3 / 6
    return LANES * int(np.clip(2e5 / work, 2, 8))


class _Search:
    """The solutions so far, heaviest first."""

    def __init__(self, problem: Problem, limits: Limits) -> None:
        self.problem, self.limits = problem, limits
        self.known: list[Solution] = []
        self._crossed: set[Solution] = set()

    def next_starts(self, count: int, rng: np.random.Generator) -> Array:
        """Most are random. The others are the wells on lines through the solutions that are known."""
        problem, guided = self.problem, [np.zeros((0, len(self.problem.prior.low)))]
        leads = may_matter(self.known) if self.known else []
        if len(leads) < _LEADS:
            leads = self.known[:_LEADS]
        for solution in [solution for solution in leads if solution not in self._crossed][:_CROSSED]:
            self._crossed.add(solution)
            guided.append(across(problem, solution, count // 16, self.limits))
        left = count - sum(map(len, guided))
        random = [around(problem, leads, left // 3, rng)] if leads else []
        random.append(scattered(problem, left - sum(map(len, random)), rng))
        leaping, falling = np.array_split(np.clip(rng.permutation(np.vstack(random)), *self.limits), 2)
        # On a floor chi2 is finite but flat, and shows no way back.
        falling[::2] = problem.walls.entered(falling[::2], *self.limits)
        return np.vstack([*guided, falling, leap(problem, leaping, _LEAPS, self.limits)])

    def add(self, starts: Array, given: bool = False) -> bool:
        """Descend, and keep the new minima. Returns whether one of them matters, and stands apart from all before."""
        minima = self._descend(starts)
        news, arrivals = False, []
        for candidate in self._candidates(minima):
            barrier, neighbour = self._barrier(candidate)
            lowest = all(candidate.value < solution.value - _BARRIER for solution in self.known)
            if not lowest and (barrier < _BARRIER or not candidate.converged):
                continue
            if WALL < barrier < np.inf and candidate.in_valley and self._bends_round(candidate, neighbour, barrier):
                continue
            self.known = [solution for solution in self.known if solution.converged or not lowest]
            arrivals.append(replace(candidate, wall=barrier, given=given))
            self.known.append(arrivals[-1])
        if arrivals:
            self._forget_the_negligible()
            total = np.logaddexp.reduce([solution.log_mass for solution in self.known])
            news = any(solution.wall > WALL and solution.log_mass > total + _MATTERS for solution in arrivals)
        return news

    def _descend(self, starts: Array) -> Minima:
        """A few stragglers are given up. If many are slow, as in a thin and curved valley, the lowest get more time."""
        problem, few = self.problem, len(starts) // 10
        minima = descend(problem, starts, limits=self.limits, tolerance=_TOLERANCE, iterations=_ITERATIONS, spare=few)
        least = min([minima.values.min(), *(solution.value for solution in self.known)])
        slow = [n for n in np.argsort(minima.values) if not minima.converged[n] and minima.values[n] < least + _NEAR]
        if len(slow) > few:
            slow = slow[:LANES]
            starts = minima.points[slow]
            further = descend(problem, starts, limits=self.limits, tolerance=_TOLERANCE, iterations=_ITERATIONS)
            for column, found in zip(minima, further, strict=True):
                column[slow] = found
        return minima

    def _forget_the_negligible(self) -> None:
        self.known.sort(key=lambda solution: -solution.log_mass)
        least, kept = min(solution.value for solution in self.known), {*may_matter(self.known), *self.known[:_LEADS]}
        self.known = [s for s in self.known if s in kept or s.given or s.value < least + _NEAR]

    def _candidates(self, minima: Minima) -> list[Solution]:
        """Lowest first, without the repeats and those that are plainly known."""
        # A straggler that was given up may be lower by a hair than the same minimum, converged.
        order = np.argsort(minima.values + _SAME_HEIGHT * ~minima.converged)[: np.isfinite(minima.values).sum()]
        order = self._outside(self.known, minima, order)
        candidates: list[Solution] = []
        while len(order):
            # Ends at one height are mostly one minimum, so the first of them is weighed before the others.
            # If there are many minima all the same, that would take a pass for each.
            steps_up = np.diff(minima.values[order], prepend=-np.inf) > _SAME_HEIGHT
            first = (order if len(candidates) > 2 else order[steps_up])[: full_batch_size(self.problem)]
            new = weighed(self.problem, minima.select(first), self.limits)
            order = self._outside(new, minima, order[~np.isin(order, first)])
            candidates += new
        return sorted(candidates, key=lambda solution: solution.value + _SAME_HEIGHT * (not solution.converged))

    def _outside(self, solutions: list[Solution], minima: Minima, order: Array) -> Array:
        """The ends that are not within half a sigma of one of these solutions, or are lower."""
        if not solutions or not len(order):
            return order
        distances = Mixture.of([solution.shape for solution in solutions]).distances(minima.points[order])
        no_lower = minima.values[order] > np.array([[solution.value] for solution in solutions]) - _BARRIER
        return order[~((distances < 0.25) & no_lower).any(axis=0)]

    def _barrier(self, candidate: Solution) -> tuple[float, Array]:
        """The least rise of chi2 on a straight line to a nearby solution that is no higher, and where that lies."""
        lower = np.array([solution.point for solution in self.known if solution.value < candidate.value + _BARRIER])
        if not len(lower):
            return np.inf, candidate.point
        nearest = lower[np.argsort(candidate.shape.chi2(lower))[:_NEIGHBOURS]]
        rises = highest_between(self.problem, candidate.point, nearest) - candidate.value
        return rises.min(), nearest[rises.argmin()]

    def _bends_round(self, candidate: Solution, neighbour: Array, barrier: float) -> bool:
        """A curved valley has minima without end. The wall between two of them falls away if the path bends."""
        ends = np.array([candidate.point, neighbour])
        middle = ends.mean(axis=0)[None]
        [corner] = descend(self.problem, middle, limits=self.limits, tolerance=0.1, iterations=_BENDING).points
        return highest_between(self.problem, corner, ends).max() - candidate.value < _BENT * barrier
