"""What may be said of a mass scan: its allowed masses, less any limit that no data set, and its verdict."""

from collections.abc import Sequence

import numpy as np

from bayesfit.methods.reaches import Reach, can_reach, profile_marks, reach_checks
from bayesfit.result.verdict import AT_CURVE_EDGE, SEVERAL_SOLUTIONS, UNCONSTRAINED, Check, Verdict
from bayesfit.studies.mass_limits import Intervals, MassCurve

_TOUCHING = 1e-4  # of the mass, and of each coupling's prior: a wall this near holds a minimum
_RIVAL = 100.0  # in chi2: a search that ends further above the best has found nothing that matters


def judged(curve: MassCurve, levels: Sequence[float]) -> tuple[dict[float, Intervals], Verdict]:
    """The allowed masses at each level, which must include 0.95. The verdict is on those."""
    allowed = {level: curve.allowed(level) for level in levels}
    name, problem = curve.chi2.name, curve.chi2.problem(curve.best_mass)
    checks, marks = [_search_check(curve)], set()
    if can_reach(problem):
        checks += reach_checks(problem, [_reach(curve, allowed[0.95])], "the best fit or a limit")
        marks = _marks_at(curve, curve.best_mass)
        for level, intervals in allowed.items():
            at_ends = {end: _marks_at(curve, end) for interval in intervals for end in interval if np.isfinite(end)}
            allowed[level] = _opened(intervals, [end for end, own in at_ends.items() if AT_CURVE_EDGE in own])
            marks = marks.union(*at_ends.values())
    if allowed[0.95] == [(-np.inf, np.inf)]:
        marks.add(UNCONSTRAINED)
    elif len(allowed[0.95]) > 1:
        marks.add(SEVERAL_SOLUTIONS)
    return allowed, Verdict(tuple(checks)).with_marks({name: sorted(marks)})


def _search_check(curve: MassCurve) -> Check:
    lightest, top = curve.chi2.grid[0], curve.minimum + _RIVAL
    if all(found["complete"] for mass, found in curve.known.items() if mass >= lightest or found["chi2"] < top):
        return Check("solutions", True, "every dip of chi2 that was found has been followed to its bottom.")
    return Check("solutions", False, "at some masses the search was still finding minima. Raise fit.starts.")


def _marks_at(curve: MassCurve, mass: float) -> set[str]:
    problem, column = curve.chi2.problem(mass), curve.chi2.column
    steps, (low, high) = _TOUCHING * problem.prior.width, np.array(problem.prior.box)
    steps[column], low[column], high[column] = _TOUCHING * mass, 0, np.inf
    found = profile_marks(problem, curve.point(mass)[None], steps, (low, high))
    return {mark for mark, applies in found.items() if applies.any()}


def _reach(curve: MassCurve, intervals: Intervals) -> Reach:
    """At the best mass and at the limits, each with its own running."""
    masses = [curve.best_mass, *(end for interval in intervals for end in interval if np.isfinite(end))]
    return Reach(*np.max([Reach.of_minimum(curve.chi2.problem(mass), curve.point(mass)) for mass in masses], axis=0))


def _opened(intervals: Intervals, unknown: list[float]) -> Intervals:
    """Beyond a table's edge nothing is known, so a gap that starts or ends at one excludes nothing."""
    ends = [-np.inf, *(end for interval in intervals for end in interval), np.inf]
    gaps = [gap for gap in zip(ends[::2], ends[1::2], strict=True) if gap[0] < gap[1] and not set(gap) & set(unknown)]
    ends = [-np.inf, *(end for gap in gaps for end in gap), np.inf]
    return [(low, high) for low, high in zip(ends[::2], ends[1::2], strict=True) if low < high]
