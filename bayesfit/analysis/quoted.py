"""A bound as papers quote it. Tables and figures all take it from here, and so they agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesfit.analysis.bounds import Bound, nuisances, reach, summary
from bayesfit.arrays import Array
from bayesfit.result.distribution import PairBound
from bayesfit.result.marginal import Marginal
from bayesfit.result.result import Result
from bayesfit.result.verdict import UNCONSTRAINED, UPPER_LIMIT


@dataclass(frozen=True)
class Quoted:
    """One interval, or the highest-density ones where there are several solutions, or none if there is no bound.

    If it is a `limit`, the interval's other end is only the edge of the prior. `width` spans all the solutions.
    """

    intervals: tuple[tuple[float, float], ...] = ()
    marks: tuple[str, ...] = ()
    limit: Literal["upper", "lower", ""] = ""
    width: float = np.nan

    @property
    def finest(self) -> float:
        """The width of its narrowest interval."""
        return min((high - low for low, high in self.intervals), default=np.nan)


def all_bounds(result: Result, level: float = 0.95) -> dict[str, Bound]:
    """Of the coefficients, and of the nuisance parameters too."""
    return summary(result, level) | nuisances(result, level)


def quoted(result: Result, level: float = 0.95) -> dict[str, Quoted]:
    """Solutions that lie apart at 95% are quoted apart at lower levels too."""
    found, wider = all_bounds(result, level), all_bounds(result, max(level, 0.95))
    return {name: _quoted(bound, len(wider[name].intervals) > 1) for name, bound in found.items()}


def pair_quoted(pair: PairBound) -> list[Quoted]:
    """At 68% and at 95%. Only the central intervals are stored of a pair with several solutions."""
    if UNCONSTRAINED in pair.marks:
        return [Quoted(marks=pair.marks)] * len(pair.limits)
    if np.isfinite(pair.one_sided).all():
        return [_one_sided(low, high, pair.marks) for low, high in pair.one_sided]
    return [Quoted(((low, high),), pair.marks, width=high - low) for low, high in pair.limits]


def reaches(result: Result, level: float = 0.95) -> dict[str, float]:
    """The reach of each central interval at any level."""
    found = summary(result, level).items()
    return {name: reach(result.problem.parameters, name, b.low, b.high) for name, b in found if np.isfinite(b.reach)}


def width_ratios(result: Result, reference: Result, names: Sequence[str], level: float = 0.95) -> Array:
    """The widths of one fit's bounds over another's: NaN unless both have one."""

    def widths(fit: Result) -> Array:
        found = quoted(fit, level)
        return np.array([found.get(name, Quoted()).width or np.nan for name in names])

    return widths(result) / widths(reference)


def in_percent(sm: float) -> float:
    """The factor that turns a departure into percent of the SM value. A shift from zero is relative already."""
    return 100 / (abs(sm) or 1)


def marginal_chi2(marginal: Marginal) -> tuple[Array, Array]:
    """A grid, and -2 ln of the density on it over its peak."""
    grid, density = marginal.curve
    return grid, -2 * np.log(np.maximum(density / density.max(), 1e-30))


def _quoted(bound: Bound, apart: bool) -> Quoted:
    if not bound.constrained:
        return Quoted(marks=bound.marks)
    if apart:
        intervals = tuple((low, high) for low, high, _ in bound.intervals)
        return Quoted(intervals, bound.marks, width=_finite(bound.high - bound.low))
    if bound.one_sided is not None:
        return _one_sided(*bound.one_sided, bound.marks)
    return Quoted(((bound.low, bound.high),), bound.marks, width=_finite(bound.high - bound.low))


def _one_sided(low: float, high: float, marks: tuple[str, ...]) -> Quoted:
    return Quoted(((low, high),), marks, "upper" if UPPER_LIMIT in marks else "lower", high - low)


def _finite(width: float) -> float:
    """The masses that a scan allows have no upper end, and so no width."""
    return width if np.isfinite(width) else np.nan
