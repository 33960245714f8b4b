"""The bound to quote. Tables, figures, studies and their files all take it from `quoted`, and so they agree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bayesfit.analysis.scope import checked_level
from bayesfit.arrays import Array
from bayesfit.methods.shared.separate_fits import separate_fits
from bayesfit.result.curves import PAIR_MARKS
from bayesfit.result.distribution import PairBound
from bayesfit.result.edges import one_sided
from bayesfit.result.marginal import GridMarginal, Marginal
from bayesfit.result.result import Result
from bayesfit.result.verdict import SEVERAL_SOLUTIONS, UNCONSTRAINED, UPPER_LIMIT

_MARKED_LEVEL = 0.95  # at which a verdict gives its marks

Side = Literal["upper", "lower", ""]


@dataclass(frozen=True)
class Quoted:
    """One interval, or the highest-density ones where there are several solutions, or none if there is no bound.

    If it is a `limit`, the interval's other end is only the edge of the prior. `trusted` is the fit's verdict.
    """

    intervals: tuple[tuple[float, float], ...] = ()
    marks: tuple[str, ...] = ()
    limit: Side = ""
    trusted: bool = True

    @property
    def low(self) -> float:
        """Where the first interval starts, or NaN."""
        return self.intervals[0][0] if self.intervals else np.nan

    @property
    def high(self) -> float:
        """Where the last interval ends, or NaN."""
        return self.intervals[-1][1] if self.intervals else np.nan

    @property
    def width(self) -> float:
        """Across all the solutions. The masses that a scan allows may have no upper end, and so no width."""
        width = self.high - self.low
        return width if math.isfinite(width) else np.nan

    @property
    def finest(self) -> float:
        """The width of its narrowest interval."""
        return min((high - low for low, high in self.intervals), default=np.nan)

    def listed(self) -> list[list[float | None]] | None:
        """The intervals as CSV and JSON have them, with `None` for an open end, or in place of all if it has none."""
        if not self.intervals:
            return None
        return [[end if math.isfinite(end) else None for end in interval] for interval in self.intervals]

    def unmarked(self) -> "Quoted":
        """To stand beside a wider bound that shows the marks."""
        return replace(self, marks=())


def quoted(result: Result, level: float = 0.95) -> dict[str, Quoted]:
    """Of the coefficients, and of the nuisance parameters that have a distribution."""
    return {name: quoted_of(result, name, level) for name in [*result.distribution.names, *nuisance_names(result)]}


def quoted_of(result: Result, name: str, level: float) -> Quoted:
    """Solutions that lie apart at 95% are quoted apart at lower levels too."""
    checked_level(level)
    marks = tuple(result.verdict.marks.get(name, ()))
    unbounded = Quoted(marks=marks, trusted=result.verdict.trusted)
    if (allowed := result.distribution.allowed(name, level)) is not None:
        return _of_scan(unbounded, allowed, level)
    marginal = result.distribution.marginals.get(name)
    if marginal is None or UNCONSTRAINED in marks:
        return unbounded
    if len(marginal.highest_density(max(level, _MARKED_LEVEL))) > 1:
        return replace(unbounded, intervals=_apart(marginal, level))
    if from_edge := one_sided(result.problem.parameters, name, marginal, marks, level):
        return replace(unbounded, intervals=(from_edge,), limit=_side(marks))
    return replace(unbounded, intervals=(marginal.central(level),))


def pair_quoted(result: Result, pair: PairBound) -> list[Quoted]:
    """At 68% and at 95%. Separate solutions are not stored, so such a pair's fit is made again."""
    if (result.distribution.partners or {}).get(pair.name) == pair.partner:
        return [quoted_of(result, pair.name, level) for level in (0.68, 0.95)]
    # A mark that is not judged pair by pair may hold for any pair.
    marks = (*pair.marks, *(mark for mark in result.verdict.marks.get(pair.name, ()) if mark not in PAIR_MARKS))
    unbounded = Quoted(marks=marks, trusted=result.verdict.trusted)
    if UNCONSTRAINED in marks:
        return [unbounded] * len(pair.limits)
    if SEVERAL_SOLUTIONS in marks:
        members = np.array([[result.problem.free.index(name) for name in (pair.name, pair.partner)]])
        marginal = GridMarginal(*separate_fits(result.problem, members, result.seed).curves[0])
        return [replace(unbounded, intervals=_apart(marginal, level)) for level in (0.68, 0.95)]
    if np.isfinite(pair.one_sided).all():
        return [replace(unbounded, intervals=((a, b),), limit=_side(marks)) for a, b in pair.one_sided.tolist()]
    return [replace(unbounded, intervals=((low, high),)) for low, high in pair.limits.tolist()]


def nuisance_names(result: Result) -> list[str]:
    """Individual and pairwise fits integrate the nuisance parameters out, and have none."""
    return [name for name in result.problem.parameters.nuisances if name in result.distribution.marginals]


def reach(result: Result, name: str, level: float = 0.95) -> float:
    """The scale in TeV that a bound probes, for a coupling of one: (width / 2)^(-1 / (dimension - 4)).

    It is NaN for a parameter that is no Wilson coefficient, or has no distribution.
    """
    parameters = result.problem.parameters
    if name not in result.distribution.marginals or not parameters.is_wilson(name):
        return np.nan
    width = quoted_of(result, name, level).width
    return (width / 2) ** (-1 / (parameters.dimension(name) - 4)) if width > 0 else np.nan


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


def _apart(marginal: Marginal, level: float) -> tuple[tuple[float, float], ...]:
    return tuple((low, high) for low, high, _ in marginal.highest_density(level))


def _of_scan(unbounded: Quoted, allowed: list[tuple[float, float]], level: float) -> Quoted:
    """A scan that has no limit at 95% may have one at a lower level."""
    if allowed == [(-np.inf, np.inf)] or (UNCONSTRAINED in unbounded.marks and level >= _MARKED_LEVEL):
        return unbounded
    return replace(unbounded, intervals=tuple(allowed))


def _side(marks: tuple[str, ...]) -> Side:
    return "upper" if UPPER_LIMIT in marks else "lower"
