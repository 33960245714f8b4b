"""Axes with a row for each coefficient or dataset, and a lane in it for each fit."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from bayesfit.plots import marks
from bayesfit.plots.fits import DrawnFit, bounds_of
from bayesfit.plots.legends import Entries, legend_height
from bayesfit.plots.lettering import label, literal, note, text_width
from bayesfit.plots.panels import make_panels
from bayesfit.plots.style import COLUMN, FAINT, GREY, PAGE, TALLEST
from bayesfit.tables.cells import Name

_ROW = 0.215  # inches, for a symbol with a superscript over its subscript
_LANE = 0.04  # inches for each fit in a row
_CROWDED = 36  # rows, beyond which the type is smaller
_MOST_PANELS = 3
_ROUGHLY = {"left": 0.03, "right": 0.97}  # ticks are chosen before the layout is settled


def rows(ax: Axes, labels: Sequence[str], striped: bool = True, size: str = "medium") -> None:
    """Row i lies at y = i, from the top down."""
    ax.set_yticks(range(len(labels)), labels, fontsize=size, va="center")
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0, pad=4.5)
    if striped:
        stripes = [[(0, y - 0.5), (1, y - 0.5), (1, y + 0.5), (0, y + 0.5)] for y in range(1, len(labels), 2)]
        shading = PolyCollection(stripes, transform=ax.get_yaxis_transform(), color=FAINT, lw=0, zorder=0)
        ax.add_collection(shading, autolim=False)


def columns(ax: Axes, labels: Sequence[str], rotation: float = 90, size: str = "small") -> None:
    """Column i of a heat map lies at x = i."""
    ax.set_xticks(range(len(labels)), labels, rotation=rotation, fontsize=size)
    ax.tick_params(axis="x", length=0, pad=3)


def row_style(count: int) -> tuple[str, float]:
    """The font size and the row height of a list that cannot be split into panels."""
    return ("medium", _ROW) if count <= _CROWDED else ("small", 0.172)


def coefficient_rows(
    ax: Axes, names: Sequence[Name], height: float, size: str = "medium", striped: bool = True
) -> None:
    """Labelled rows of some `height`, with a line between groups and their names on the right."""
    rows(ax, [label(name) for name in names], striped, size)
    first = 0
    for group, members in groupby(name.group for name in names):
        count = len(list(members))
        if first:
            ax.axhline(first - 0.5, color=GREY, lw=0.5)
        if group:
            room = height * (count + 0.3)
            text = literal(group) if text_width(group) < room else literal(group).replace(" ", "\n", 1)
            rotation = 270 if text_width(text) < room else 0
            note(ax, text, (1, 1 - (first + count / 2) / len(names)), (4.5, 0), va="center", rotation=rotation)
        first += count


def row_panels(
    ax: Axes | None, fits: Sequence[DrawnFit], names: list[Name], entries: Entries, level: float
) -> list[tuple[Axes, list[int]]]:
    """As many panels as it takes to fit a page, each with the places of its rows among the `names`."""
    row = max(_ROW, _LANE * len(fits) + 0.012, 0.8 / len(names))
    room = TALLEST - 0.6 - legend_height(entries, PAGE)
    count = 1 if ax else min(_MOST_PANELS, int(np.ceil(len(names) / (room // row))))
    parts = split(range(len(names)), count)
    extra = max(0, text_width(*map(label, names)) - 0.8)
    width, margins = (COLUMN + extra, {}) if count == 1 else (PAGE + count * extra, _ROUGHLY)
    panels = make_panels(ax, width, row * len(parts[0]) + 0.5, entries, (1, count), gridspec_kw=margins)
    for panel, indices in zip(panels, parts, strict=True):
        coefficient_rows(panel, [names[index] for index in indices], row)
        for fit, offset in zip(fits, lanes(len(fits))[0], strict=True):
            found = [fit.bound(names[index].text, level) for index in indices]
            endless = [[(0, y + offset), (1, y + offset)] for y, b in enumerate(found) if marks.is_endless(b)]
            dotted = LineCollection(endless, transform=panel.get_yaxis_transform(), color=fit.colour, **marks.ENDLESS)
            panel.add_collection(dotted, autolim=False)
        if not any(bound.intervals for bound in bounds_of(fits, names, level)):
            panel.set_xticks([])  # a scale would suggest a bound
        panel.grid(axis="x", which="both", color="0.85", lw=0.4)
        panel.set_axisbelow(True)
    return list(zip(panels, parts, strict=True))


def split(items: Sequence[Any], count: int) -> list[list[Any]]:
    """Into `count` runs of nearly equal length."""
    return [[items[index] for index in part] for part in np.array_split(np.arange(len(items)), count)]


def lanes(count: int) -> tuple[list[float], float]:
    """Each fit's offset within a row, and the height that it may take."""
    height = 0.84 / count
    return [(index - (count - 1) / 2) * height for index in range(count)], height
