"""The widths of a changed problem, from a fit's samples: by weights, by a short walk, or by a whole fit."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.inference.minimise.search import WALL, find_solutions, highest_between
from bayesfit.inference.minimise.solutions import Solutions
from bayesfit.inference.sampling.precision import is_small
from bayesfit.inference.sampling.refit import refit
from bayesfit.inference.walk.targets import chi2_within
from bayesfit.inference.walk.walk import resample
from bayesfit.inference.weighted import Ordered, Widths, effective_count, pareto_shape
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result
from bayesfit.result.verdict import Verdict
from bayesfit.studies.change import CORRELATED, REFITTED, REWEIGHTED, Change, Refitting, joined
from bayesfit.studies.parts import carried_over
from bayesfit.verdict.prior_marks import sample_marks
from bayesfit.verdict.validity import Validity, validity_checks
from bayesfit.verdict.wall_marks import posterior_marks

_MOST_SAMPLES = 16_000
_GLANCE = 2000  # samples that are enough to rule the weights out
_STARTS = 32  # samples from which the fit's own solutions are sought
_KNOWN = 32  # of those solutions, from which each further search starts
_SHAPE = 0.5  # of the weights' tail
_EFFECTIVE = 0.2  # the least share of effective samples
_SEEN = 0.999  # the quantile of the weights up to which the samples cover a place
_MATTERS = 1e-3  # of the posterior, in solutions that they do not cover
_GROWTH = 0.005  # of the posterior: a fifth of a bound's tail, which moves a Gaussian's width by 2%
_STRIDE = 0.3  # of the difference of two samples: a wall beyond that holds back too little to matter
_CLIFF = 3.0  # in ln of a weight, above the samples' highest. One event on the floor gives 12.
_FEW = 0.005  # of the samples
_ERROR, _SMALL_ERROR = 0.05, 0.015  # of a ratio, relative: in a large problem, and where a whole fit is cheap


class Reweighting:
    """The samples of a result, ready to be carried over to problems like its own."""

    def __init__(self, result: Result, names: list[str]) -> None:
        self.problem, self.names = result.problem, names
        self.points = result.distribution.points[:_MOST_SAMPLES]
        self.chi2 = chi2_within(self.problem, self.points)
        self.ordered = Ordered(self.problem.parameters.values(self.points, names))
        self.own = self.ordered.widths()
        self.whole = Refitting(result, names)
        self.widths = self.whole.widths
        solutions = find_solutions(self.problem, np.random.default_rng(result.seed), self.points[:_STARTS])
        self.minima, self.walled_off = solutions.points, _walled_off(self.problem, self.points, solutions)

    def change(self, changed: Problem, rng: np.random.Generator) -> Change:
        points = carried_over(self.points, self.problem, changed, rng)
        solutions = find_solutions(changed, rng, carried_over(self.minima[:_KNOWN], self.problem, changed, rng))
        # Laplace's shares are rough, but they show a solution that has grown. Only a whole fit can weigh it.
        opened = _walled_off(changed, points, solutions) > self.walled_off + _GROWTH
        found = None
        if solutions.complete and not opened:
            found = self._reweighted(changed, points, solutions, rng)
            if found is None and not is_small(changed):  # a small problem's whole fit is as quick, and more precise
                found = self._walked(changed, points, solutions, rng)
        return found or self.whole.change(changed, rng)

    def _reweighted(
        self, changed: Problem, points: Array, solutions: Solutions, rng: np.random.Generator
    ) -> Change | None:
        """`None` if the weights, which are the ratios of the two likelihoods, cannot be trusted."""
        log_weights = (self.chi2[:_GLANCE] - chi2_within(changed, points[:_GLANCE])) / 2
        if not _even(log_weights) or self._misses(changed, solutions, log_weights):
            return None
        if self._loses_a_wall(changed, log_weights, rng):
            return None
        log_weights = (self.chi2 - chi2_within(changed, points)) / 2
        weights = np.exp(log_weights - log_weights.max())
        if not _even(log_weights) or pareto_shape(weights) > _SHAPE:
            return None
        new = self.ordered.widths(weights)
        errors = CORRELATED * np.linalg.norm(new.influence - self.own.influence, axis=1)
        if errors.max() > (_SMALL_ERROR if is_small(changed) else _ERROR):
            return None
        marks, doubt = self._judged(changed, points[resample(weights, 2 * _GLANCE, rng)])
        return Change(self.widths * _ratios(new, self.own), errors, marks, REWEIGHTED, doubt)

    def _misses(self, changed: Problem, solutions: Solutions, log_weights: Array) -> bool:
        """Whether a solution has grown where samples are few. Its weight is then beyond those that they show."""
        best = np.broadcast_to(self.minima[0], (len(solutions.points), len(self.problem.free))).copy()
        for column, name in enumerate(self.problem.free):
            if name in changed.free:
                best[:, column] = solutions.points[:, changed.free.index(name)]
        there = (chi2_within(self.problem, best) - chi2_within(changed, solutions.points)) / 2
        return bool(solutions.shares[there > np.quantile(log_weights, _SEEN, method="higher") + 0.1].sum() > _MATTERS)

    def _walked(self, changed: Problem, points: Array, solutions: Solutions, rng: np.random.Generator) -> Change | None:
        """`None` if the walkers do not settle."""
        starts = points[np.isfinite(chi2_within(changed, points))]
        chains = refit(changed, starts, solutions, rng) if len(starts) >= _GLANCE // 2 else None
        if chains is None:
            return None
        points = np.concatenate(chains)
        new = Ordered(changed.parameters.values(points, self.names)).widths()
        errors = np.hypot(new.errors(len(chains)), self.whole.errors)
        marks, doubt = self._judged(changed, rng.permutation(points)[:_MOST_SAMPLES])
        return Change(new.values, errors, marks, REFITTED, doubt)

    def _judged(self, changed: Problem, points: Array) -> tuple[Array, str]:
        """The marks of the changed problem's posterior, and any doubt about it."""
        checks = validity_checks(changed, [Validity.of_posterior(changed, points)], "the posterior")
        verdict = Verdict(checks, sample_marks(changed.parameters, changed.parameters.values(points)))
        verdict = verdict.with_marks(posterior_marks(changed, points, self.names))
        return joined(verdict.marks, self.names), " ".join(verdict.doubts)

    def _loses_a_wall(self, changed: Problem, log_weights: Array, rng: np.random.Generator) -> bool:
        """Whether the changed problem has a likelihood next to the samples, where theirs has next to none."""
        points = self.points[:_GLANCE]
        nearby = np.clip(points + _STRIDE * (points - np.roll(points, 1, axis=0)), *self.problem.prior.box)
        after = chi2_within(changed, carried_over(nearby, self.problem, changed, rng))
        allowed = np.isfinite(after)
        there = (chi2_within(self.problem, nearby)[allowed] - after[allowed]) / 2
        return bool((there > log_weights.max() + _CLIFF).any())


def _walled_off(problem: Problem, points: Array, solutions: Solutions) -> float:
    """The share of the solutions that have next to none of these points, and lie behind a wall of chi2."""
    low, high = np.quantile(points[: 2 * _GLANCE], [_FEW, 1 - _FEW], axis=0)
    margin = (high - low) / 10  # for a solution on a limit, which samples only approach
    reached = ((solutions.points >= low - margin) & (solutions.points <= high + margin)).all(axis=1)
    share = 0.0
    for index in np.flatnonzero(~reached):
        others = solutions.points[reached]
        walls = highest_between(problem, solutions.points[index], others) if len(others) else np.array([np.inf])
        if walls.min() - solutions.values[index] > WALL:
            share += solutions.shares[index]
    return share


def _ratios(new: Widths, old: Widths) -> Array:
    """Of the same samples, so that most of their noise cancels."""
    return np.divide(new.values, old.values, out=np.ones(len(old.values)), where=old.values > 0)


def _even(log_weights: Array) -> bool:
    if not np.isfinite(log_weights.max()):
        return False
    weights = np.exp(log_weights - log_weights.max())
    return effective_count(weights) >= _EFFECTIVE * len(weights)
