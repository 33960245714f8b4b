"""Calibration by pseudo-experiments (Talts et al., arXiv:1804.06788).

If the truth is drawn from the prior and the data from the truth, a right posterior puts a uniformly distributed
share of its mass below the truth. That share is the rank.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, chdtrc

from bayesfit.arrays import Array, Arrays
from bayesfit.config.schema import Coefficient
from bayesfit.errors import InputError, suggest
from bayesfit.execution.executor import Executor, Report
from bayesfit.methods import registry
from bayesfit.methods.shared.allowed_region import AllowedRegion
from bayesfit.model.domain import require_room
from bayesfit.model.inequalities import names_in
from bayesfit.model.parameters import Parameters
from bayesfit.model.problem import Problem

_SAMPLES = 4000  # that the rank of chi2 is taken among
_ROUNDS, _DRAWS = 300, 1000  # so a truth is found if a hundred-thousandth of the prior has one
_SWEEPS = 30  # of redrawing each nuisance parameter: where half the offers are taken, none keeps its start
_BY_CHANCE = 0.002  # how rarely a right fit is called miscalibrated


@dataclass(frozen=True)
class Calibration:
    """`ranks` has a row for each experiment and a column for each of `names`. It is NaN where there is no bound.

    The last name is chi2, whose rank feels errors of the joint distribution that no single coefficient shows.
    """

    names: tuple[str, ...]
    ranks: Array
    trusted: Array
    from_prior: bool
    seed: int

    @property
    def counts(self) -> Array:
        return np.isfinite(self.ranks).sum(axis=0)

    def histograms(self) -> Array:
        """(names, bins), with about ten or more experiments to a bin."""
        bins = int(np.clip(len(self.ranks) // 10, 2, 10))
        return np.array([np.histogram(column[np.isfinite(column)], bins, (0, 1))[0] for column in self.ranks.T])

    def bands(self) -> Array:
        """(names, 2): where 95% of a flat histogram's bins lie."""
        share = 1 / self.histograms().shape[1]
        return (self.counts * share)[:, None] + np.outer(np.sqrt(self.counts * share * (1 - share)), [-1.96, 1.96])

    def coverage(self, level: float) -> tuple[Array, Array]:
        """How often the central interval held the truth, and the binomial error expected at that level."""
        counts = np.where(self.counts, self.counts, np.nan)
        return (np.abs(self.ranks - 0.5) <= level / 2).sum(axis=0) / counts, np.sqrt(level * (1 - level) / counts)

    def uniformity(self) -> Array:
        """For each name, the p-value of Pearson's test that its histogram is flat."""
        histograms = self.histograms()
        expected = np.where(self.counts, self.counts, np.nan)[:, None] / histograms.shape[1]
        return chdtrc(histograms.shape[1] - 1, ((histograms - expected) ** 2 / expected).sum(axis=1))

    @property
    def miscalibrated(self) -> list[str]:
        """The names whose ranks are not uniform, or whose 95% intervals miss too often, beyond chance."""
        # Poor mixing shows first in the far tails, which a histogram's bins are too wide to feel.
        misses = (np.abs(self.ranks - 0.5) > 0.475).sum(axis=0)
        chances = np.fmin(self.uniformity(), bdtrc(misses - 1, self.counts, 0.05))
        failed = 2 * len(self.names) * chances < _BY_CHANCE
        return [name for name, fails in zip(self.names, failed, strict=True) if fails]


def calibrate(
    problem: Problem, count: int, seed: int, executor: Executor, truth: Mapping[str, float] | None = None
) -> Calibration:
    """Fit `count` sets of pseudo-data, around draws from the prior or around `truth`, where absent names are the SM's.

    The nuisance parameters are always drawn from their priors.
    """
    names = list(problem.parameters.of_interest)
    point = None if truth is None else _point(problem, names, truth)
    rng = np.random.default_rng(seed)
    problem.simulated(truths(problem, point, 1, rng), rng)  # refuses at once

    def experiment(index: int, _: Report) -> Arrays:
        rng = np.random.default_rng([seed, index])
        [true] = truths(problem, point, 1, rng)
        pseudo = problem.simulated(true, rng)
        result = registry.fit(pseudo, int(rng.integers(2**31)), Executor())
        found = result.distribution.marginals
        ranks = [found[name].cdf(true[k]) if name in found else np.nan for k, name in enumerate(names)]
        chi2 = np.nan if result.samples is None else pseudo.chi2(result.samples[:_SAMPLES, : len(true)])
        ranks.append(float(np.mean(np.heaviside(pseudo.chi2(true)[0] - chi2, 0.5))))
        return {"ranks": np.array(ranks), "trusted": np.array(result.verdict.trusted)}

    done = executor.map("experiments", experiment, range(count))
    ranks, trusted = (np.array([each[key] for each in done]) for key in ("ranks", "trusted"))
    return Calibration((*names, "chi2"), ranks, trusted, truth is None, seed)


