"""Axes with a row for each coefficient or dataset."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from bayesfit.plots.labels import label, plain
from bayesfit.plots.style import FAINT, GREY, enlargement, text_width
from bayesfit.tables.cells import Name

ROW = 0.215  # inches, for a symbol with a superscript over its subscript
_CROWDED = 36


def rows(ax: Axes, labels: Sequence[str], striped: bool = True, size: str = "medium") -> None:
    """Row i lies at y = i, from the top down."""
    ax.set_yticks(range(len(labels)), labels, fontsize=size, va="center")
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0, pad=4.5)
    if striped:
        stripes = [[(0, y - 0.5), (1, y - 0.5), (1, y + 0.5), (0, y + 0.5)] for y in range(1, len(labels), 2)]
        shading = PolyCollection(stripes, transform=ax.get_yaxis_transform(), color=FAINT, lw=0, zorder=0)
        ax.add_collection(shading, autolim=False)


def row_style(count: int) -> tuple[str, float]:
    """The font size and the row height of a list that cannot be split into panels."""
    return ("medium", ROW) if count <= _CROWDED else ("small", 0.172)


def coefficient_rows(
    ax: Axes, names: Sequence[Name], height: float = ROW, size: str = "medium", striped: bool = True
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
            text = plain(group) if text_width(group) < room else plain(group).replace(" ", "\n", 1)
            rotation = 270 if text_width(text) < room else 0
            note(ax, text, (1, 1 - (first + count / 2) / len(names)), (4.5, 0), va="center", rotation=rotation)
        first += count


def split(items: Sequence[Any], count: int) -> list[list[Any]]:
    """Into `count` runs of nearly equal length."""
    return [[items[index] for index in part] for part in np.array_split(np.arange(len(items)), count)]


def note(ax: Axes, text: str, place: tuple[float, float], offset: tuple[float, float], **style: Any) -> None:
    """Text at a fraction of the axes, moved by some points, which grow with the font."""
    moved = offset[0] * enlargement(), offset[1] * enlargement()
    ax.annotate(text, place, moved, xycoords="axes fraction", textcoords="offset points", **style)


def lanes(count: int) -> tuple[list[float], float]:
    """Each fit's offset within a row, and the height that it may take."""
    height = 0.84 / count
    return [(index - (count - 1) / 2) * height for index in range(count)], height
