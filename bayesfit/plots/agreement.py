"""How well the SM and the fits describe the data."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bayesfit.analysis import goodness
from bayesfit.analysis.scope import NoMeaning
from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.plots.axes import lanes, rows
from bayesfit.plots.choice import tense_datasets
from bayesfit.plots.fits import Fit, Fits, gathered, having
from bayesfit.plots.labels import plain
from bayesfit.plots.legends import fit_entries, legend_above, legend_height, line
from bayesfit.plots.style import COLUMN, GREY, PAGE, SM_LINE, Style, canvas, drawing, panel, text_width, whole

_ROW = 0.14  # inches
_SM: Style = {"marker": "|", "ls": "none", "mew": 1.1}
_BEST: Style = {"marker": "o", "ls": "none", "ms": 3}
_DATA: Style = {"color": "black", "marker": "o", "ms": 2.5, "ls": "none"}


@drawing
def chi2(fits: Fits, *, by: goodness.By = "dataset", ax: Axes | None = None) -> Figure:
    """chi2 per point of each "dataset" or "group", for the SM and for each best fit."""
    fits = gathered(fits)
    found = having(fits, lambda fit: fit.chi2 if by == "dataset" else goodness.chi2(fit.with_tables, by))
    sizes = {
        label: size for own in reversed(found.values()) for label, size in zip(own.labels, own.points, strict=True)
    }
    labels = list(dict.fromkeys(label for own in found.values() for label in own.labels))
    entries = fit_entries(fits, found, "tables", **_BEST) | {"SM": line(ms=6, **_SM)}
    entries |= {"best fit": line(**_BEST)} if any(np.isfinite(own.total_best_fit) for own in found.values()) else {}
    parts = [labels] if len(labels) <= 45 else [part.tolist() for part in np.array_split(labels, 2)]
    width = max(COLUMN if len(parts) == 1 else PAGE, len(parts) * (0.85 * text_width(*labels) + 1.7))
    height = max(0.8, _ROW * len(parts[0])) + 0.5 + legend_height(entries, width)
    place = panel(ax, width, height) if len(parts) == 1 else canvas(ax, width, height)
    panels = [place] if isinstance(place, Axes) else place.subplots(1, 2, sharex=True)
    for ax, part in zip(panels, parts, strict=True):
        rows(ax, [f"{plain(label)} ({sizes[label]})" for label in part], size="small")
        for (fit, own), offset in zip(found.items(), lanes(len(found))[0], strict=True):
            where = [(own.labels.index(label), y + offset) for y, label in enumerate(part) if label in own.labels]
            index, y = np.array([i for i, _ in where], dtype=int), [y for _, y in where]
            ax.plot(own.sm[index] / own.points[index], y, color=fit.colour, ms=max(3.5, 8 / len(found)), **_SM)
            ax.plot(own.best_fit[index] / own.points[index], y, color=fit.colour, **_BEST)
        ax.axvline(1, **SM_LINE)
        ax.set_xlabel(r"$\chi^2$ per point")
    legend_above(place, entries, width)
    return whole(place)


@drawing
def data(fits: Fits, dataset: str | None = None, *, ax: Axes | None = None) -> Figure:
    """A dataset against the SM and each fit's 68% band, with a ratio panel. By default, that furthest from the SM.

    The data and the SM are those of the first fit that has the dataset.
    """
    fits = gathered(fits)
    dataset = dataset or tense_datasets(fits)[0]
    known = dict.fromkeys(name for fit in fits for name in fit.result.problem.data.datasets)
    if known and dataset not in known:
        raise InputError(f"there is no dataset {dataset!r}. {suggest(dataset, known)}")
    found = having(fits, lambda fit: _points(fit, dataset))
    first, own = next(iter(found.items()))
    bins = [first.predictions.bins[point] for point in own]
    values, errors, sm = (getattr(first.predictions, key)[own] for key in ("data", "errors", "sm"))
    # A ratio means little where the SM vanishes or changes sign.
    ratio = bool((sm * sm[0] > 0).all() and (np.abs(sm) > errors / 50).all())
    scale, zero = (sm, 0) if ratio else (errors, sm)

    entries = {"data": line(**_DATA), "SM": line(color=GREY)} | fit_entries(fits, found, "predictions", ls="-")
    entries["fit: median, 68%"] = Patch(color=first.colour if len(fits) == 1 else GREY, alpha=0.35, lw=0)
    width = COLUMN if len(bins) <= 25 else PAGE
    named = text_width(*bins) > (width - 1) / len(bins) and not all(name.isdigit() for name in bins)
    figure = canvas(ax, width, 3.1 + legend_height(entries, width) + named * text_width(*bins))
    above, below = figure.subplots(2, sharex=True, height_ratios=[2, 1.1])
    edges = np.arange(len(bins) + 1) - 0.5
    for ax, shift, unit in ((above, 0, 1), (below, zero, scale)):
        ax.stairs((sm - shift) / unit, edges, baseline=None, color=GREY, lw=0.9)
        for fit, points in found.items():
            low, median, high = ((band - shift) / unit for band in _band(fit, points, bins))
            ax.stairs(high, edges, baseline=low, fill=True, color=fit.colour, alpha=0.35, lw=0)
            ax.hlines(median, edges[:-1], edges[1:], color=fit.colour, lw=0.9)
        ax.errorbar(edges[:-1] + 0.5, (values - shift) / unit, errors / np.abs(unit), elinewidth=0.8, **_DATA)
        ax.use_sticky_edges = False
    if (sm > 0).all() and sm.max() > 50 * sm.min():
        above.set_yscale("log", nonpositive="clip")
        above.set_ylim(sm.min() / 5, 3 * max(sm.max(), values.max()))
        above.minorticks_off()
    above.set(title=plain(dataset), ylabel="value")
    stride = -(-len(bins) // int(width / (0.16 if named else 0.3)))
    below.set_xticks(range(0, len(bins), stride), [plain(name) for name in bins[::stride]], rotation=90 * named)
    below.set(xlim=edges[[0, -1]], xlabel="bin", ylabel="ratio to SM" if ratio else "pull from SM")
    figure.align_ylabels([above, below])
    legend_above(figure, entries, width)
    return whole(figure)


def _points(fit: Fit, dataset: str) -> Array:
    if not len(points := np.flatnonzero(np.array(fit.predictions.datasets) == dataset)):
        raise NoMeaning(f"it has no dataset {dataset}.")
    return points


def _band(fit: Fit, points: Array, bins: list[str]) -> Array:
    """The low end, the median and the high end in each bin: NaN in those that the fit dropped."""
    found = fit.predictions
    band, own = np.array([found.low, found.median, found.high])[:, points], [found.bins[point] for point in points]
    if own == bins:
        return band
    return np.transpose([band[:, own.index(name)] if name in own else [np.nan] * 3 for name in bins])
