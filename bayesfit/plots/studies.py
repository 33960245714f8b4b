"""Figures of a whole study, drawn from its summary: bounds along an axis, and the reach of its mass scans."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import cycle
from operator import and_

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from bayesfit.errors import InputError, suggest
from bayesfit.plots.axes import rows, split
from bayesfit.plots.labels import label, plain
from bayesfit.plots.legends import Entries, legend_above, legend_height, line
from bayesfit.plots.style import COLUMN, GREY, PAGE, TALLEST, WARNING, Style, canvas, styled, text_width, whole
from bayesfit.result.verdict import SEVERAL_SOLUTIONS, rests_on_prior
from bayesfit.studies.summary import Entry, Member, Studied, axes_of, axis_named, natural, read_summary, selected, words
from bayesfit.tables.cells import Name
from bayesfit.tables.labels import usual_symbol
from bayesfit.tables.names import Names

MOST_SERIES = 7  # as many as have colours of their own
_MOST_PANELS = 160
_MARKERS = "osD^vPh"
_FAILED: Style = {"marker": "x", "color": WARNING, "ls": "none", "ms": 7, "mew": 1.2, "zorder": 5}
_SPLIT: Style = {"marker": "d", "color": "black", "mfc": "white", "ls": "none", "ms": 3, "mew": 0.6, "zorder": 4}


def trend(study: Studied, coefficients: Names = None, *, axis: str | None = None, where: Sequence[str] = ()) -> Figure:
    """Each coefficient's 95% interval against one axis, by default the last. The other axes make the colours.

    `where` keeps the fits with these options. For the cutoff, this is the plot of the EFT's validity.
    """
    members = [member for member in selected(read_summary(study), where) if not member.is_mass_scan]
    return trend_of(members, coefficients, axis)


def masses(study: Studied, *, axis: str | None = None, where: Sequence[str] = ()) -> Figure:
    """The 95% lower limit of each mass scan. One axis, such as the collider, makes the colours."""
    return masses_of([member for member in selected(read_summary(study), where) if member.is_mass_scan], axis)


@styled()
def trend_of(members: Sequence[Member], coefficients: Names, axis: str | None) -> Figure:
    axis, members = _one_family(members, axis)
    options, names = axes_of(members)[axis], known_names(members, coefficients)
    series = _series(members, axis)
    columns = min(len(names), 2 if len(options) * len(series) > 24 else 4)
    lines, width = -(-len(names) // columns), COLUMN if columns == 1 else PAGE
    colours = dict(zip(series, cycle(_colours()), strict=False))
    entries: Entries = {plain(name): line(color=colours[name], lw=2.5) for name in series if name}
    entries |= _interval_key(members, names)
    upright = text_width(*options) * len(options) < 0.6 * width / columns
    below = 0.0 if upright else text_width(*options)
    figure = canvas(None, width, (2.2 if lines == 1 else 1.25) * lines + 0.4 + below + legend_height(entries, width))
    legend_above(figure, entries, width)
    step = -(-len(options) // (48 // columns))  # as many labels as have room
    for number, name in enumerate(names):
        ax = figure.add_subplot(lines, columns, number + 1)
        for lane, (title, own) in enumerate(series.items()):
            offset = min(0.7, 0.2 * len(series)) * ((lane + 0.5) / len(series) - 0.5)
            places = {options.index(member.options[axis]) + offset: member for member in own if name in member.bounds}
            _intervals(ax, places, name, colours[title], min(2.5, 60 / columns / len(options) / len(series) * 4))
        ax.set_xlim(-0.6, len(options) - 0.4)
        ax.set_ylabel(label(Name(name, usual_symbol(name))))
        ax.set_xticks(range(0, len(options), step), map(plain, options[::step]), rotation=0 if upright else 90)
        ax.tick_params(labelbottom=number + columns >= len(names), labelsize="small")
    along = "" if axis.startswith("word ") else f" against {axis}"
    _caption(whole(figure), f"95% intervals{along}", members)
    return whole(figure)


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
        for option, colour, marker in zip(options, cycle(_colours()), cycle(_MARKERS), strict=False)
    }
    entries: Entries = {plain(option): line(**style) for option, style in styles.items() if option}
    entries |= _limit_key(members)

    parts = split(labels, min(2, int(np.ceil(0.17 * len(labels) / (TALLEST - 1.2)))))
    width = PAGE if len(parts) > 1 else min(PAGE, COLUMN + text_width(*labels))
    figure = canvas(None, width, 0.17 * len(parts[0]) + 0.9 + legend_height(entries, width))
    legend_above(figure, entries, width)
    for ax, own in zip(figure.subplots(1, len(parts), sharex=True, squeeze=False)[0], parts, strict=True):
        rows(ax, list(map(plain, own)), size="small")
        ax.set_xscale("log")
        for member in members:
            if models[member] in own:
                option = chosen[member]
                offset = 0.5 * ((options.index(option) + 0.5) / len(options) - 0.5)
                _limit(ax, member, own.index(models[member]) + offset, styles[option])
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        ax.grid(axis="x", color="0.85", lw=0.4)
        ax.set_axisbelow(True)
    limits = [entry.low for member in members for entry in member.bounds.values() if entry.low > 0] or [1.0]
    ax.set_xlim(min(limits) / 2, max(limits) * 1.6)
    _caption(whole(figure), "95% lower limit on the mass [TeV]", members)
    return whole(figure)


def _colours() -> list[str]:
    return matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", ["black"])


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
    """A bar for each fit, with thin lines that join their ends."""
    x = np.array(sorted(places))
    entries = [places[place].bounds[name] for place in x]
    low, high = np.array([entry[:2] for entry in entries]).reshape(-1, 2).T
    loose = np.array([rests_on_prior(entry.marks) for entry in entries], dtype=bool)
    missing, middle = np.isnan(low + high), (low + high) / 2
    ax.vlines(x[~loose], low[~loose], high[~loose], color=colour, lw=thickness)
    ax.vlines(x[loose], low[loose], high[loose], color=colour, lw=thickness, alpha=0.35)
    ax.plot(x, low, x, high, color=colour, lw=0.4, alpha=0.6)
    ax.vlines(x[missing], 0, 1, transform=ax.get_xaxis_transform(), color=colour, ls=":", lw=0.8)
    if all(np.isnan(each.get_ydata()).all() for each in ax.lines):
        ax.tick_params(left=False, labelleft=False)  # a scale would suggest a bound
    else:
        ax.tick_params(left=True, labelleft=True)
    split_up = [SEVERAL_SOLUTIONS in entry.marks for entry in entries]
    failed = [not places[place].trusted for place in x]
    for where, style in ((split_up, _SPLIT), (failed, _FAILED)):
        if any(where):
            ax.plot(x[where], middle[where], **style)


def _interval_key(members: Sequence[Member], names: Sequence[str]) -> Entries:
    shown = [member.bounds[name] for member in members for name in names if name in member.bounds]
    entries: Entries = {}
    if any(rests_on_prior(entry.marks) and not np.isnan(entry.low) for entry in shown):
        entries["depends on a prior"] = line(color=GREY, lw=2.5, alpha=0.35)
    if any(np.isnan(entry.low + entry.high) for entry in shown):
        entries["unconstrained"] = line(color=GREY, ls=":", lw=0.8)
    if any(SEVERAL_SOLUTIONS in entry.marks for entry in shown):
        entries[SEVERAL_SOLUTIONS] = line(**_SPLIT)
    if not all(member.trusted for member in members):
        entries["failed its checks"] = line(**_FAILED)
    return entries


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


def _mass(member: Member) -> Entry:
    return next(iter(member.bounds.values()))


def _limit(ax: Axes, member: Member, y: float, style: Style) -> None:
    """A scan that has no limit gets a tick at the left edge."""
    entry = _mass(member)
    place: Style = {}
    if entry.low > 0:
        x = entry.low
        ax.plot(x, y, mfc="white" if entry.marks else style["color"], mew=0.7, **style)
    else:
        x, place = 0.02, {"transform": ax.get_yaxis_transform(), "scalex": False}
        ax.plot(x, y, marker=4, color=style["color"], ms=4, **place)
    if not member.trusted:
        ax.plot(x, y, **_FAILED, **place)


def _limit_key(members: Sequence[Member]) -> Entries:
    entries: Entries = {}
    found = list(map(_mass, members))
    marks = dict.fromkeys(mark for entry in found if entry.low > 0 for mark in entry.marks)
    if marks:
        entries[plain(" or ".join(marks))] = line(color=GREY, marker="o", mfc="white", ls="none", ms=4, mew=0.7)
    if not all(entry.low > 0 for entry in found):
        entries["no limit"] = line(color=GREY, marker=4, ls="none", ms=4)
    if not all(member.trusted for member in members):
        entries["failed its checks"] = line(**_FAILED)
    return entries


def _caption(figure: Figure, text: str, members: Sequence[Member]) -> None:
    """The label below all panels, with the caveats that no marker shows."""
    lines = [text]
    for caveat in dict.fromkeys(member.caveats for member in members if member.caveats):
        whose = [member.name for member in members if member.caveats == caveat]
        named = ", ".join(whose) if len(whose) <= 4 else f"{len(whose)} of these fits"
        lines += textwrap.wrap(f"{named}: {caveat}", int(figure.get_figwidth() / 0.062))
    figure.set_figheight(figure.get_figheight() + 0.15 * (len(lines) - 1))
    figure.supxlabel("\n".join(map(plain, lines)), fontsize="medium")
