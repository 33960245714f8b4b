"""A study's bounds along one of its axes, drawn from its summary."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesfit.errors import InputError, suggest
from bayesfit.plots import marks
from bayesfit.plots.drawing import captioned
from bayesfit.plots.legends import Entries, line
from bayesfit.plots.lettering import label, literal, text_width
from bayesfit.plots.panels import make_panels, whole
from bayesfit.plots.style import COLUMN, GREY, MOST_SERIES, PAGE, Style, series_colours, styled
from bayesfit.result.verdict import LOWER_LIMIT, SEVERAL_SOLUTIONS, UPPER_LIMIT, rests_on_prior
from bayesfit.studies.summary import Member, Studied, axes_of, axis_named, read_summary, selected
from bayesfit.tables.cells import Name
from bayesfit.tables.names import Names
from bayesfit.tables.symbols import usual_symbol

_MOST_PANELS = 160
_UPRIGHT = {UPPER_LIMIT: "v", LOWER_LIMIT: "^"}  # the signs of limits, for bars that stand


def trend(study: Studied, coefficients: Names = None, *, axis: str | None = None, where: Sequence[str] = ()) -> Figure:
    """Each coefficient's 95% bound against one axis, by default the last. The other axes make the colours.

    `where` keeps the fits with these options. For the cutoff, this is the plot of the EFT's validity.
    """
    members = [member for member in selected(read_summary(study), where) if not member.is_mass_scan]
    return trend_of(members, coefficients, axis)


@styled()
def trend_of(members: Sequence[Member], coefficients: Names, axis: str | None) -> Figure:
    axis, members = _one_family(members, axis)
    options, names = axes_of(members)[axis], known_names(members, coefficients)
    series = _series(members, axis)
    columns = min(len(names), 2 if len(options) * len(series) > 24 else 4)
    lines, width = -(-len(names) // columns), COLUMN if columns == 1 else PAGE
    colours = dict(zip(series, cycle(series_colours()), strict=False))
    entries: Entries = {literal(name): line(color=colours[name], lw=2.5) for name in series if name}
    entries |= _interval_key(members, names)
    upright = text_width(*options) * len(options) < 0.6 * width / columns
    below = 0.0 if upright else text_width(*options)
    height = (2.2 if lines == 1 else 1.25) * lines + 0.4 + below
    panels = make_panels(None, width, height, entries, (lines, columns))
    for spare in panels[len(names) :]:
        spare.remove()
    step = -(-len(options) // (48 // columns))  # as many labels as have room
    for number, (ax, name) in enumerate(zip(panels, names, strict=False)):
        for lane, (title, own) in enumerate(series.items()):
            offset = min(0.7, 0.2 * len(series)) * ((lane + 0.5) / len(series) - 0.5)
            places = {options.index(member.options[axis]) + offset: member for member in own if name in member.bounds}
            _intervals(ax, places, name, colours[title], min(2.5, 60 / columns / len(options) / len(series) * 4))
        if not any(member.bounds[name].intervals for member in members if name in member.bounds):
            ax.set_yticks([])  # a scale would suggest a bound
        ax.set_xlim(-0.6, len(options) - 0.4)
        ax.set_ylabel(label(Name(name, usual_symbol(name))))
        ax.set_xticks(range(0, len(options), step), map(literal, options[::step]), rotation=0 if upright else 90)
        ax.tick_params(labelbottom=number + columns >= len(names), labelsize="small")
    along = "" if axis.startswith("word ") else f" against {axis}"
    return captioned(whole(panels[0]), f"95% bounds{along}", members)


def _one_family(members: Sequence[Member], axis: str | None) -> tuple[str, list[Member]]:
    """The axis, and the fits that lie along it."""
    axes = axes_of(members)
    if not axes:
        raise InputError("no two of these fits, mass scans apart, differ along an axis. Give the config a [vary].")
    found = axis_named(members, axis) if axis else list(axes)[-1]
    having = [member for member in members if found in member.options]
    families = dict.fromkeys(member.family for member in having if axis in (None, found, member.options[found]))
    if len(families) > 1:
        raise InputError(f"these fits are of several kinds: {'; '.join(families)}. Choose one with --where.")
    return found, [member for member in having if member.family in families]


def known_names(members: Sequence[Member], coefficients: Names) -> list[str]:
    known = list(dict.fromkeys(name for member in members for name in member.bounds))
    names = list(dict.fromkeys([coefficients] if isinstance(coefficients, str) else coefficients or known))
    unknown = [name for name in names if name not in known]
    if unknown:
        raise InputError(f"these fits have no coefficient {unknown[0]!r}. {suggest(unknown[0], known)}")
    if len(names) > _MOST_PANELS:
        raise InputError(f"{len(names)} coefficients are too many for one figure. Choose some with -c.")
    return names


def _series(members: Sequence[Member], axis: str) -> dict[str, list[Member]]:
    """The fits that differ on this axis alone, by their other options."""
    others = {name: options for name, options in axes_of(members).items() if name != axis}
    series: dict[str, list[Member]] = {}
    for member in members:
        series.setdefault(", ".join(member.options[name] for name in others), []).append(member)
    if len(series) > MOST_SERIES:
        listed = "; ".join(" or ".join(options[:6]) for options in others.values())
        raise InputError(
            f"the other axes make {len(series)} colours, which is too many. Choose with --where: {listed}."
        )
    return series


def _intervals(ax: Axes, places: dict[float, Member], name: str, colour: str, thickness: float) -> None:
    """A bar for each solution of each fit, with thin lines that join the fits' outer ends."""
    bounds = {x: places[x].bounds[name] for x in sorted(places)}
    for loose, alpha in ((False, 1.0), (True, 0.35)):
        own = {x: bound for x, bound in bounds.items() if rests_on_prior(bound.marks) == loose}
        bars = [(x, low, high) for x, bound in own.items() for low, high in bound.intervals]
        ax.vlines(*np.reshape(bars, (-1, 3)).T, color=colour, lw=thickness, alpha=alpha)
    for ends in ([bound.low for bound in bounds.values()], [bound.high for bound in bounds.values()]):
        ax.plot(list(bounds), ends, color=colour, lw=0.4, alpha=0.6)
    # Without caps, a narrow solution would vanish.
    caps = [(x, end) for x, bound in bounds.items() if len(bound.intervals) > 1 for end in np.ravel(bound.intervals)]
    ax.plot(*np.reshape(caps, (-1, 2)).T, "_", color=colour, ms=thickness + 1, mew=0.7)
    missing = [x for x, bound in bounds.items() if not bound.intervals]
    ax.vlines(missing, 0, 1, transform=ax.get_xaxis_transform(), color=colour, **marks.ENDLESS)
    for x, bound in bounds.items():
        for mark in bound.marks:
            if ends := marks.marked_ends(bound, mark, np.ravel(bound.intervals).tolist()):
                ax.plot([x] * len(ends), ends, color=colour, zorder=3, **_sign(mark))
        if not places[x].trusted and bound.intervals:
            ax.plot(x, (bound.low + bound.high) / 2, **marks.FAILED)
        elif not places[x].trusted:
            ax.plot(x, 0.5, transform=ax.get_xaxis_transform(), scaley=False, **marks.FAILED)


def _sign(mark: str) -> Style:
    style = marks.marker(mark)
    return style | {"marker": _UPRIGHT.get(mark, style["marker"])}


def _interval_key(members: Sequence[Member], names: Sequence[str]) -> Entries:
    shown = [member.bounds[name] for member in members for name in names if name in member.bounds]
    entries: Entries = {}
    if any(rests_on_prior(bound.marks) and bound.intervals for bound in shown):
        entries["depends on a prior"] = line(color=GREY, lw=2.5, alpha=0.35)
    entries |= marks.mark_entries(shown, without=[SEVERAL_SOLUTIONS])
    entries |= {mark: line(**_sign(mark)) for mark in _UPRIGHT if mark in entries}
    if not all(member.trusted for member in members):
        entries["failed its checks"] = line(**marks.FAILED)
    return entries
