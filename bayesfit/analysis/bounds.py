"""Each coefficient's central interval, moments and highest-density region. The bound to quote is in `quoted`."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bayesfit.analysis.best_fit import best_fit
from bayesfit.analysis.quoted import nuisance_names, quoted_of, reach
from bayesfit.analysis.scope import checked_level
from bayesfit.result.distribution import Distribution
from bayesfit.result.marginal import Interval
from bayesfit.result.result import Result
from bayesfit.result.verdict import UNCONSTRAINED, UPPER_LIMIT


@dataclass(frozen=True)
class Bound:
    """All that is known of one coefficient. Where it is unconstrained, the limits are infinite and the rest NaN.

    `low` and `high` are the central interval, and `intervals` the highest-density region. Where a limit is to be
    quoted, `one_sided` is the interval from the edge, and `limit` its other end. `sm` is the value in the SM.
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
    one_sided: tuple[float, float] | None = None

    @property
    def limit(self) -> float:
        """The upper or the lower limit, as the marks say, or NaN."""
        if self.one_sided is None:
            return np.nan
        return self.one_sided[1] if UPPER_LIMIT in self.marks else self.one_sided[0]

    @property
    def constrained(self) -> bool:
        return bool(self.intervals)

    @property
    def spans_gap(self) -> bool:
        """Whether the central interval holds values that lie between two solutions."""
        return any(self.low < after.low and before.high < self.high for before, after in pairwise(self.intervals))


def bounds(result: Result, level: float = 0.95) -> dict[str, tuple[float, float]]:
    """The central interval that holds `level` of each distribution, or infinities for a name that has none.

    With F the distribution function, F(low) = (1 - level) / 2 and F(high) = (1 + level) / 2.
    """
    checked_level(level)
    return {name: _ends(result.distribution, name, level) for name in result.distribution.names}


def summary(result: Result, level: float = 0.95) -> dict[str, Bound]:
    """Each coefficient's bounds, with pull = (mean - SM) / std, and the reach of its quoted 95% bound."""
    checked_level(level)
    return {name: _bound(result, name, level) for name in result.distribution.names}


def nuisances(result: Result, level: float = 0.95) -> dict[str, Bound]:
    """The nuisance parameters, in sigmas of their priors. Individual and pairwise fits integrate them out."""
    checked_level(level)
    return {name: _bound(result, name, level) for name in nuisance_names(result)}


def all_bounds(result: Result, level: float = 0.95) -> dict[str, Bound]:
    """Of the coefficients, and of the nuisance parameters too."""
    return summary(result, level) | nuisances(result, level)


def central(result: Result, name: str, level: float) -> tuple[float, float]:
    """The central interval as files give it: NaN if it is only the prior's, or if there is no distribution."""
    marginal = result.distribution.marginals.get(name)
    if marginal is None or UNCONSTRAINED in result.verdict.marks.get(name, ()):
        return np.nan, np.nan
    return marginal.central(level)


def best_values(result: Result) -> dict[str, float]:
    """The best fit of each coefficient: the joint one, or that of its own individual or widest pairwise fit."""
    return result.distribution.separate_best_values or best_fit(result).values


def _ends(distribution: Distribution, name: str, level: float) -> tuple[float, float]:
    allowed = distribution.allowed(name, level)
    if allowed is not None:
        return allowed[0][0], allowed[-1][1]
    marginal = distribution.marginals.get(name)
    return (-np.inf, np.inf) if marginal is None else marginal.central(level)


def _bound(result: Result, name: str, level: float) -> Bound:
    quote, sm = quoted_of(result, name, level), result.problem.parameters.sm[name]
    if not quote.intervals:
        return Bound(level, -np.inf, np.inf, marks=quote.marks, sm=sm)
    marginal = result.distribution.marginals.get(name)
    if marginal is None:  # a scan has allowed ranges in its place
        intervals = tuple(Interval(low, high, np.nan) for low, high in quote.intervals)
        return Bound(level, quote.low, quote.high, intervals, marks=quote.marks, sm=sm)
    mean, std = marginal.moments()
    mean, median = _without_rounding(mean, sm, std), _without_rounding(float(marginal.quantile(0.5)), sm, std)
    return Bound(
        level,
        *marginal.central(level),
        intervals=tuple(marginal.highest_density(level)),
        median=median,
        mean=mean,
        std=std,
        pull=(mean - sm) / std if std else np.nan,
        reach=reach(result, name),
        marks=quote.marks,
        sm=sm,
        one_sided=quote.intervals[0] if quote.limit else None,
    )


def _without_rounding(value: float, sm: float, std: float) -> float:
    """The centre of a symmetric distribution is the SM's value, and not 1e-17 off it."""
    return sm if abs(value - sm) < 1e-9 * std else value
