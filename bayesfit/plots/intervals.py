"""The figure of all coefficients' intervals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from bayesfit.analysis.quoted import Quoted, in_percent
from bayesfit.arrays import Array
from bayesfit.plots import marks
from bayesfit.plots.axes import lanes
from bayesfit.plots.drawing import drawing
from bayesfit.plots.fits import Fit, chosen, sm_of
from bayesfit.plots.labels import plain
from bayesfit.plots.legends import fit_entries, line
from bayesfit.plots.panels import row_panels, unit
from bayesfit.plots.scales import running_off, signed_logarithmic
from bayesfit.plots.style import PAGE, SM_LINE, text_width, whole
from bayesfit.result.verdict import LOWER_LIMIT, SEVERAL_SOLUTIONS, UPPER_LIMIT
from bayesfit.tables import cells
from bayesfit.tables.bounds import LEVELS, checked_levels
from bayesfit.tables.names import Names


@drawing
def bounds(
    fits: list[Fit],
    coefficients: Names = None,
    *,
    levels: Sequence[float] = LEVELS,
    percent: bool = False,
    ax: Axes | None = None,
) -> Figure:
    """Every coefficient's intervals, with several solutions drawn apart. `percent` gives departures from the SM."""
    names, levels = chosen(fits, coefficients), checked_levels(levels)
    texts, sm = [name.text for name in names], np.array([sm_of(fits, name.text) for name in names])
    off, factors = running_off(fits, texts, levels[-1]), in_percent(sm) if percent else np.ones(len(sm))
    widest = np.array(
        [[_distance(fit.bound(n, levels[-1]), at) for n, at in zip(texts, sm, strict=True)] for fit in fits]
    )
    sizes = (widest * factors)[~off & (widest > 0)]
    spread_out = len(sizes) > 0 and sizes.max() > 30 * sizes.min()
    origins = sm if percent or spread_out or np.ptp(sm) else np.zeros(len(sm))

    thickest = 2.8 if len(fits) < 5 else 2.1
    thickness = dict(zip(levels, np.linspace(thickest, 0.9, len(levels)), strict=True))
    entries = fit_entries(fits, ls="-", lw=thickest)
    entries |= {plain(cells.percent(level)): line(lw=lw) for level, lw in thickness.items()}
    entries |= marks.mark_entries(fits, names, without=[SEVERAL_SOLUTIONS]) | marks.arrow_entries(off)
    panels = row_panels(ax, fits, names, entries, levels[-1])

    def placed(fit: Fit, index: int, level: float) -> Array:
        return (np.reshape(fit.bound(texts[index], level).intervals, (-1, 2)) - origins[index]) * factors[index]

    centre = sm[0] - origins[0]
    shown = [placed(fits[i], j, levels[-1]).ravel() for i, j in np.argwhere(~off)]
    every = np.concatenate([[centre], *shown])
    low, high = np.quantile(every[np.isfinite(every)], [0, 1])
    text = "departure from the SM" if percent or origins.any() else "value"
    text += plain(" [%]") if percent else unit(fits, texts)
    for place in panels:
        place.ax.axvline(centre, **SM_LINE)
        if spread_out:
            linear = signed_logarithmic(place.ax, sizes.min(), sizes.max())
            place.ax.set_xlabel(f"{text}, logarithmic beyond ±{linear:g}", wrap=len(panels) == 1)
        else:
            margin = 0.06 * (high - low) or 1.0
            place.ax.set(xlim=(low - margin, high + margin), xlabel=text)
        if len(panels) > 1 and text_width(place.ax.get_xlabel()) > PAGE / len(panels) - 0.7:
            place.ax.set_xlabel(place.ax.get_xlabel().replace(", ", ",\n"))
        for fit, offset in zip(fits, lanes(len(fits))[0], strict=True):
            rows = {y + offset: index for y, index in enumerate(place.indices)}
            for level, width in thickness.items():
                within = {y: placed(fit, index, level).clip(*place.ax.get_xlim()) for y, index in rows.items()}
                segments = [[(a, y), (b, y)] for y, intervals in within.items() for a, b in intervals]
                place.ax.add_collection(LineCollection(segments, color=fit.colour, lw=width), autolim=False)
            ends = {y: (fit.bound(texts[i], levels[-1]), placed(fit, i, levels[-1])) for y, i in rows.items()}
            _draw_ends(place.ax, ends, fit.colour, cap=thickest + 0.4)
    return whole(panels[0].ax)


def _distance(bound: Quoted, sm: float) -> float:
    """Of its furthest end from the SM."""
    return max((abs(end - sm) for interval in bound.intervals for end in interval if np.isfinite(end)), default=0)


def _draw_ends(ax: Axes, rows: dict[float, tuple[Quoted, Array]], colour: str, cap: float) -> None:
    """Caps, without which a narrow interval would vanish, then the marks, and arrows where an end is off the axis."""
    left, right = ax.get_xlim()
    caps, marked = [], []
    for y, (bound, intervals) in rows.items():
        ends = intervals.ravel().tolist()
        caps += [(x, y) for x in ends]
        for mark in bound.marks:
            marked += [(mark, np.clip(x, left, right), y) for x in _marked_ends(bound, mark, ends)]
    ax.plot(*np.reshape(caps, (-1, 2)).T, "|", color=colour, ms=cap, mew=0.7)
    marks.draw_marks(ax, marked, colour)
    marks.draw_arrows(ax, [y for x, y in caps if x < left], 0, colour)
    marks.draw_arrows(ax, [y for x, y in caps if x > right], 1, colour)


def _marked_ends(bound: Quoted, mark: str, ends: list[float]) -> list[float]:
    """Separate bars need no sign. A one-sided limit has its own at the limit, and all others at the prior's edge."""
    if mark == SEVERAL_SOLUTIONS or not ends:
        return []
    if not bound.limit:
        return [ends[0], ends[-1]]
    edge, limit = ends if bound.limit == "upper" else ends[::-1]
    return [limit if mark in (UPPER_LIMIT, LOWER_LIMIT) else edge]
