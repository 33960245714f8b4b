"""Pseudo-experiments about the best fit: how far the least chi2 rises when a part of the data joins the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from bayesfit.arrays import Array
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import Problem
from bayesfit.numerics.evaluator import evaluator_of
from bayesfit.numerics.minimise import Limits, Minima, descend
from bayesfit.numerics.search import find_solutions, unlimited
from bayesfit.studies.parts import By, carried_over, without

_BATCH = 50
_ENOUGH = 20  # experiments beyond the data's own rise, which fix a p-value to about a fifth of itself
_STARTS = 4  # of the data's solutions, from which each experiment descends
_RIVAL = 25.0  # in chi2: no fluctuation makes a higher solution the best one
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class _Batch:
    """Problems with pseudo-data. A Gaussian prior counts as a measurement, so its mean is drawn again too."""

    problems: list[Problem]
    means: Array
    minima: Minima


class Experiments:
    """Every part is tested on the same experiments, which depend on the seed alone."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem, self.seed = problem, seed
        self._batches: list[_Batch] = []
        with threadpool_limits(1):
            self.best = _rivals(problem, np.random.default_rng([seed, 0]))

    def rises(self, by: By, label: str, most: int) -> tuple[float, Array]:
        """That of the data, and those of as many experiments as it takes to place it among them."""
        rest, rng = without(self.problem, by, label), np.random.default_rng([self.seed, 1])
        best = _rivals(rest, rng, carried_over(self.best.points, self.problem, rest, rng))
        observed, simulated = float(self.best.values[0] - best.values[0]), np.zeros(0)
        while len(simulated) < most and np.sum(simulated >= observed - _TOLERANCE) < _ENOUGH:
            batch = self._batch(len(simulated) // _BATCH)
            # From the whole fit's minimum too, so that the rest's is never the higher.
            starts = [carried_over(batch.minima.points, self.problem, rest, rng), *best.points]
            means = _padded(batch.means, rest)
            least = _minima(rest, batch.problems, starts, means).values
            simulated = np.append(simulated, batch.minima.values - least)
        return observed, simulated[:most]

    def _batch(self, number: int) -> _Batch:
        if number == len(self._batches):
            problem, rng = self.problem, np.random.default_rng([self.seed, 2, number])
            nuisance = np.isin(problem.free, problem.parameters.nuisances)
            noise = rng.standard_normal((_BATCH, len(problem.free)))
            truths = np.where(nuisance, noise, self.best.points[0])
            measured = problem.prior.gaussian & ~nuisance
            means = np.where(measured, truths + np.where(measured, problem.prior.sigma, 0) * noise, 0)
            problems = [problem.simulated(truth, rng) for truth in truths]
            self._batches.append(_Batch(problems, means, _minima(problem, problems, list(self.best.points), means)))
        return self._batches[number]


def _padded(means: Array, problem: Problem) -> Array:
    """The coefficients come first in every problem, and the nuisance parameters' means are zero."""
    count = len(problem.free) - len(problem.parameters.nuisances)
    return np.pad(means[:, :count], [(0, 0), (0, len(problem.parameters.nuisances))])


def _limits(problem: Problem) -> Limits:
    return unlimited(problem) if problem.settings.ignore_limits else problem.prior.box


def _rivals(problem: Problem, rng: np.random.Generator, starts: Array | None = None) -> Minima:
    """The lowest solutions, lowest first."""
    found = find_solutions(problem, rng, starts, _limits(problem)).lowest_first
    return found.select(np.flatnonzero(found.values < found.values[0] + _RIVAL)[:_STARTS])


def _minima(problem: Problem, experiments: Sequence[Problem], starts: Sequence[Array], means: Array) -> Minima:
    """The lowest minimum of `problem` with each experiment's data. A start is one point, or one for each experiment."""
    points = np.stack([np.broadcast_to(start, means.shape) for start in starts], axis=1)
    datasets = [tuple(own for own in each.datasets if own.name in problem.data.rows) for each in experiments]
    if problem.objective.rest is None and (problem.objective.signs > 0).all():
        values = np.array([np.concatenate([dataset.values for dataset in own]) for own in datasets])
        found = _all_at_once(problem, values, points, means)
    else:
        each = [
            descend(replace(problem, datasets=own), begin, limits=_limits(problem), means=mean, tolerance=_TOLERANCE)
            for own, begin, mean in zip(datasets, points, means, strict=True)
        ]
        found = Minima(*map(np.concatenate, zip(*each, strict=True)))
    lowest = found.values.reshape(points.shape[:2]).argmin(axis=1)
    return found.select(lowest + len(starts) * np.arange(len(means)))


def _all_at_once(problem: Problem, values: Array, points: Array, means: Array) -> Minima:
    """Where chi2 is a sum of squares, other data only move the residuals, and no problem need be built for them."""
    moved = problem.likelihood.residuals(values)[:, problem.objective.whitened[2]]
    noise = moved @ _shortening(problem).T
    left_over = (moved**2).sum(axis=1) - (noise**2).sum(axis=1)
    noise, means, left_over = (np.repeat(each, points.shape[1], axis=0) for each in (noise, means, left_over))
    starts = np.concatenate(points)
    found = descend(problem, starts, limits=_limits(problem), noise=noise, means=means, tolerance=_TOLERANCE)
    return found._replace(values=found.values + left_over)


@lru_cache(maxsize=2)
def _shortening(problem: Problem) -> Array:
    """The minimiser has rows R in the place of the points' rows A. A move m of A is n of R, if R^T n = A^T m."""
    long, short = problem.objective.whitened[0], evaluator_of(problem).polynomial
    table = Polynomial.stack([long, short], long.names).table.toarray()
    table /= np.linalg.norm(table, axis=0) + np.finfo(float).tiny
    return np.linalg.lstsq(table[len(long) :].T, table[: len(long)].T)[0]
