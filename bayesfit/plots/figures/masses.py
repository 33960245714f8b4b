"""The reach of a study's mass scans, drawn from its summary."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import cycle
from operator import and_

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.markers import CARETLEFT
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from bayesfit.analysis.quoted import Quoted
from bayesfit.errors import InputError
from bayesfit.plots import marks
from bayesfit.plots.drawing import captioned
from bayesfit.plots.legends import Entries, line
from bayesfit.plots.lettering import literal, text_width
from bayesfit.plots.panels import make_panels, whole
from bayesfit.plots.row_axes import rows, split
from bayesfit.plots.style import COLUMN, GREY, MOST_SERIES, PAGE, TALLEST, Style, series_colours, styled
from bayesfit.result.verdict import SEVERAL_SOLUTIONS, UNCONSTRAINED
from bayesfit.studies.summary import Member, Studied, axes_of, axis_named, natural, read_summary, selected, words

_MARKERS = "osD^vPh"
_ALLOWED: Style = {"lw": 1.0, "alpha": 0.6}


def masses(study: Studied, *, axis: str | None = None, where: Sequence[str] = ()) -> Figure:
    """The 95% lower limit of each mass scan. One axis, such as the collider, makes the colours."""
    return masses_of([member for member in selected(read_summary(study), where) if member.is_mass_scan], axis)


@styled()
def masses_of(members: Sequence[Member], axis: str | None) -> Figure:
    if not members:
        raise InputError("there is no mass scan among these fits.")
    axes = axes_of(members)
    few = [name for name, options in axes.items() if len(options) <= MOST_SERIES]
    axis = axis_named(members, axis) if axis else next(iter(few), "")
    chosen = {member: _option(member, axis, axes.get(axis, [])) for member in members}
    options = list(dict.fromkeys([*axes.get(axis, []), *chosen.values()]))
    if len(axes.get(axis, [])) > MOST_SERIES:
        raise InputError(f"{axis} has {len(options)} options, too many for colours. Choose some with --where.")
    models = _models(chosen)
    labels = sorted(set(models.values()), key=natural)
    styles: dict[str, Style] = {
        option: {"color": colour, "marker": marker, "ls": "none", "ms": 4}
        for option, colour, marker in zip(options, cycle(series_colours()), cycle(_MARKERS), strict=False)
    }
    entries: Entries = {literal(option): line(**style) for option, style in styles.items() if option}
    entries |= _limit_key(members)

    parts = split(labels, min(2, int(np.ceil(0.17 * len(labels) / (TALLEST - 1.2)))))
    width = PAGE if len(parts) > 1 else min(PAGE, COLUMN + text_width(*labels))
    panels = make_panels(None, width, 0.17 * len(parts[0]) + 0.9, entries, (1, len(parts)), sharex=True)
    ends = [end for member in members for end in np.ravel(_mass(member).intervals) if 0 < end < np.inf] or [1.0]
    for ax, own in zip(panels, parts, strict=True):
        rows(ax, list(map(literal, own)), size="small")
        ax.set(xscale="log", xlim=(min(ends) / 2, max(ends) * 1.6))
        for member in members:
            if models[member] in own:
                option = chosen[member]
                offset = 0.5 * ((options.index(option) + 0.5) / len(options) - 0.5)
                _limit(ax, member, own.index(models[member]) + offset, styles[option])
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        ax.grid(axis="x", color="0.85", lw=0.4)
        ax.set_axisbelow(True)
    return captioned(whole(panels[0]), "95% lower limit on the mass [TeV]", members)


def _option(member: Member, axis: str, options: Sequence[str]) -> str:
    """A model that was scanned for one collider alone has no such axis, but has the collider in its name."""
    return member.options.get(axis) or next((word for word in words(member.name) if word in options), "")


def _models(chosen: dict[Member, str]) -> dict[Member, str]:
    """What is left of each name without its chosen option, and without the words that all have."""
    left = {}
    for member, option in chosen.items():
        own = words(member.name)
        for word in words(option):
            if word in own:
                own.remove(word)
        left[member] = own
    common = reduce(and_, map(Counter, left.values()))
    if all(Counter(own) == common for own in left.values()):
        common = Counter()
    return {member: _shortened(own, common.copy()) for member, own in left.items()}


def _shortened(own: list[str], common: Counter[str]) -> str:
    """A number keeps the word before it, which says what it counts."""
    kept, before_number = [], False
    for word in reversed(own):
        stays = common[word] == 0 or before_number
        common[word] = max(0, common[word] - 1)
        before_number = stays and word.isdecimal()
        if stays:
            kept.append(word)
    return " ".join(reversed(kept))


def _mass(member: Member) -> Quoted:
    return next(iter(member.bounds.values()))


def _excludes_heavier(bound: Quoted) -> bool:
    """Whether some masses above an allowed one are excluded, so that a lower limit does not say all."""
    return any(high < np.inf for _, high in bound.intervals)


def _limit(ax: Axes, member: Member, y: float, style: Style) -> None:
    """A scan that has no limit gets a tick at the left edge."""
    bound, colour = _mass(member), style["color"]
    if _excludes_heavier(bound):
        ax.hlines([y] * len(bound.intervals), *np.clip(bound.intervals, *ax.get_xlim()).T, color=colour, **_ALLOWED)
    place: Style = {}
    if bound.low > 0:
        x, sign = bound.low, style
    else:
        x, sign = 0.02, style | {"marker": CARETLEFT}
        place = {"transform": ax.get_yaxis_transform()}
    ax.plot(x, y, **sign, **place)
    for mark in _further_marks(bound):
        ax.plot(x, y, color="black", **_around(mark), **place)
    if not member.trusted:
        ax.plot(x, y, **marks.FAILED, **place)


def _further_marks(bound: Quoted) -> list[str]:
    """Those that the tick at the edge and the allowed ranges do not show already."""
    return [mark for mark in bound.marks if mark not in (UNCONSTRAINED, SEVERAL_SOLUTIONS)]


def _around(mark: str) -> Style:
    """A mark's sign, large enough to go round a limit's."""
    return marks.marker(mark) | {"ms": 9, "mew": 0.5, "mfc": "none"}


def _limit_key(members: Sequence[Member]) -> Entries:
    entries: Entries = {}
    found = list(map(_mass, members))
    if any(map(_excludes_heavier, found)):
        entries["only these are allowed"] = line(color=GREY, **_ALLOWED)
    if any(not bound.low > 0 for bound in found):
        entries["no limit"] = line(color=GREY, marker=CARETLEFT, ls="none", ms=4)
    entries |= {
        literal(marks.kind_of(mark)): line(**_around(mark)) for bound in found for mark in _further_marks(bound)
    }
    if not all(member.trusted for member in members):
        entries["failed its checks"] = line(**marks.FAILED)
    return entries