def truths(problem: Problem, point: Array | None, count: int, rng: np.random.Generator) -> Array:
    """Draws from the prior, or of the last parameters alone, where `point` gives the first ones.

    Where a prediction is undefined or a count is negative there are no data, so such a draw is made again.
    """
    given = np.zeros(0) if point is None else point
    found, region = np.zeros((0, len(problem.free))), AllowedRegion.of(_given(problem.parameters, given))
    if region.doubt:
        raise InputError(f"truths cannot be drawn. {region.doubt}")
    for attempt in range(_ROUNDS):
        drawn = region.draw(max(count, _DRAWS) if attempt else count, rng)
        points = np.hstack([np.tile(given, (len(drawn), 1)), drawn])
        with np.errstate(all="ignore"):
            found = np.vstack([found, points[problem.likelihood.can_draw(problem.predict(points))]])
        if len(found) >= count:
            return found[:count]
        if attempt and point is not None and len(found) < attempt * _DRAWS / _SWEEPS:
            starts = np.where(problem.is_from_error, 0, points)
            if len(starts := starts[problem.likelihood.can_draw(problem.predict(starts))]):
                return _one_at_a_time(problem, np.resize(starts, (count, len(problem.free))), rng)
    raise InputError(
        "pseudo-data cannot be drawn: nearly everywhere a prediction is undefined, or a count is negative. "
        "Narrow the priors, or choose another truth."
    )


def _given(parameters: Parameters, values: Array) -> Parameters:
    """With the first free parameters fixed at these values."""
    if not len(values):
        return parameters
    fixed = {name: Coefficient(value=value) for name, value in zip(parameters.free, values.tolist(), strict=False)}
    # An inequality between those that are given is not the draws' concern.
    require = [text for text in parameters.require if parameters.ancestors(names_in(text)) - fixed.keys()]
    needed = parameters.needed_for(
        {*parameters.free[len(values) :]}.union(*map(names_in, require)) & parameters.given.keys()
    )
    others = Parameters(needed | fixed, require, parameters.from_errors)
    require_room(others, "for the nuisance parameters at that truth")
    return others


def _one_at_a_time(problem: Problem, points: Array, rng: np.random.Generator) -> Array:
    """Among many nearly empty bins, a draw of all the errors' shifts at once always makes some count negative."""
    t, count = problem.predict(points), len(points)
    for _ in range(_SWEEPS):
        for column, shift in zip(np.flatnonzero(problem.is_from_error), problem.shifts.toarray(), strict=True):
            offered = rng.standard_normal(count)
            moved = t + np.outer(offered - points[:, column], shift)
            taken = problem.likelihood.can_draw(moved)
            points[taken, column], t[taken] = offered[taken], moved[taken]
    return points


def _point(problem: Problem, names: list[str], truth: Mapping[str, float]) -> Array:
    if unknown := min(truth.keys() - set(names), default=None):
        raise InputError(f"{unknown!r} is not a free coefficient. {suggest(unknown, names)}")
    point = np.array([truth.get(name, problem.parameters.sm[name]) for name in names])
    inside = (point >= problem.prior.low[: len(names)]) & (point <= problem.prior.high[: len(names)])
    if not inside.all():
        index = inside.argmin()
        raise InputError(f"{names[index]} = {point[index]:g} is outside its prior. Give it a value within.")
    fixed = {name: Coefficient(value=value) for name, value in zip(names, point.tolist(), strict=True)}
    require_room(Parameters(problem.parameters.given | fixed, problem.parameters.require), "for that truth")
    return point
