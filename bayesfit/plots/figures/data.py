"""One dataset against the SM and the fits."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullFormatter

from bayesfit.analysis.spectrum import Spectrum, spectrum
from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.plots.choice import tense_datasets
from bayesfit.plots.drawing import drawing
from bayesfit.plots.fits import DrawnFit, having
from bayesfit.plots.legends import Entries, fit_entries, line
from bayesfit.plots.lettering import label, literal, text_width
from bayesfit.plots.panels import make_panels, whole
from bayesfit.plots.ranges import DECIMAL
from bayesfit.plots.style import COLUMN, GREY, PAGE, Style
from bayesfit.tables.cells import Name, percent

_DATA: Style = {"color": "black", "marker": "o", "ms": 2.5, "ls": "none"}
_LIMIT: Style = {"color": "black", "marker": "v", "ms": 4, "ls": "none", "mfc": "white", "mew": 0.8}
_BAND = 0.35  # its opacity


@drawing
def data(fits: list[DrawnFit], dataset: str | None = None, *, level: float = 0.68, ax: Axes | None = None) -> Figure:
    """A dataset against the SM and each fit's band, with a ratio panel. By default, that furthest from the SM.

    The data and the SM are those of the first fit that has the dataset.
    """
    dataset = dataset or tense_datasets(fits)[0]
    known = dict.fromkeys(name for fit in fits for name in fit.result.problem.data.datasets)
    if known and dataset not in known:
        raise InputError(f"there is no dataset {dataset!r}. {suggest(dataset, known)}")
    found = having(fits, lambda fit: spectrum(fit.result, fit.predictions(level), dataset))
    first, points = next(iter(found.items()))
    bands = {fit: points.band_of(own) for fit, own in found.items()}

    entries: Entries = {"data": line(**_DATA)} if np.isnan(points.upper_limits).any() else {}
    if np.isfinite(points.upper_limits).any():
        entries["upper limit"] = line(**_LIMIT)
    entries |= {"SM": line(color=GREY)} | fit_entries(fits, found, "predictions", ls="-")
    shade = Patch(color=first.colour if len(fits) == 1 else GREY, alpha=_BAND, lw=0)
    entries[literal(f"fit: median, {percent(level)}")] = shade
    width = COLUMN if len(points.bins) <= 25 else PAGE
    upright = points.edges is not None or _labels_fit(points.bins, width)
    height = 3.1 + (0 if upright else text_width(*points.bins))
    above, below = make_panels(ax, width, height, entries, (2, 1), sharex=True, height_ratios=[2, 1.1])
    edges = _number_bins(below, points, width, upright) if points.edges is None else _real_bins(below, points)
    _draw(above, points, bands, edges, lambda values: values)
    _draw(below, points, bands, edges, points.against_sm)
    if (points.sm > 0).all() and points.sm.max() > 50 * points.sm.min():
        above.set_yscale("log", nonpositive="clip")
        above.set_ylim(points.sm.min() / 5, 3 * np.nanmax([points.sm, points.values, points.upper_limits]))
        above.tick_params(axis="y", which="minor", left=False, labelleft=False)
    above.set(title=literal(dataset), ylabel=f"value [{_drawable(points.units)}]" if points.units else "value")
    below.set_ylabel("ratio to SM" if points.has_ratio else "pull from SM")
    above.figure.align_ylabels([above, below])
    return whole(above)


def _draw(
    ax: Axes, points: Spectrum, bands: dict[DrawnFit, Array], edges: Array, scaled: Callable[[Array], Array]
) -> None:
    left, right = edges.T
    ax.hlines(scaled(points.sm), left, right, color=GREY, lw=0.9)
    for fit, band in bands.items():
        low, median, high = scaled(band)
        # Each bin is an area of its own, as there may be gaps between them.
        gap = np.full(len(left), np.nan)
        across, lows, highs = (np.ravel(ends, "F") for ends in ([left, right, gap], [low] * 3, [high] * 3))
        ax.fill_between(across, lows, highs, color=fit.colour, alpha=_BAND, lw=0)
        ax.hlines(median, left, right, color=fit.colour, lw=0.9)
    centres = np.sqrt(left * right) if ax.get_xscale() == "log" else (left + right) / 2
    measured = np.isnan(points.upper_limits) & np.isfinite(points.errors[0])  # a point with no bar would look exact
    values = scaled(points.values)
    ends = scaled(points.values + [[-1], [1]] * points.errors)
    errors = np.abs(np.sort(ends, axis=0) - values)
    ax.errorbar(centres[measured], values[measured], errors[:, measured], elinewidth=0.8, **_DATA)
    ax.plot(centres, scaled(points.upper_limits), **_LIMIT)


def _labels_fit(bins: tuple[str, ...], width: float) -> bool:
    return text_width(*bins) <= (width - 1) / len(bins) or all(name.isdigit() for name in bins)


def _number_bins(ax: Axes, points: Spectrum, width: float, upright: bool) -> Array:
    """Bins of equal width, named by their labels."""
    places = np.arange(len(points.bins))
    stride = int(np.ceil(len(places) / (width // (0.3 if upright else 0.16))))
    ax.set_xticks(places[::stride], [literal(name) for name in points.bins[::stride]], rotation=0 if upright else 90)
    ax.set(xlim=(-0.5, len(places) - 0.5), xlabel="bin")
    return np.column_stack([places - 0.5, places + 0.5])


def _real_bins(ax: Axes, points: Spectrum) -> Array:
    """An open bin is drawn as wide as the widest other one, and says that it goes on."""
    assert points.edges is not None
    edges, title = points.edges.copy(), _drawable(points.variable) or "bin edges"
    closed = np.isfinite(edges).all(axis=1)
    widths = np.diff(edges[closed]).ravel()
    edges[:, 0] = np.where(np.isinf(edges[:, 0]), edges[:, 1] - widths.max(), edges[:, 0])
    edges[:, 1] = np.where(np.isinf(edges[:, 1]), edges[:, 0] + widths.max(), edges[:, 1])
    for bound, which in zip((points.edges.min(), points.edges.max()), ("first", "last"), strict=True):
        if np.isinf(bound):
            title += f", {which} bin open"
    if edges.min() > 0 and widths.max() > 15 * widths.min():
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if edges.max() < 300 * edges.min() else (1,)))
        ax.xaxis.set(major_formatter=DECIMAL, minor_formatter=NullFormatter())
    ax.set(xlim=(edges.min(), edges.max()), xlabel=title)
    return edges


def _drawable(text: str) -> str:
    """Data files write their variables and units with mathematics, or without."""
    return label(Name(text, text))
