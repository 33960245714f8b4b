"""Pseudo-experiments about the best fit: how far the least chi2 rises when a part of the data joins the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import count

import numpy as np
from threadpoolctl import threadpool_limits

from bayesfit.arrays import Array
from bayesfit.compiled.evaluator import PseudoData, evaluator_of
from bayesfit.inference.minimise.descent import Minima, descend
from bayesfit.inference.minimise.landscape import Limits
from bayesfit.inference.minimise.search import find_solutions, unlimited
from bayesfit.inference.minimise.solutions import Solutions
from bayesfit.inference.minimise.starts import scattered
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import Problem
from bayesfit.studies.calibration import truths
from bayesfit.studies.parts import carried_over

_FIRST, _LARGEST = 128, 2048  # experiments in a batch. Each batch is as large as all before it.
_STARTS = 4  # of the data's solutions, from which each experiment descends
_RIVAL = 25.0  # in chi2: no fluctuation makes a higher solution the best one
_TOLERANCE = 1e-4
_PROBES = 256  # starts from anywhere in each batch: they find a solution that a few percent of the experiments prefer
_BETTER = 0.05  # in chi2: another minimum, not the same one more precisely


@dataclass(frozen=True)
class _Batch:
    """Pseudo-data, (n, points). A Gaussian prior counts as a measurement, so its mean is drawn again too."""

    values: Array
    means: Array
    minima: Minima


class Experiments:
    """Every part is tested on the same experiments, which depend on the seed alone."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem, self.seed = problem, seed
        self.limits = _limits(problem)
        self._batches: list[_Batch] = []
        with threadpool_limits(1):
            self.solutions = find_solutions(problem, np.random.default_rng([seed, 0]), None, self.limits)

    def solutions_of(self, rest: Problem) -> Solutions:
        rng = np.random.default_rng([self.seed, 1])
        starts = carried_over(_rivals(self.solutions), self.problem, rest, rng)
        return find_solutions(rest, rng, starts, _limits(rest))

    def rises(self, rest: Problem, solutions: Solutions) -> Iterator[Array]:
        """Those of one batch of experiments after another, for a `rest` that has these solutions."""
        rng, names = np.random.default_rng([self.seed, 1]), rest.data.datasets
        own = np.concatenate([self.problem.data.rows[name] for name in names])
        if self._like is not self.problem:
            rest = replace(rest, datasets=tuple(dataset for dataset in self._like.datasets if dataset.name in names))
        opened = list(self._opened(rest, solutions, rng))
        for number in count():
            batch = self._batch(number)
            # Each starts from the other's minimum too, so that neither misses a solution that the other has found.
            starts = [carried_over(batch.minima.points, self.problem, rest, rng)]
            starts += [] if rest.is_quadratic else list(_rivals(solutions))
            without = _searched(rest, batch.values[:, own], starts, _padded(batch.means, rest), rng)
            whole = batch.minima.values
            if not self.problem.is_quadratic:
                starts = [carried_over(without.points, rest, self.problem, rng), *opened]
                whole = np.fmin(whole, _minima(self._like, batch.values, starts, batch.means).values)
            yield whole - without.values

    def _opened(self, rest: Problem, solutions: Solutions, rng: np.random.Generator) -> Array:
        """The solutions of the `rest` that the real part rules out, and that its pseudo-data might allow."""
        points = carried_over(_rivals(solutions), rest, self.problem, rng)
        differences = (points[:, None] - _rivals(self.solutions)) / self.problem.prior.width
        distances = np.linalg.norm(differences[..., ~self.problem.is_from_error], axis=2)
        return np.delete(points, distances.argmin(axis=0), axis=0)

    @cached_property
    def _like(self) -> Problem:
        """A problem with the experiments' terms: an indefinite form has only its positive part there."""
        if (self.problem.likelihood.signs > 0).all():
            return self.problem
        return self.problem.simulated(self.solutions.points[self.solutions.best], np.random.default_rng(0))

    def _batch(self, number: int) -> _Batch:
        if number == len(self._batches):
            problem, rng = self._like, np.random.default_rng([self.seed, 2, number])
            size = int(np.clip(sum(len(batch.values) for batch in self._batches), _FIRST, _LARGEST))
            true = truths(problem, self.solutions.points[self.solutions.best, ~problem.is_from_error], size, rng)
            measured = problem.prior.gaussian & ~problem.is_from_error
            noise = np.where(measured, problem.prior.sigma, 0) * rng.standard_normal(true.shape)
            values, means = problem.likelihood.draw(problem.predict(true), rng), np.where(measured, true + noise, 0)
            minima = _searched(problem, values, list(_rivals(self.solutions)), means, rng)
            self._batches.append(_Batch(values, means, minima))
        return self._batches[number]


