"""Axes that several figures share: a row for each coefficient, and a coefficient's range and ticks."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.ticker import FixedLocator, MaxNLocator, StrMethodFormatter

from bayesfit.plots.fits import Fit, group_of, row_labels
from bayesfit.plots.labels import plain
from bayesfit.plots.style import FAINT, GREY, enlargement, text_width

DECIMAL = "{x:.10g}"


def rows(ax: Axes, labels: Sequence[str], striped: bool = True, size: str = "medium") -> None:
    """Row i lies at y = i, from the top down."""
    ax.set_yticks(range(len(labels)), labels, fontsize=size, va="center")
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0, pad=3)
    if striped:
        stripes = [[(0, y - 0.5), (1, y - 0.5), (1, y + 0.5), (0, y + 0.5)] for y in range(1, len(labels), 2)]
        shading = PolyCollection(stripes, transform=ax.get_yaxis_transform(), color=FAINT, lw=0, zorder=0)
        ax.add_collection(shading, autolim=False)


def coefficient_rows(ax: Axes, fits: Sequence[Fit], names: Sequence[str], striped: bool = True) -> None:
    """Labelled rows, with a line between groups and their names on the right."""
    labels, height = row_labels(fits, names)
    rows(ax, labels, striped)
    first = 0
    for group, members in groupby(group_of(fits, name) for name in names):
        count = len(list(members))
        if first:
            ax.axhline(first - 0.5, color=GREY, lw=0.5)
        if group:
            room = height * (count + 0.3)
            text = plain(group) if text_width(group) < room else plain(group).replace(" ", "\n", 1)
            along = text_width(*text.splitlines()) < room
            note(ax, text, (1, 1 - (first + count / 2) / len(names)), (3, 0), va="center", rotation=270 * along)
        first += count


def note(ax: Axes, text: str, place: tuple[float, float], offset: tuple[float, float], **style: Any) -> None:
    """Text at a fraction of the axes, moved by some points, which grow with the font."""
    moved = offset[0] * enlargement(), offset[1] * enlargement()
    ax.annotate(text, place, moved, xycoords="axes fraction", textcoords="offset points", **style)


def lanes(count: int) -> tuple[list[float], float]:
    """Each fit's offset within a row, and the height that it may take."""
    height = 0.8 / count
    return [(index - (count - 1) / 2) * height for index in range(count)], height


def extent(fits: Sequence[Fit], name: str, level: float = 0.95) -> tuple[float, float]:
    """A range that holds every fit's distribution, and the SM unless it is far away."""
    values, tail = [], min(0.001, (1 - level) / 50)
    for fit in fits:
        if name in fit.marginals:
            values += [*fit.marginals[name].quantile([tail, 1 - tail]), *np.ravel(fit.intervals(name, 0.95))]
        elif name in (fixed := fit.result.problem.parameters.fixed):
            values.append(fixed[name])
    low, high = (min(values), max(values)) if values else (-1.0, 1.0)
    if max(low, -high) < 3 * (high - low):
        low, high = min(low, 0), max(high, 0)
    margin = 0.06 * (high - low) or 0.5 * abs(high) or 1.0
    return low - margin, high + margin


def few_ticks(axis: Axis, limits: tuple[float, float], most: int = 3) -> None:
    """Round ticks, written in full, and clear of the ends where they would meet a neighbour's."""
    (low, high), inset = limits, 0.1 * (limits[1] - limits[0])
    for bins in range(most + 2, 1, -1):
        ticks = MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low + inset, high - inset)
        ticks = [tick for tick in ticks if low + inset <= tick <= high - inset]
        if len(ticks) <= most and sum(len(DECIMAL.format(x=tick)) for tick in ticks) <= 5 * most:
            break
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_major_formatter(StrMethodFormatter(DECIMAL))
