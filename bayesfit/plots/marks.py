"""How figures show the marks of bounds."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.markers import CARETLEFTBASE, CARETRIGHTBASE

from bayesfit.analysis.quoted import Quoted
from bayesfit.plots.legends import Entries, line
from bayesfit.plots.lettering import literal
from bayesfit.plots.style import WARNING, Style
from bayesfit.result import verdict

ENDLESS: Style = {"ls": (0, (1, 2)), "lw": 1.0}  # across the row of a coefficient that has no bound
FAILED: Style = {"marker": "x", "color": WARNING, "ls": "none", "ms": 7, "mew": 1.2, "zorder": 5}
OFF_AXIS = "off the axis"

_OPEN: Style = {"ls": "none", "ms": 4, "mew": 0.7, "mfc": "none"}
_MARKERS: dict[str, Style] = {
    verdict.CUT_BY_PRIOR: _OPEN | {"marker": "x", "mew": 0.9},
    verdict.ON_INEQUALITY: _OPEN | {"marker": "h", "ms": 4.5},
    verdict.SEVERAL_SOLUTIONS: _OPEN | {"marker": "D", "ms": 3, "mfc": "white"},
    verdict.SET_BY_PRIOR_OF: _OPEN | {"marker": "o"},
    verdict.SOLUTION_BEYOND: _OPEN | {"marker": "s"},
    verdict.NEARLY_FLAT: _OPEN | {"marker": "d"},
    verdict.UPPER_LIMIT: _OPEN | {"marker": "<", "mfc": "white"},
    verdict.LOWER_LIMIT: _OPEN | {"marker": ">", "mfc": "white"},
}
_OTHER: Style = _OPEN | {"marker": "*", "ms": 5}
_ARROW: Style = {"ls": "none", "ms": 4.5, "mew": 0, "clip_on": False, "in_layout": False}


def kind_of(mark: str) -> str:
    """One legend entry serves all the marks that name another coefficient."""
    return f"{verdict.SET_BY_PRIOR_OF} another" if mark.startswith(verdict.SET_BY_PRIOR_OF) else mark


def marker(mark: str) -> Style:
    return next((style for known, style in _MARKERS.items() if mark.startswith(known)), _OTHER)


def is_endless(bound: Quoted) -> bool:
    """Whether a dotted line stands for it. One that allows nothing gets words, as a line would say the opposite."""
    return bool(bound.marks) and not bound.intervals


def mark_entries(bounds: Iterable[Quoted], without: Sequence[str] = ()) -> Entries:
    """The legend has the sign of each mark. Where there is no bound, the marks together explain its dotted line."""
    entries: Entries = {}
    endless: dict[str, None] = {}
    for bound in bounds:
        marks = [mark for mark in bound.marks if mark not in without]
        if bound.intervals:
            entries |= {literal(kind_of(mark)): line(**marker(mark)) for mark in marks}
        elif is_endless(bound):
            endless[literal(", ".join(map(kind_of, marks)))] = None
    return entries | {text: line(**ENDLESS) for text in endless}


def marked_ends(bound: Quoted, mark: str, ends: Sequence[float]) -> list[float]:
    """Where a mark's sign goes, of the `ends` at which a bound's intervals are drawn.

    Separate bars need no sign. A one-sided limit has its own at the limit, and all others at the prior's edge.
    """
    if mark == verdict.SEVERAL_SOLUTIONS or not ends:
        return []
    if not bound.limit:
        return [end for end in (ends[0], ends[-1]) if np.isfinite(end)]
    edge, limit = ends if bound.limit == "upper" else ends[::-1]
    return [limit if mark in (verdict.UPPER_LIMIT, verdict.LOWER_LIMIT) else edge]


def draw_marks(ax: Axes, places: Iterable[tuple[str, float, float]], colour: str) -> None:
    """Each place is a mark, with its x and y."""
    points: dict[str, list[tuple[float, float]]] = {}
    for mark, x, y in places:
        points.setdefault(kind_of(mark), []).append((x, y))
    for mark, own in points.items():
        ax.plot(*np.transpose(own), color=colour, zorder=3, clip_on=False, in_layout=False, **marker(mark))


def arrow_entries(off: np.ndarray) -> Entries:
    return {OFF_AXIS: line(marker=">", ls="none", ms=4, mew=0)} if off.any() else {}


def draw_arrows(ax: Axes, points: Sequence[tuple[float, float]], colour: str) -> None:
    """At the left or the right edge, for each of the points (x, y) that lies beyond it."""
    left, right = ax.get_xlim()
    below, above = [y for x, y in points if x < left], [y for x, y in points if x > right]
    for edge, heights, sign in ((0, below, CARETLEFTBASE), (1, above, CARETRIGHTBASE)):
        if heights:
            edges = [edge] * len(heights)
            ax.plot(edges, heights, transform=ax.get_yaxis_transform(), color=colour, marker=sign, **_ARROW)
