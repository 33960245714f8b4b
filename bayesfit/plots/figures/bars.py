"""A bar for each coefficient: widths, reach and pulls."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from bayesfit.analysis import quoted
from bayesfit.analysis.bounds import all_bounds
from bayesfit.arrays import Array
from bayesfit.errors import NoMeaning
from bayesfit.plots import marks
from bayesfit.plots.choice import shown_names
from bayesfit.plots.drawing import drawing
from bayesfit.plots.fits import DrawnFit, bounds_of, require_marginals, sm_of, unit
from bayesfit.plots.legends import fit_entries
from bayesfit.plots.lettering import literal
from bayesfit.plots.panels import whole
from bayesfit.plots.ranges import logarithmic, running_off
from bayesfit.plots.row_axes import lanes, row_panels
from bayesfit.plots.style import SM_LINE
from bayesfit.tables import cells
from bayesfit.tables.cells import Name
from bayesfit.tables.names import Names


@drawing
def widths(
    fits: list[DrawnFit],
    coefficients: Names = None,
    *,
    level: float = 0.95,
    percent: bool = False,
    ax: Axes | None = None,
) -> Figure:
    """Bars of the intervals' widths, in `percent` of the SM value if asked."""
    require_marginals(fits)
    names = shown_names(fits, coefficients)
    texts = [name.text for name in names]
    values = np.array([[fit.bound(name, level).width for name in texts] for fit in fits])
    if percent:
        values *= [quoted.in_percent(sm_of(fits, name)) for name in texts]
    title = literal(f"width of the {cells.percent(level)} interval")
    title += literal(" [%]") if percent else unit(fits, texts)
    return _bars(ax, fits, names, values, title, level)


@drawing
def reach(fits: list[DrawnFit], coefficients: Names = None, *, level: float = 0.95, ax: Axes | None = None) -> Figure:
    """Bars of the reach in TeV: at dimension six, 1 / sqrt(half the interval). A bound of a coupling has none."""
    names = shown_names(fits, coefficients)
    texts = [name.text for name in names]
    values = np.array([[quoted.reach(fit.result, name, level) for name in texts] for fit in fits])
    if np.isnan(values).all() and any(bound.intervals for bound in bounds_of(fits, names)):
        raise NoMeaning("only Wilson coefficients have a reach, and none is bounded here.")
    formula = r" $\Lambda / \sqrt{c}$" if "-2" in unit(fits, texts) else ""
    title = f"reach{formula} at {literal(cells.percent(level))} [TeV]"
    return _bars(ax, fits, names, values, title, level)


@drawing
def pulls(fits: list[DrawnFit], coefficients: Names = None, *, ax: Axes | None = None) -> Figure:
    """Bars of each mean's distance from the SM, in standard deviations."""
    require_marginals(fits)
    names = shown_names(fits, coefficients)
    summaries = [all_bounds(fit.result) for fit in fits]
    values = np.array([[own[name.text].pull if name.text in own else np.nan for name in names] for own in summaries])
    return _bars(ax, fits, names, values, r"pull: (mean $-$ SM) / $\sigma$", 0.95, signed=True)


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
    fits: list[DrawnFit],
    names: list[Name],
    values: Array,
    title: str,
    level: float,
    signed: bool = False,
) -> Figure:
    """`values` are of (fits, names). Unless they are `signed`, as pulls are, a few may run off the axis."""
    known = np.isfinite(values)
    off = np.zeros_like(known) if signed else known & running_off(fits, [name.text for name in names], level)
    entries = fit_entries(fits, ls="-", lw=4) | marks.mark_entries(bounds_of(fits, names)) | marks.arrow_entries(off)
    panels = row_panels(ax, fits, names, entries, level)
    offsets, height = lanes(len(fits))
    for panel, indices in panels:
        start = _pull_scale(panel, values[known]) if signed else _positive_scale(panel, values[known & ~off])
        panel.set_xlabel(title)
        left, right = panel.get_xlim()
        for fit, own, offset in zip(fits, values, offsets, strict=True):
            rows = {y + offset: index for y, index in enumerate(indices) if np.isfinite(own[index])}
            tips = {y: float(np.clip(own[index], left, right)) for y, index in rows.items()}
            half = height / 2
            bars = [[(start, y - half), (x, y - half), (x, y + half), (start, y + half)] for y, x in tips.items()]
            panel.add_collection(PolyCollection(bars, color=fit.colour, lw=0), autolim=False)
            marked = [(mark, tips[y], y) for y, index in rows.items() for mark in fit.marks(names[index].text)]
            marks.draw_marks(panel, marked, "black")
            marks.draw_arrows(panel, [(own[index], y) for y, index in rows.items()], fit.colour)
    return whole(panels[0][0])
