"""Room for a figure's panels and its legend: in a new figure, or in the user's axes."""

from copy import copy
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from bayesfit.errors import InputError
from bayesfit.plots.legends import Entries, legend_above, legend_height
from bayesfit.plots.style import COLUMN, PAGE, TALLEST, StyledFigure, enlargement


def make_panels(
    ax: Axes | None, width: float, height: float, entries: Entries, shape: tuple[int, int] = (1, 1), **options: Any
) -> list[Axes]:
    """A grid of panels, row by row, with a legend on top of their `height`. The `options` are those of `subplots`."""
    if ax and shape == (1, 1):
        legend_above(ax, entries, width)
        return [ax]
    figure = canvas(ax, width, height + legend_height(entries, width))
    legend_above(figure, entries, width)
    return list(figure.subplots(*shape, squeeze=False, **options).flat)


def panel_grid(
    ax: Axes | None, count: int, entries: Entries, most: int = 6, left: float = 0.08, below: float = 0.24
) -> list[Axes]:
    """Small panels below a legend. Their margins are fixed, as a layout engine is slow on so many."""
    if count == 1:
        return make_panels(ax, COLUMN, 2.2, entries)
    lines = int(np.ceil(count / most))
    columns, top = int(np.ceil(count / lines)), legend_height(entries, PAGE) + 0.05
    roomy = np.clip(0.75 * PAGE / columns, 0.95, 1.9) + below - 0.24
    each = np.clip((TALLEST - top) / lines, below + 0.5, roomy)
    height = lines * each + top
    figure = canvas(ax, PAGE, height, layout="none")
    gaps = {"wspace": left / (PAGE / columns - left), "hspace": below / (each - below)}
    grid = figure.add_gridspec(
        lines, columns, left=left / PAGE, right=0.99, bottom=below / height, top=1 - top / height, **gaps
    )
    legend_above(figure, entries, PAGE)
    return [figure.add_subplot(grid[index]) for index in range(count)]


def canvas(ax: Axes | None, width: float, height: float, layout: Any = "constrained") -> FigureBase:
    """A new figure, or the place that `ax` had."""
    if ax is None:
        return StyledFigure(figsize=(width * enlargement(), height * enlargement()), layout=layout)
    if (place := ax.get_subplotspec()) is None:
        raise InputError("this figure has several panels, so `ax` must be part of a grid. Make it with `subplots`.")
    part = ax.figure.add_subfigure(place, facecolor="none")
    part.subplotpars = copy(part.subplotpars)  # or its margins would become those of the whole figure
    ax.remove()
    return part


def whole(part: Axes | FigureBase) -> Figure:
    """The figure that some axes or a canvas belong to."""
    figure = part.figure
    while not isinstance(figure, Figure):
        figure = figure.figure
    return figure
