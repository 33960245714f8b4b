"""The figure of all coefficients' intervals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from bayesfit.analysis.quoted import Quoted, in_percent
from bayesfit.arrays import Array
from bayesfit.plots import marks
from bayesfit.plots.choice import shown_names
from bayesfit.plots.drawing import drawing
from bayesfit.plots.fits import DrawnFit, bounds_of, sm_of, unit
from bayesfit.plots.legends import fit_entries, line
from bayesfit.plots.lettering import literal, text_width
from bayesfit.plots.panels import whole
from bayesfit.plots.ranges import around, running_off, signed_logarithmic
from bayesfit.plots.row_axes import lanes, row_panels
from bayesfit.plots.style import SM_LINE, enlargement
from bayesfit.result.verdict import SEVERAL_SOLUTIONS
from bayesfit.tables import cells
from bayesfit.tables.bounds import LEVELS, checked_levels
from bayesfit.tables.names import Names

_SPREAD = 30  # bounds that differ by more than this factor get a logarithmic axis


@drawing
def bounds(
    fits: list[DrawnFit],
    coefficients: Names = None,
    *,
    levels: Sequence[float] = LEVELS,
    percent: bool = False,
    ax: Axes | None = None,
) -> Figure:
    """Every coefficient's intervals, with several solutions drawn apart. `percent` gives departures from the SM."""
    names, levels = shown_names(fits, coefficients), checked_levels(levels)
    texts, widest = [name.text for name in names], levels[-1]
    off = running_off(fits, texts, widest)
    scale = _Scale(fits, texts, widest, off, percent)

    thickest = 2.8 if len(fits) < 5 else 2.1
    thickness = dict(zip(levels, np.linspace(thickest, 0.9, len(levels)), strict=True))
    entries = fit_entries(fits, ls="-", lw=thickest)
    entries |= {literal(cells.percent(level)): line(lw=lw) for level, lw in thickness.items()}
    entries |= marks.mark_entries(bounds_of(fits, names), without=[SEVERAL_SOLUTIONS]) | marks.arrow_entries(off)
    panels = row_panels(ax, fits, names, entries, widest)
    for panel, indices in panels:
        scale.apply(panel)
        for fit, offset in zip(fits, lanes(len(fits))[0], strict=True):
            rows = {y + offset: texts[index] for y, index in enumerate(indices)}
            for level, width in thickness.items():
                segments = []
                for y, name in rows.items():
                    for low, high in scale.placed(fit, name, level).clip(*panel.get_xlim()):
                        segments.append([(low, y), (high, y)])
                panel.add_collection(LineCollection(segments, color=fit.colour, lw=width), autolim=False)
            ends = {y: (fit.bound(name, widest), scale.placed(fit, name, widest)) for y, name in rows.items()}
            _draw_ends(panel, ends, fit.colour, cap=thickest + 0.4)
    return whole(panels[0][0])


class _Scale:
    """The axis that all rows share. It shows departures from the SM where the values have no common reference."""

    def __init__(self, fits: Sequence[DrawnFit], names: Sequence[str], level: float, off: Array, percent: bool) -> None:
        sm = {name: sm_of(fits, name) for name in names}
        self.origins = sm
        self.factors = {name: in_percent(value) if percent else 1.0 for name, value in sm.items()}
        departures = [self.placed(fits[i], names[j], level).ravel() for i, j in np.argwhere(~off)]
        self.departures = [own[np.isfinite(own)] for own in departures]
        self.sizes = [np.abs(own).max() for own in self.departures if own.any()]
        self.logarithmic = bool(self.sizes) and max(self.sizes) > _SPREAD * min(self.sizes)

        self.centre = 0.0  # where the SM lies
        if not percent and not self.logarithmic and len(set(sm.values())) == 1:
            self.centre, self.origins = sm[names[0]], dict.fromkeys(names, 0.0)
        self.title = "departure from the SM" if percent or any(self.origins.values()) else "value"
        self.title += literal(" [%]") if percent else unit(fits, names)

    def placed(self, fit: DrawnFit, name: str, level: float) -> Array:
        """A bound's intervals on this axis: (intervals, 2)."""
        return (np.reshape(fit.bound(name, level).intervals, (-1, 2)) - self.origins[name]) * self.factors[name]

    def apply(self, ax: Axes) -> None:
        ax.axvline(self.centre, **SM_LINE)
        if self.logarithmic:
            beyond = f"logarithmic beyond ±{signed_logarithmic(ax, min(self.sizes), max(self.sizes)):g}"
            roomy = text_width(f"{self.title}, {beyond}") < ax.bbox.width / ax.figure.dpi / enlargement() + 0.2
            ax.set_xlabel(f"{self.title}, {beyond}" if roomy else f"{self.title},\n{beyond}")
        else:
            ends = self.centre + np.concatenate([[], *self.departures])
            ax.set(xlim=around(ends.tolist(), self.centre), xlabel=self.title)


def _draw_ends(ax: Axes, rows: dict[float, tuple[Quoted, Array]], colour: str, cap: float) -> None:
    """Caps, without which a narrow interval would vanish, then the marks, and arrows where an end is off the axis."""
    left, right = ax.get_xlim()
    caps, marked = [], []
    for y, (bound, intervals) in rows.items():
        ends = intervals.ravel().tolist()
        caps += [(x, y) for x in ends]
        for mark in bound.marks:
            marked += [(mark, np.clip(x, left, right), y) for x in marks.marked_ends(bound, mark, ends)]
    ax.plot(*np.reshape(caps, (-1, 2)).T, "|", color=colour, ms=cap, mew=0.7)
    marks.draw_marks(ax, marked, colour)
    marks.draw_arrows(ax, caps, colour)
