"""What may be said of a mass scan: its allowed masses, less any limit that no data set, and its verdict."""

from collections.abc import Sequence

import numpy as np

from bayesfit.result.verdict import AT_CURVE_EDGE, SEVERAL_SOLUTIONS, UNCONSTRAINED, Check, Verdict
from bayesfit.studies.masses.allowed import HOPELESS, Intervals, MassCurve
from bayesfit.verdict.validity import Validity, needs_judging, validity_checks
from bayesfit.verdict.wall_marks import profile_marks

_TOUCHING = 1e-4  # of the mass, and of each coupling's prior: a wall this near holds a minimum


def judged(curve: MassCurve, levels: Sequence[float]) -> tuple[dict[float, Intervals], Verdict]:
    """The allowed masses at each level, which must include 0.95. The verdict is on those."""
    allowed = {level: curve.allowed(level) for level in levels}
    checks, marks = [_search_check(curve)], set[str]()
    if needs_judging(curve.chi2.latest):
        ends = {end for intervals in allowed.values() for interval in intervals for end in interval if np.isfinite(end)}
        # The best mass comes last, as the result takes its problem.
        found = {mass: _at(curve, mass) for mass in [*sorted(ends), curve.best_mass]}
        checks += validity_checks(curve.chi2.latest, [own for _, own in found.values()], "the best fit or a limit")
        marks = marks.union(*(own for own, _ in found.values()))
        unknown = [end for end in ends if AT_CURVE_EDGE in found[end][0]]
        allowed = {level: _opened(intervals, unknown) for level, intervals in allowed.items()}
    if allowed[0.95] == [(-np.inf, np.inf)]:
        marks.add(UNCONSTRAINED)
    elif len(allowed[0.95]) > 1:
        marks.add(SEVERAL_SOLUTIONS)
    return allowed, Verdict(tuple(checks)).with_marks({curve.chi2.name: sorted(marks)})


def _search_check(curve: MassCurve) -> Check:
    lightest, top = curve.chi2.grid[0], curve.minimum + HOPELESS
    if all(found["complete"] for mass, found in curve.known.items() if mass >= lightest or found["chi2"] < top):
        return Check("solutions", True, "every dip of chi2 that was found has been followed to its bottom.")
    return Check("solutions", False, "at some masses the search was still finding minima. Raise fit.starts.")


def _at(curve: MassCurve, mass: float) -> tuple[set[str], Validity]:
    """The marks and the validity of the best point at one mass, with its own running."""
    problem, column, point = curve.chi2.problem(mass), curve.chi2.column, curve.point(mass)
    steps, (low, high) = _TOUCHING * problem.prior.width, np.array(problem.prior.box)
    steps[column], low[column], high[column] = _TOUCHING * mass, 0, np.inf
    found = profile_marks(problem, point[None], steps, (low, high))
    return {mark for mark, applies in found.items() if applies.any()}, Validity.of_minimum(problem, point)


def _opened(intervals: Intervals, unknown: list[float]) -> Intervals:
    """Beyond a table's edge nothing is known, so a gap that starts or ends at one excludes nothing."""
    ends = [-np.inf, *(end for interval in intervals for end in interval), np.inf]
    gaps = [gap for gap in zip(ends[::2], ends[1::2], strict=True) if gap[0] < gap[1] and not set(gap) & set(unknown)]
    ends = [-np.inf, *(end for gap in gaps for end in gap), np.inf]
    return [(low, high) for low, high in zip(ends[::2], ends[1::2], strict=True) if low < high]
