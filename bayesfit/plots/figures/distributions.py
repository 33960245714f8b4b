"""Distributions of one coefficient and of two, as panels of their own and for the corner plot."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from bayesfit.analysis.contours import Paths
from bayesfit.analysis.contours import contours as find_contours
from bayesfit.errors import InputError, NoMeaning
from bayesfit.plots.choice import shown_names, telling
from bayesfit.plots.drawing import drawing
from bayesfit.plots.fits import DrawnFit, having, require_marginals, sm_of
from bayesfit.plots.legends import OPACITY, fit_entries, level_entries, line
from bayesfit.plots.lettering import label, literal, note
from bayesfit.plots.marks import OFF_AXIS
from bayesfit.plots.panels import make_panels, panel_grid, whole
from bayesfit.plots.ranges import extent, few_ticks, scale_setters
from bayesfit.plots.style import COLUMN, SM_LINE, SM_POINT
from bayesfit.result.verdict import CUT_BY_PRIOR, FLAT, NEARLY_FLAT, SEVERAL_SOLUTIONS
from bayesfit.tables.bounds import LEVELS, checked_levels
from bayesfit.tables.names import Names

_SHORTER = {FLAT: "flat", NEARLY_FLAT: "nearly flat"}  # for a small panel


@drawing
def posteriors(
    fits: list[DrawnFit], coefficients: Names = None, *, levels: Sequence[float] = LEVELS, ax: Axes | None = None
) -> Figure:
    """A grid of each coefficient's distribution, scaled to its peak, with the intervals shaded."""
    require_marginals(fits)
    names, levels = shown_names(fits, coefficients), checked_levels(levels)
    entries = fit_entries(fits) | level_entries(fits, levels) | {"SM": line(**SM_LINE)}
    for place, name in zip(panel_grid(ax, len(names), entries), names, strict=True):
        draw_marginals(place, fits, name.text, levels)
        place.set_yticks([])
        few_ticks(place.xaxis, place.get_xlim(), most=3 if len(names) > 2 else 6)
        note(place, label(name), (0, 1), (3, -2), va="top")
        lines = _warning_lines(fits, name.text)
        for row, (colour, text) in enumerate(lines):
            note(place, text, (1, 1), (-2, -2 - 7 * row), ha="right", va="top", color=colour, fontsize="x-small")
        place.set_ylim(0, max(1.5, 1 + 0.28 * len(lines)) if len(names) > 2 else 1.25)
    return whole(place)


@drawing
def contours(
    fits: list[DrawnFit], coefficients: Names = None, *, levels: Sequence[float] = LEVELS, ax: Axes | None = None
) -> Figure:
    """The regions that hold each level of two coefficients' joint distribution."""
    names, levels = shown_names(fits, coefficients or telling(fits, 2)), checked_levels(levels)
    if len(names) != 2:
        error = InputError if coefficients else NoMeaning
        raise error(f"contours need two coefficients, and there is {', '.join(n.text for n in names)}. Name two.")
    x, y = (name.text for name in names)
    found = having(fits, lambda fit: regions(fit, x, y, levels))
    entries = fit_entries(fits, found, "contours") | level_entries(fits, levels) | {"SM": line(**SM_POINT)}
    [ax] = make_panels(ax, COLUMN, COLUMN - 0.2, entries)
    for fit, own in found.items():
        draw_regions(ax, fit, own, opacity(fit, list(found), x, y))
    ax.plot(sm_of(fits, x), sm_of(fits, y), **SM_POINT)
    for name, axis in zip(names, "xy", strict=True):
        lines = [label(name)]
        for fit in found:
            if said := literal(", ".join(unseen_marks(fit, list(found), name.text))):
                lines.append(f"{fit.label}: {said}" if len(fits) > 1 else said)
        ax.set(**{f"{axis}lim": extent(list(found), name.text, levels[-1]), f"{axis}label": "\n".join(lines)})
    few_ticks(ax.xaxis, ax.get_xlim(), most=4)
    return whole(ax)


def unseen_marks(fit: DrawnFit, fits: Sequence[DrawnFit], name: str) -> list[str]:
    """What a drawn distribution does not show of itself."""
    evident = [SEVERAL_SOLUTIONS, CUT_BY_PRIOR] if fit.bound(name).limit else [SEVERAL_SOLUTIONS]
    said = [_SHORTER.get(mark, mark) for mark in fit.marks(name) if mark not in evident]
    return said if fit in scale_setters(fits, name) else [*said, OFF_AXIS]


def opacity(fit: DrawnFit, fits: Sequence[DrawnFit], *names: str) -> float:
    """The shading of a fit that runs off an axis is faint, or it would hide the others."""
    return OPACITY if all(fit in scale_setters(fits, name) for name in names) else OPACITY / 4


def regions(fit: DrawnFit, x: str, y: str, levels: Sequence[float]) -> dict[float, Paths]:
    absent = [name for name in (x, y) if name not in fit.result.problem.parameters.coefficients]
    if absent:
        raise NoMeaning(f"it has no coefficient {absent[0]}.")
    return find_contours(fit.result, x, y, levels)


def draw_regions(ax: Axes, fit: DrawnFit, found: dict[float, Paths], shade: float) -> None:
    for paths in found.values():
        outline = Path.make_compound_path(*(Path(path, closed=True) for path in paths))
        # As an artist, not a patch: the limits are set by hand, and finding a long path's extent is slow.
        ax.add_artist(PathPatch(outline, fc=(fit.colour, shade), ec=fit.colour, lw=0.7, ls=fit.dashes))


def draw_marginals(ax: Axes, fits: Sequence[DrawnFit], name: str, levels: Sequence[float]) -> None:
    left, right = extent(fits, name, levels[-1])
    ax.set(xlim=(left, right), ylim=(0, 1.1))
    ax.plot([sm_of(fits, name)] * 2, [0, 1.1], **SM_LINE)
    for fit in fits:
        if name in fit.fixed:
            ax.plot([fit.fixed[name]] * 2, [0, 1], color=fit.colour, ls=fit.dashes)
        if name not in fit.marginals:
            continue
        grid, density = fit.marginals[name].curve
        density = density / density.max()
        ax.plot(grid, density, color=fit.colour, ls=fit.dashes)
        areas = []
        for interval in (interval for level in levels for interval in fit.bound(name, level).intervals):
            low, high = np.clip(interval, left, right)
            steps = np.linspace(low, high, 80)
            areas.append(np.vstack([(low, 0), np.column_stack([steps, np.interp(steps, grid, density)]), (high, 0)]))
        ax.add_collection(PolyCollection(areas, color=fit.colour, alpha=opacity(fit, fits, name), lw=0), autolim=False)


def _warning_lines(fits: Sequence[DrawnFit], name: str) -> list[tuple[str, str]]:
    """Each warning once: in its fit's colour, or in black if several fits have it."""
    colours: dict[str, str] = {}
    for fit in fits:
        for text in unseen_marks(fit, fits, name):
            colours[text] = "black" if text in colours else fit.colour
    return [(colour, literal(text)) for text, colour in colours.items()]
