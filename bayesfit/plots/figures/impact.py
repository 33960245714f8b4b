"""The impact map: how each bound changes without each part of the data."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from bayesfit.errors import InputError
from bayesfit.execution.executor import Executor, usable_cores
from bayesfit.plots.drawing import drawing
from bayesfit.plots.fits import DrawnFit
from bayesfit.plots.legends import Entries, legend_above, line
from bayesfit.plots.lettering import label, literal, text_width
from bayesfit.plots.panels import make_panels, whole
from bayesfit.plots.row_axes import coefficient_rows, columns, row_style
from bayesfit.plots.style import COLUMN, WARNING, Style
from bayesfit.studies import impact as analysis
from bayesfit.studies.parts import By
from bayesfit.tables.influence import impact_names, noticeable
from bayesfit.tables.names import Names

_MOST_PARTS = 30
_RANGE = 3.0  # the ratio that has the darkest colour
_CORNER: Style = {"marker": "o", "ls": "none", "ms": 2.2, "color": "black", "mfc": "white", "mew": 0.4}


@drawing
def impact(
    fits: list[DrawnFit],
    coefficients: Names = None,
    *,
    by: By = "dataset",
    found: analysis.Impact | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The 95% width without each part, over that with it. Pass what `impact` has `found`, to save doing it again."""
    if len(fits) > 1:
        raise InputError("an impact map is of one fit. Give one result.")
    result = fits[0].result
    names = impact_names(result, coefficients)
    found = found or analysis.impact(result, by, executor=Executor(usable_cores()))
    places = [found.names.index(name.text) for name in names]
    ratios, clear = found.width_ratio[:, places].T, noticeable(found)[:, places].T
    parts = _leading(ratios, clear)
    ratios, clear, loose = ratios[:, parts], clear[:, parts], found.prior_bound[np.ix_(parts, places)].T
    labels = [found.labels[part] for part in parts]

    size, row = row_style(len(names))
    width = max(COLUMN, len(parts) * (0.34 if len(parts) < 15 else 0.2) + text_width(*map(label, names)) + 1.1)
    [ax] = make_panels(ax, width, max(1.5, row * len(names)) + 0.85 * text_width(*labels) + 0.7, {})
    _cells(ax, ratios, clear, "small" if len(parts) < 15 else "x-small")
    coefficient_rows(ax, names, row, size, striped=False)
    columns(ax, list(map(literal, labels)))
    some = f" ({len(parts)} of {len(found.labels)}: those that matter most)" if len(parts) < len(found.labels) else ""
    ax.set_xlabel(f"without this {found.by}{some}")

    entries: Entries = {}
    if (loose & clear).any():
        y, x = np.nonzero(loose & clear)
        ax.plot(x + 0.36, y - 0.32, **_CORNER)
        entries["depends on a prior"] = line(**_CORNER)
    for tick, part in zip(ax.get_xticklabels(), labels, strict=True):
        if part in found.doubts:
            tick.set_color(WARNING)
            entries["in red: not trusted"] = line(ls="none")
    legend_above(ax, entries, width)
    return whole(ax)


def _leading(ratios: np.ndarray, clear: np.ndarray) -> Sequence[int]:
    """All the parts, or of many those that change a bound most, in their own order."""
    if ratios.shape[1] <= _MOST_PARTS:
        return range(ratios.shape[1])
    largest = np.abs(np.log(np.where(clear, ratios, 1))).max(axis=0)
    return sorted(np.argsort(-largest)[: int(np.clip(np.count_nonzero(largest), 1, _MOST_PARTS))].tolist())


def _cells(ax: Axes, ratios: np.ndarray, clear: np.ndarray, size: str) -> None:
    """A change that is small, or within its errors, is white. Where there is no ratio, the cell is grey."""
    shown = np.clip(np.where(clear | np.isnan(ratios), ratios, 1), 1 / _RANGE, _RANGE)
    ax.set_facecolor("0.8")
    edges = (np.arange(count + 1) - 0.5 for count in ratios.shape[::-1])
    mesh = ax.pcolormesh(*edges, shown, cmap="RdBu_r", norm=LogNorm(1 / _RANGE, _RANGE), edgecolors="white", lw=0.3)
    bar = ax.figure.colorbar(mesh, ax=ax, shrink=min(1.0, 18 / len(ratios)), aspect=22, pad=0.02, extend="both")
    bar.set_ticks([1 / 3, 1 / 2, 1, 1.5, 2, 3], labels=["1/3", "1/2", "1", "1.5", "2", "3"])
    bar.minorticks_off()
    bar.set_label(literal("95% width, without over with"))
    for y, x in np.argwhere(clear):
        ratio = ratios[y, x]
        text = r"$\infty$" if np.isinf(ratio) else f"{ratio:.{2 if ratio < 1.1 else 1 if ratio < 10 else 0}f}"
        colour = "white" if max(shown[y, x], 1 / shown[y, x]) > 2 else "black"
        ax.text(x, y, text, ha="center", va="center_baseline", color=colour, fontsize=size, in_layout=False)
