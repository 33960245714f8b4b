"""The legend, which names each fit, states the levels and says what is left out."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bayesfit.plots.fits import DrawnFit
from bayesfit.plots.lettering import literal, text_width
from bayesfit.plots.style import GREY, Style, StyledFigure
from bayesfit.tables.cells import percent

Entries = dict[str, Artist]
OPACITY = 0.25  # of a level's shading; that of a lower level lies on top of it


def line(**style: Any) -> Line2D:
    style.setdefault("color", "black")
    return Line2D([], [], **style)


def fit_entries(
    fits: Sequence[DrawnFit], shown: Collection[DrawnFit] | None = None, lacks: str = "", **style: Any
) -> Entries:
    """A single fit needs no name, unless it comes with a warning. Those not `shown` lack something."""
    entries: Entries = {}
    for fit in fits:
        if shown is not None and fit not in shown:
            entries[f"{fit.label}: left out, no {lacks}"] = line(ls="none")
        elif len(fits) > 1 or fit.warning:
            entries[fit.title] = line(**{"color": fit.colour, "ls": fit.dashes} | style)
    return entries


def level_entries(fits: Sequence[DrawnFit], levels: Sequence[float]) -> Entries:
    colour = fits[0].colour if len(fits) == 1 else GREY
    return {
        literal(percent(level)): Patch(facecolor=colour, alpha=1 - (1 - OPACITY) ** (len(levels) - layer))
        for layer, level in enumerate(sorted(levels))
    }


def _columns_for(entries: Entries, width: float) -> int:
    """As many columns as `width`, in inches, has room for, evenly filled."""
    widths = np.array([0.42 + text_width(text) for text in entries])
    for rows in range(1, len(widths)):
        columns = -(-len(widths) // rows)
        if sum(column.max() for column in np.array_split(widths, columns)) <= width:
            return columns
    return 1


def legend_above(place: Axes | FigureBase, entries: Entries, width: float) -> None:
    """Above some axes, or above all the panels of a canvas."""
    if not entries:
        return
    if isinstance(place, Axes) and isinstance(place.figure, StyledFigure):
        place = place.figure  # the axes have it to themselves, so the legend can take its whole width
    where: Style = {"loc": "outside upper center"}
    if isinstance(place, Axes):
        where = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.1}
    place.legend(list(entries.values()), list(entries), ncols=_columns_for(entries, width), **where)


def legend_height(entries: Entries, width: float) -> float:
    return 0.18 * -(-len(entries) // _columns_for(entries, width)) + 0.1 * bool(entries)