def _padded(means: Array, problem: Problem) -> Array:
    """What the config lists comes first in every problem, and the errors' nuisance parameters have means of zero."""
    from_errors = len(problem.parameters.from_errors)
    return np.pad(means[:, : len(problem.free) - from_errors], [(0, 0), (0, from_errors)])


def _limits(problem: Problem) -> Limits:
    return unlimited(problem) if problem.settings.ignore_limits else problem.prior.box


def _rivals(solutions: Solutions) -> Array:
    """The points of the lowest solutions, lowest first."""
    found = solutions.lowest_first
    return found.points[found.values < found.values[0] + _RIVAL][:_STARTS]


def _searched(
    problem: Problem, values: Array, starts: Sequence[Array], means: Array, rng: np.random.Generator
) -> Minima:
    """Pseudo-data can have solutions that the data lack. Where a probe finds one, every experiment tries it."""
    lowest = _minima(problem, values, starts, means)
    if problem.is_quadratic:
        return lowest
    probed = np.arange(_PROBES) % len(values)
    probes = _minima(problem, values[probed], [scattered(problem, _PROBES, rng)], means[probed])
    for _ in range(_STARTS):
        gains = np.where(np.isfinite(probes.values), lowest.values[probed], 0) - probes.values
        if gains.max() < _BETTER:
            break
        lowest = _minima(problem, values, [lowest.points, probes.points[gains.argmax()]], means)
    return lowest


def _minima(problem: Problem, values: Array, starts: Sequence[Array], means: Array) -> Minima:
    """The lowest minimum of `problem` with each experiment's data. A start is one point, or one for each experiment."""
    likelihood, points = problem.objective.plain
    # For the terms that are sums of squares, other data only move the residuals.
    moved = likelihood.residuals(values[:, points])
    noise = moved @ _shortening(problem).T
    left_over = (moved**2).sum(axis=1) - (noise**2).sum(axis=1)
    owner = np.repeat(np.arange(len(values)), len(starts))
    begin = np.concatenate(np.stack([np.broadcast_to(start, means.shape) for start in starts], axis=1))
    data = PseudoData(noise, values).select(owner)
    found = descend(problem, begin, limits=_limits(problem), data=data, means=means[owner], tolerance=_TOLERANCE)
    lowest = found.select(found.values.reshape(len(values), -1).argmin(axis=1) + len(starts) * np.arange(len(values)))
    return lowest._replace(values=lowest.values + left_over)


@lru_cache(maxsize=2)
def _shortening(problem: Problem) -> Array:
    """The minimiser has rows R in the place of the points' rows A. A move m of A is n of R, if R^T n = A^T m."""
    evaluator = evaluator_of(problem)
    long, short = problem.objective.whitened[0], evaluator.polynomial[: evaluator.squared]
    table = Polynomial.stack([long, short], long.names).table.toarray()
    table /= np.linalg.norm(table, axis=0) + np.finfo(float).tiny
    return np.linalg.lstsq(table[len(long) :].T, table[: len(long)].T)[0]
