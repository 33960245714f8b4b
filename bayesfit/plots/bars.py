"""A bar for each coefficient: widths, reach and pulls."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from bayesfit.analysis import quoted
from bayesfit.analysis.bounds import all_bounds
from bayesfit.arrays import Array
from bayesfit.errors import NoMeaning
from bayesfit.plots import marks
from bayesfit.plots.axes import lanes
from bayesfit.plots.drawing import drawing
from bayesfit.plots.fits import Fit, chosen, require_marginals, sm_of
from bayesfit.plots.labels import plain
from bayesfit.plots.legends import fit_entries
from bayesfit.plots.panels import row_panels, unit
from bayesfit.plots.scales import logarithmic, running_off
from bayesfit.plots.style import SM_LINE, whole
from bayesfit.tables import cells
from bayesfit.tables.cells import Name
from bayesfit.tables.names import Names


@drawing
def widths(
    fits: list[Fit], coefficients: Names = None, *, level: float = 0.95, percent: bool = False, ax: Axes | None = None
) -> Figure:
    """Bars of the intervals' widths, in `percent` of the SM value if asked."""
    require_marginals(fits)
    names = chosen(fits, coefficients)
    texts = [name.text for name in names]
    values = np.array([[fit.bound(name, level).width for name in texts] for fit in fits])
    if percent:
        values *= [quoted.in_percent(sm_of(fits, name)) for name in texts]
    title = plain(f"width of the {cells.percent(level)} interval") + (plain(" [%]") if percent else unit(fits, texts))
    return _bars(ax, fits, names, values, title, level, running_off(fits, texts, level), _positive_scale)


@drawing
def reach(fits: list[Fit], coefficients: Names = None, *, level: float = 0.95, ax: Axes | None = None) -> Figure:
    """Bars of the reach in TeV: at dimension six, 1 / sqrt(half the interval). A bound of a coupling has none."""
    names = chosen(fits, coefficients)
    texts = [name.text for name in names]
    values = np.array([[quoted.reach(fit.result, name, level) for name in texts] for fit in fits])
    if np.isnan(values).all() and any(fit.bound(name).intervals for fit in fits for name in texts):
        raise NoMeaning("only Wilson coefficients have a reach, and none is bounded here.")
    formula = r" $\Lambda / \sqrt{c}$" if "-2" in unit(fits, texts) else ""
    title = f"reach{formula} at {plain(cells.percent(level))} [TeV]"
    return _bars(ax, fits, names, values, title, level, running_off(fits, texts, level), _positive_scale)


@drawing
def pulls(fits: list[Fit], coefficients: Names = None, *, ax: Axes | None = None) -> Figure:
    """Bars of each mean's distance from the SM, in standard deviations."""
    require_marginals(fits)
    names = chosen(fits, coefficients)
    summaries = [all_bounds(fit.result) for fit in fits]
    values = np.array([[own[name.text].pull if name.text in own else np.nan for name in names] for own in summaries])
    title, none = r"pull: (mean $-$ SM) / $\sigma$", np.zeros(values.shape, dtype=bool)
    return _bars(ax, fits, names, values, title, 0.95, none, _pull_scale)


def _positive_scale(ax: Axes, known: Array) -> float:
    """Set the range of bars, and return where they start."""
    known = known[known > 0]
    if len(known) and known.max() > 20 * known.min():
        logarithmic(ax, known.min() / 2, 1.5 * known.max())
    elif len(known):
        ax.set_xlim(0, 1.08 * known.max())
    return ax.get_xlim()[0]


def _pull_scale(ax: Axes, known: Array) -> float:
    largest = max(2.4, 1.08 * np.abs(known).max(initial=0))
    ax.set_xlim(-largest, largest)
    ax.axvline(0, color="black", lw=0.6)
    for sigmas in (-2, 2):
        ax.axvline(sigmas, **SM_LINE)
    return 0.0


def _bars(
    ax: Axes | None,
    fits: list[Fit],
    names: list[Name],
    values: Array,
    title: str,
    level: float,
    off: Array,
    set_scale: Callable[[Axes, Array], float],
) -> Figure:
    """`values` and `off` are of (fits, names). Those that are `off` have no say in the scale."""
    known = np.isfinite(values)
    off = off & known
    entries = fit_entries(fits, ls="-", lw=4) | marks.mark_entries(fits, names) | marks.arrow_entries(off)
    panels = row_panels(ax, fits, names, entries, level)
    offsets, height = lanes(len(fits))
    for place in panels:
        start = set_scale(place.ax, values[known & ~off])
        place.ax.set_xlabel(title)
        left, right = place.ax.get_xlim()
        for fit, own, offset in zip(fits, values, offsets, strict=True):
            rows = {y + offset: index for y, index in enumerate(place.indices) if np.isfinite(own[index])}
            tips = {y: float(np.clip(own[index], left, right)) for y, index in rows.items()}
            half = height / 2
            bars = [[(start, y - half), (x, y - half), (x, y + half), (start, y + half)] for y, x in tips.items()]
            place.ax.add_collection(PolyCollection(bars, color=fit.colour, lw=0), autolim=False)
            marked = [(mark, tips[y], y) for y, index in rows.items() for mark in fit.marks(names[index].text)]
            marks.draw_marks(place.ax, marked, "black")
            marks.draw_arrows(place.ax, [y for y, i in rows.items() if own[i] < left], 0, fit.colour)
            marks.draw_arrows(place.ax, [y for y, i in rows.items() if own[i] > right], 1, fit.colour)
    return whole(panels[0].ax)
