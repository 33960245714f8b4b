"""Distributions of one coefficient and of two, as panels of their own and for the corner plot."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from bayesfit.analysis.contours import contours as find_contours
from bayesfit.analysis.contours_kde import Paths
from bayesfit.analysis.scope import NoMeaning
from bayesfit.errors import InputError
from bayesfit.plots.axes import extent, few_ticks, note
from bayesfit.plots.choice import telling
from bayesfit.plots.fits import LEVELS, Fit, Fits, Names, chosen, gathered, having, label_of
from bayesfit.plots.labels import plain
from bayesfit.plots.legends import OPACITY, Entries, fit_entries, legend_above, legend_height, level_entries, line
from bayesfit.plots.style import COLUMN, PAGE, SM_LINE, SM_POINT, canvas, drawing, panel, whole
from bayesfit.result.verdict import CUT_BY_PRIOR, UNCONSTRAINED

_WARNINGS = (UNCONSTRAINED, CUT_BY_PRIOR)


@drawing
def posteriors(fits: Fits, coefficients: Names = None, *, ax: Axes | None = None) -> Figure:
    """A grid of each coefficient's distribution, scaled to its peak, with the 68% and 95% intervals shaded."""
    fits = gathered(fits)
    names = chosen(fits, coefficients)
    entries = fit_entries(fits) | level_entries(fits, LEVELS) | {"SM": line(**SM_LINE)}
    for place, name in zip(panel_grid(ax, len(names), entries), names, strict=True):
        draw_marginals(place, fits, name)
        place.set_yticks([])
        few_ticks(place.xaxis, place.get_xlim(), most=3 if len(names) > 2 else 6)
        note(place, label_of(fits, name), (0, 1), (3, -2), va="top")
        warnings = [(fit, mark) for fit in fits for mark in fit.marks(name) if mark in _WARNINGS]
        for row, (fit, mark) in enumerate(warnings):
            note(place, mark, (1, 1), (-2, -2 - 7.5 * row), ha="right", va="top", color=fit.colour, fontsize="small")
        place.set_ylim(0, max(1.5, 1 + 0.3 * len(warnings)) if len(names) > 2 else 1.25)
    return whole(place)


@drawing
def contours(
    fits: Fits, coefficients: Names = None, *, levels: Sequence[float] = LEVELS, ax: Axes | None = None
) -> Figure:
    """The regions that hold each level of two coefficients' joint distribution."""
    fits = gathered(fits)
    if len(names := chosen(fits, coefficients or telling(fits, 2))) != 2:
        error = InputError if coefficients else NoMeaning
        raise error(f"contours need two coefficients, and there is {', '.join(names)}. Name two.")
    found = having(fits, lambda fit: regions(fit, names[0], names[1], levels))
    entries = fit_entries(fits, found, "contours") | level_entries(fits, levels) | {"SM": line(**SM_POINT)}
    ax = panel(ax, COLUMN, COLUMN - 0.2 + legend_height(entries, COLUMN))
    for fit, own in found.items():
        draw_regions(ax, fit, own)
    ax.plot(0, 0, **SM_POINT)
    for name, axis in zip(names, "xy", strict=True):
        marks = [(fit, mark) for fit in found for mark in fit.marks(name) if mark in _WARNINGS]
        warnings = [f"{plain(fit.name)}: {mark}" if len(fits) > 1 else mark for fit, mark in marks]
        text = "\n".join([label_of(fits, name), *warnings])
        ax.set(**{f"{axis}lim": extent(list(found), name, max(levels)), f"{axis}label": text})
    legend_above(ax, entries, COLUMN)
    return whole(ax)


def regions(fit: Fit, x: str, y: str, levels: Sequence[float] = LEVELS) -> dict[float, Paths]:
    for name in {x, y} - fit.result.problem.parameters.coefficients.keys():
        raise NoMeaning(f"it has no coefficient {name}.")
    return find_contours(fit.result, x, y, levels)


def draw_regions(ax: Axes, fit: Fit, found: dict[float, Paths]) -> None:
    for paths in found.values():
        outline = Path.make_compound_path(*(Path(path, closed=True) for path in paths))
        # As an artist, not a patch: the limits are set by hand, and finding a long path's extent is slow.
        ax.add_artist(PathPatch(outline, fc=(fit.colour, OPACITY), ec=fit.colour, lw=0.7, ls=fit.dashes))


def draw_marginals(ax: Axes, fits: Sequence[Fit], name: str) -> None:
    ax.set_xlim(limits := extent(fits, name))
    ax.set_ylim(0, 1.1)
    ax.plot([0, 0], [0, 1.1], **SM_LINE)
    for fit in fits:
        if name in (fixed := fit.result.problem.parameters.fixed):
            ax.plot([fixed[name]] * 2, [0, 1], color=fit.colour, ls=fit.dashes)
        if name not in fit.marginals:
            continue
        grid, density = fit.marginals[name].curve
        density = density / density[(grid >= limits[0]) & (grid <= limits[1])].max()
        ax.plot(grid, density, color=fit.colour, ls=fit.dashes)
        areas = []
        for low, high in (interval for level in LEVELS for interval in fit.intervals(name, level)):
            steps = np.linspace(low, high, 80)
            areas.append([(low, 0), *zip(steps, np.interp(steps, grid, density), strict=True), (high, 0)])
        ax.add_collection(PolyCollection(areas, color=fit.colour, alpha=OPACITY, lw=0), autolim=False)


def panel_grid(
    ax: Axes | None, count: int, entries: Entries, most: int = 6, left: float = 0.08, below: float = 0.24
) -> list[Axes]:
    """Small panels below a legend. Their margins are fixed, as a layout engine is slow on so many."""
    if count == 1:
        legend_above(ax := panel(ax, COLUMN, 2.2 + legend_height(entries, COLUMN)), entries, COLUMN)
        return [ax]
    columns = min(most, int(np.ceil(count / np.ceil(count / most))))
    lines, top = -(-count // columns), legend_height(entries, PAGE) + 0.05
    each = np.clip(0.75 * PAGE / columns, 0.95, 1.9) + below - 0.24
    figure = canvas(ax, PAGE, height := lines * each + top, layout="none")
    gaps = {"wspace": left / (PAGE / columns - left), "hspace": below / (each - below)}
    grid = figure.add_gridspec(
        lines, columns, left=left / PAGE, right=0.99, bottom=below / height, top=1 - top / height, **gaps
    )
    legend_above(figure, entries, PAGE)
    return [figure.add_subplot(grid[index]) for index in range(count)]
