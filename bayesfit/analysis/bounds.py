"""Bounds on each coefficient, for every fit method."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bayesfit.analysis.best_fit import best_fit
from bayesfit.analysis.scope import checked_level
from bayesfit.model.parameters import Parameters
from bayesfit.result.distribution import Distribution
from bayesfit.result.edges import one_sided
from bayesfit.result.marginal import Interval
from bayesfit.result.result import Result
from bayesfit.result.verdict import UNCONSTRAINED, UPPER_LIMIT


@dataclass(frozen=True)
class Bound:
    """All that is quoted of one coefficient. Where it is unconstrained, the limits are infinite and the rest NaN.

    `low` and `high` are the central interval, and `intervals` the highest-density region. Where the density peaks at
    an edge, `one_sided` is the interval from that edge, and `limit` its other end. `sm` is the value in the SM.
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
    """Each coefficient's bounds, with pull = (mean - SM) / std, and the reach of its 95% interval."""
    checked_level(level)
    return {name: _bound(result, name, level) for name in result.distribution.names}


def nuisances(result: Result, level: float = 0.95) -> dict[str, Bound]:
    """The nuisance parameters, in sigmas of their priors. Individual and pairwise fits integrate them out."""
    checked_level(level)
    known = [name for name in result.problem.parameters.nuisances if name in result.distribution.marginals]
    return {name: _bound(result, name, level) for name in known}


def best_values(result: Result) -> dict[str, float]:
    """The best fit of each coefficient: the joint one, or that of its own individual or widest pairwise fit."""
    return result.distribution.separate_best_values or best_fit(result).values


def reach(parameters: Parameters, name: str, low: float, high: float) -> float:
    """The scale in TeV that an interval probes, for a coupling of one: ((high - low) / 2)^(-1 / (dimension - 4)).

    It is NaN for a parameter that is no Wilson coefficient.
    """
    if not parameters.is_wilson(name) or not high > low:
        return np.nan
    return ((high - low) / 2) ** (-1 / (parameters.dimension(name) - 4))


def _ends(distribution: Distribution, name: str, level: float) -> tuple[float, float]:
    allowed = distribution.allowed(name, level)
    if allowed is not None:
        return (allowed[0][0], allowed[-1][1]) if allowed else (np.nan, np.nan)
    marginal = distribution.marginals.get(name)
    return (-np.inf, np.inf) if marginal is None else marginal.central(level)


def _bound(result: Result, name: str, level: float) -> Bound:
    parameters, marks = result.problem.parameters, tuple(result.verdict.marks.get(name, ()))
    allowed = result.distribution.allowed(name, level)
    if allowed is not None:
        intervals = tuple(Interval(low, high, np.nan) for low, high in allowed)
        return Bound(level, *_ends(result.distribution, name, level), intervals, marks=marks)
    marginal, sm = result.distribution.marginals.get(name), parameters.sm[name]
    if marginal is None or UNCONSTRAINED in marks:
        return Bound(level, -np.inf, np.inf, marks=marks, sm=sm)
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
        reach=reach(parameters, name, *marginal.central(0.95)),
        marks=marks,
        sm=sm,
        one_sided=one_sided(parameters, name, marginal, marks, level),
    )


def _without_rounding(value: float, sm: float, std: float) -> float:
    """The centre of a symmetric distribution is the SM's value, and not 1e-17 off it."""
    return sm if abs(value - sm) < 1e-9 * std else value
