"""The corner plot. The `corner` package lays it out; the contours and intervals are ours, as in the tables."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from warnings import catch_warnings

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import Formatter

from bayesfit.arrays import Array
from bayesfit.errors import InputError, NoMeaning
from bayesfit.plots.choice import shown_names, telling
from bayesfit.plots.drawing import drawing
from bayesfit.plots.figures.distributions import draw_marginals, draw_regions, opacity, regions, unseen_marks
from bayesfit.plots.fits import DrawnFit, require_marginals, sm_of
from bayesfit.plots.legends import fit_entries, legend_above, legend_height, level_entries, line
from bayesfit.plots.lettering import label, literal, note, text_width
from bayesfit.plots.panels import canvas, whole
from bayesfit.plots.ranges import extent, few_ticks
from bayesfit.plots.style import COLUMN, PAGE, SM_LINE, SM_POINT
from bayesfit.tables.bounds import LEVELS, checked_levels
from bayesfit.tables.cells import interval_texts
from bayesfit.tables.names import Names

_MOST = 25  # the work grows as the square, and a larger plot cannot be read
_LINE = 0.135  # the height of a line of a title, in inches


@drawing
def corner(
    fits: list[DrawnFit], coefficients: Names = None, *, levels: Sequence[float] = LEVELS, ax: Axes | None = None
) -> Figure:
    """Distributions on the diagonal, titled with their intervals at the highest level, and contours below it.

    By default it shows six coefficients at most: those with several solutions, then the most correlated.
    """
    require_marginals(fits)
    shown, levels = shown_names(fits, coefficients or telling(fits, 6)), checked_levels(levels)
    names, size = [name.text for name in shown], len(shown)
    if size > _MOST:
        raise InputError(f"a corner plot of {size} coefficients cannot be read. Name {_MOST} at most.")
    titles = [[(fit, text) for fit in fits for text in _title(fit, fits, name, levels[-1])] for name in names]
    limits = [extent(fits, name, levels[-1]) for name in names]
    entries = fit_entries(fits) | level_entries(fits, levels) | {"SM": line(**SM_POINT if size > 1 else SM_LINE)}

    margin = 0.48 + 0.042 * max(len(f"{tick:.2g}") for ends in limits for tick in ends)
    width = max(COLUMN, min(PAGE, 1.3 * size + margin), 1.02 * size + margin)
    panels = width - margin - 0.1
    # The legend goes in the empty corner if it fits there, and otherwise on top.
    beside = size > 3 and text_width(*entries) + 0.6 < (size // 2) * panels / size
    top = 0.06 + max(_LINE * len(lines) - row * panels / size for row, lines in enumerate(titles))
    height = margin + panels * (0.7 if size == 1 else 1) + top + (0 if beside else legend_height(entries, width))
    figure = canvas(ax, width, height, layout="none")
    grid = _laid_out(figure, [label(name) for name in shown], limits)
    room = height - (0 if beside else legend_height(entries, width)) - top
    figure.subplots_adjust(margin / width, margin / height, 1 - 0.1 / width, room / height, 0.06, 0.06)

    for i, name in enumerate(names):
        draw_marginals(grid[i, i], fits, name, levels)
        _mark_intervals(grid[i, i], fits, name, levels[-1], titles[i])
    for j, i in combinations(range(size), 2):
        for fit in fits:
            with suppress(NoMeaning):  # the diagonal's titles say why
                found = regions(fit, names[j], names[i], levels)
                draw_regions(grid[i, j], fit, found, opacity(fit, fits, names[j], names[i]))
        grid[i, j].plot(sm_of(fits, names[j]), sm_of(fits, names[i]), **SM_POINT)
        grid[i, j].set(xlim=limits[j], ylim=limits[i])
    _set_ticks(grid, limits, away=(margin - 0.29) * size / panels / (0.7 if size == 1 else 1))
    if beside:
        figure.legend(list(entries.values()), list(entries), loc="upper right")
    else:
        legend_above(figure, entries, width)
    return whole(figure)


def _laid_out(figure: FigureBase, labels: list[str], limits: list[tuple[float, float]]) -> Array:
    """`corner`'s panels, labelled and empty."""
    with catch_warnings(action="ignore", category=FutureWarning):  # from ArviZ, which it imports if present
        from corner import corner as lay_out

    size = len(labels)
    points = np.linspace(np.min(limits, axis=1), np.max(limits, axis=1), size + 1)
    nothing = dict.fromkeys(["plot_datapoints", "plot_density", "plot_contours"], False)
    lay_out(
        points, bins=1, range=limits, labels=labels, fig=figure, quiet=True, label_kwargs={"size": "large"}, **nothing
    )
    grid = np.reshape(np.array(figure.axes), (size, size))
    for ax in grid[np.triu_indices(size, 1)]:
        ax.remove()
    for ax in grid.diagonal():
        ax.patches[0].remove()
    return grid


def _set_ticks(grid: Array, limits: list[tuple[float, float]], away: float) -> None:
    size = len(grid)
    for i, j in np.transpose(np.tril_indices(size)):
        ax = grid[i, j]
        few_ticks(ax.xaxis, limits[j], most=3 if size > 2 else 5)
        if i != j:
            few_ticks(ax.yaxis, limits[i], most=3 if size > 2 else 5)
        ax.tick_params(labelbottom=i == size - 1, labelleft=j == 0)
        ax.tick_params(axis="y", labelrotation=0)
        ax.xaxis.set_label_coords(0.5, -away)
        ax.yaxis.set_label_coords(-away, 0.5)


def _title(fit: DrawnFit, fits: Sequence[DrawnFit], name: str, level: float) -> list[str]:
    if name in fit.fixed:
        return [Formatter.fix_minus(f"fixed at {fit.fixed[name]:g}")]
    intervals = [Formatter.fix_minus(text) for text in interval_texts(fit.bound(name, level))]
    return [literal(text) for text in intervals + unseen_marks(fit, fits, name)] or ["no bound"]


def _mark_intervals(
    ax: Axes, fits: Sequence[DrawnFit], name: str, level: float, title: list[tuple[DrawnFit, str]]
) -> None:
    for fit in fits:
        ax.vlines(np.ravel(fit.bound(name, level).intervals), 0, 1.1, color=fit.colour, lw=0.5, ls="--")
    for row, (fit, text) in enumerate(reversed(title)):
        note(ax, text, (0.5, 1), (0, 3 + 72 * _LINE * row), ha="center", color=fit.colour, fontsize="small")
