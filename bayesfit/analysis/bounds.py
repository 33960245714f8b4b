"""Bounds on each coefficient, for every fit method."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bayesfit.analysis.best_fit import best_fit
from bayesfit.analysis.scope import checked_level
from bayesfit.result.edges import quoted_interval
from bayesfit.result.marginal import Interval, Marginal
from bayesfit.result.result import Result
from bayesfit.result.verdict import UNCONSTRAINED


@dataclass(frozen=True)
class Bound:
    """All that is quoted of one coefficient. Where it is unconstrained, the limits are infinite and the rest NaN.

    `low` and `high` are as in `bounds`, and `intervals` is the highest-density region. `sm` is its value in the SM.
    """

    level: float
    low: float
    high: float
    intervals: tuple[Interval, ...] = ()
    median: float = np.nan
    mean: float = np.nan
    std: float = np.nan
    pull: float = np.nan
    reach: float = np.nan
    marks: tuple[str, ...] = ()
    sm: float = 0.0

    @property
    def constrained(self) -> bool:
        return bool(self.intervals)

    @property
    def spans_gap(self) -> bool:
        """Whether the interval from `low` to `high` holds values that lie between two solutions."""
        return any(self.low < after.low and before.high < self.high for before, after in pairwise(self.intervals))


def marginals(result: Result) -> dict[str, Marginal]:
    return result.distribution.marginals


def bounds(result: Result, level: float = 0.95, central: bool = False) -> dict[str, tuple[float, float]]:
    """The interval that holds `level` of each distribution, or infinities for a name that has none.

    With F the distribution function, it runs from F = (1 - level) / 2 to F = (1 + level) / 2. Where the density peaks
    at an edge it starts at that edge instead, unless `central` is set: an upper limit is at F = level.
    """
    checked_level(level)
    distribution = result.distribution
    found = dict.fromkeys(distribution.names, (-np.inf, np.inf))
    for name, marginal in distribution.marginals.items():
        marks = () if central else result.verdict.marks.get(name, ())
        found[name] = quoted_interval(result.problem.parameters, name, marginal, marks, level)
    return found


def summary(result: Result, level: float = 0.95) -> dict[str, Bound]:
    """Each coefficient's bounds, with pull = (mean - SM) / std and reach = h^(-1 / (dimension - 4)) TeV.

    Here h is half the width of the 95% interval.
    """
    checked_level(level)
    return {name: _bound(result, name, level) for name in result.distribution.names}


def summaries(result: Result, levels: list[float]) -> list[dict[str, Bound]]:
    return [summary(result, level) for level in levels]


def best_values(result: Result) -> dict[str, float]:
    """The best fit of each coefficient: the joint one, or that of its own individual or widest pairwise fit."""
    return result.distribution.separate_best_values or best_fit(result).values


def _bound(result: Result, name: str, level: float) -> Bound:
    parameters, marks = result.problem.parameters, tuple(result.verdict.marks.get(name, ()))
    marginal = result.distribution.marginals.get(name)
    if marginal is None or UNCONSTRAINED in marks:
        return Bound(level, -np.inf, np.inf, marks=marks)
    mean, std = marginal.moments()
    mean, median = _without_rounding(mean, std), _without_rounding(float(marginal.quantile(0.5)), std)
    low, high = quoted_interval(parameters, name, marginal, marks, 0.95)
    return Bound(
        level,
        *quoted_interval(parameters, name, marginal, marks, level),
        intervals=tuple(marginal.highest_density(level)),
        median=median,
        mean=mean,
        std=std,
        pull=mean / std if std else np.nan,
        reach=((high - low) / 2) ** -0.5 if high > low else np.nan,
        marks=marks,
    )


def _without_rounding(value: float, std: float) -> float:
    """The centre of a symmetric distribution is zero, not 1e-17."""
    return 0.0 if abs(value) < 1e-9 * std else value
