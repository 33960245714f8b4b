"""Heat maps of correlations, Fisher information and principal components. Several fits go one below another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.ticker import Formatter, MaxNLocator

from bayesfit.analysis.fisher import Normalise
from bayesfit.analysis.goodness import By
from bayesfit.analysis.highlights import main_shares
from bayesfit.analysis.pca import PCA
from bayesfit.arrays import Array
from bayesfit.errors import InputError, NoMeaning, suggest
from bayesfit.plots.choice import shown_names
from bayesfit.plots.drawing import drawing
from bayesfit.plots.fits import DrawnFit, having
from bayesfit.plots.legends import line
from bayesfit.plots.lettering import label, literal, note, text_width
from bayesfit.plots.panels import make_panels, whole
from bayesfit.plots.row_axes import coefficient_rows, columns, row_style
from bayesfit.plots.style import COLUMN, Style
from bayesfit.tables.cells import Name
from bayesfit.tables.names import Names

_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
_SHADES = 25  # on each side of zero
_MINOR = 5.0  # percent: datasets with no larger share are merged, if there are many


@drawing
def correlations(fits: list[DrawnFit], coefficients: Names = None, *, ax: Axes | None = None) -> Figure:
    """Correlation coefficients. A grey cell has none: its coefficient is constant, or in a flat direction."""
    names = shown_names(fits, coefficients)
    found = having(fits, lambda fit: (fit.correlations.matrix, _places(names, fit.correlations.names)))
    labels, few = [label(name) for name in names], len(names) <= 10
    size, row = row_style(len(names))
    side, margin = max(2.0, len(names) * (0.34 if few else row)), text_width(*labels) + 0.2
    panels = _stacked(ax, fits, found, side + margin + 1.1, side + margin, "correlations")
    for ax, (matrix, places) in panels:
        indices = list(places.values())
        values = matrix[np.ix_(indices, indices)]
        _cells(ax, values, 1.0, "correlation")
        coefficient_rows(ax, list(places), row, size, striped=False)
        upright = few and text_width(*labels) < side / len(names)
        columns(ax, [label(name) for name in places], 0 if upright else 90, size)
        if few:
            _numbers(ax, values, np.isfinite(values), ".2f", 1.0)
    return whole(panels[0][0])


@drawing
def fisher(
    fits: list[DrawnFit],
    coefficients: Names = None,
    *,
    by: By | None = None,
    normalise: Normalise = "coefficient",
    ax: Axes | None = None,
) -> Figure:
    """Shares of the Fisher information's diagonal, by "group" if the config has groups and otherwise by "dataset".

    They sum to 100% for each "coefficient", or for each "dataset" (or group).
    """
    _check_option(by or "group", ["dataset", "group"])
    _check_option(normalise, ["coefficient", "dataset"])
    by = by or ("group" if any(any(fit.result.problem.data.groups) for fit in fits) else "dataset")
    names = shown_names(fits, coefficients)
    found = having(fits, lambda fit: _shares(fit, names, by, normalise))
    count = max(len(labels) for _, labels, _ in found.values())
    symbols, (size, row) = [label(name) for name in names], row_style(len(names))
    width = max(COLUMN, count * (0.3 if count < 15 else 0.15) + text_width(*symbols) + 1.1)
    below = 0.85 * max(text_width(*labels) for _, labels, _ in found.values())
    height = max(2.0, row * max(len(own) for own, _, _ in found.values())) + below + 0.2
    panels = _stacked(ax, fits, found, width, height, "Fisher information")
    for ax, (own, labels, shares) in panels:
        whose = "coefficient" if normalise == "coefficient" else by
        _cells(ax, shares, 100.0, literal(f"% of the {whose}'s information"), signed=bool((shares < -2).any()))
        coefficient_rows(ax, own, row, size, striped=False)
        columns(ax, list(map(literal, labels)))
        _numbers(ax, shares, np.abs(shares) >= (_MINOR if count >= 15 else 0.5), ".0f", 100.0, tiny=count >= 15)
    return whole(panels[0][0])


@drawing
def pca(fits: list[DrawnFit], coefficients: Names = None, *, ax: Axes | None = None) -> Figure:
    """Each principal component's weights of the coefficients, below its singular value."""
    names = shown_names(fits, coefficients)
    found = having(fits, lambda fit: (fit.pca, _places(names, fit.pca.names)))
    labels, (size, row) = [label(name) for name in names], row_style(len(names))
    count = max(len(own.names) for own, _ in found.values())
    tall = max(1.3, row * max(len(places) for _, places in found.values()))
    width = max(COLUMN, 0.105 * count + text_width(*labels) + 1.2)
    heights = [1.1, tall] * len(found)
    panels = make_panels(ax, width, (tall + 1.7) * len(found), {}, (len(heights), 1), height_ratios=heights)
    for above, ax, (fit, (own, places)) in zip(panels[::2], panels[1::2], found.items(), strict=True):
        _cells(ax, own.components.T[list(places.values())], 1.0, "weight", first=1)
        coefficient_rows(ax, list(places), row, size, striped=False)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        ax.set_xlabel("principal component")
        _singular_values(above, own, fit.colour)
        above.set(xlim=ax.get_xlim(), title=_heading(fit, fits, found, "tables"))
    return whole(panels[0])


def _singular_values(ax: Axes, pca: PCA, colour: str) -> None:
    """Those of nearly flat directions do not set the scale, and sit on its lower edge if they are below it."""
    numbers, values, firm = np.arange(1, len(pca.names) + 1), pca.singular_values, ~pca.flat & ~pca.nearly_flat
    known = np.log10(values[firm] if firm.any() else [1.0])
    low, high = 10 ** np.floor(known.min() - 0.1), 10 ** np.ceil(known.max() + 0.1)
    ax.set(ylim=(low, high), yscale="log", xticks=[], ylabel="singular value")
    ax.minorticks_off()
    ax.plot(numbers[firm], values[firm], "o", color=colour)
    if pca.nearly_flat.any():
        style: Style = {"marker": "v", "ls": "none", "color": colour, "mfc": "white"}
        ax.plot(numbers[pca.nearly_flat], np.clip(values[pca.nearly_flat], low, high), clip_on=False, **style)
        ax.legend([line(**style)], ["nearly flat"], loc="lower left")
    if pca.flat.any():
        ax.axvspan(numbers[pca.flat][0] - 0.5, numbers[-1] + 0.5, color="0.85", lw=0)
        note(ax, "flat", (1 - pca.flat.mean() / 2, 0.5), (0, 0), ha="center", va="center", rotation=90)


def _check_option(given: str, known: list[str]) -> None:
    if given not in known:
        raise InputError(f"there is no option {given!r}. {suggest(given, known)}")


def _places(names: Sequence[Name], own: Sequence[str]) -> dict[Name, int]:
    places = {name: own.index(name.text) for name in names if name.text in own}
    if not places:
        raise NoMeaning(f"it varies none of {', '.join(name.text for name in names)}.")
    return places


def _shares(fit: DrawnFit, names: list[Name], by: By, normalise: Normalise) -> tuple[list[Name], list[str], Array]:
    breakdown = fit.fisher.groups if by == "group" else fit.fisher.datasets
    places = _places(names, breakdown.names)
    labels, shares = list(breakdown.labels), breakdown.shares(normalise).T[list(places.values())]
    if len(labels) > 25 and normalise == "coefficient":
        labels, shares = main_shares(labels, shares, _MINOR)
    return list(places), labels, shares


def _heading(fit: DrawnFit, fits: Sequence[DrawnFit], found: dict[DrawnFit, Any], lacks: str) -> str:
    """The first panel's also names the fits that have none."""
    if len(fits) == 1 and not fit.warning:
        return ""
    lines = [fit.title]
    if fit is next(iter(found)):
        lines += [f"{other.label}: left out, no {lacks}" for other in fits if other not in found]
    return "\n".join(lines)


def _stacked(
    ax: Axes | None, fits: Sequence[DrawnFit], found: dict[DrawnFit, Any], width: float, height: float, lacks: str
) -> list[tuple[Axes, Any]]:
    panels = make_panels(ax, width, height * len(found), {}, (len(found), 1))
    for place, fit in zip(panels, found, strict=True):
        place.set_title(_heading(fit, fits, found, lacks))
    return list(zip(panels, found.values(), strict=True))


def _cells(ax: Axes, values: Array, limit: float, meaning: str, signed: bool = True, first: int = 0) -> None:
    """Vector cells, with one path for each shade: far quicker and smaller than one for each cell."""
    shades = np.round(np.clip(values / limit, -1, 1) * _SHADES)

    def squares(where: Array) -> Path:
        centres = np.argwhere(where)[:, ::-1] + [first, 0]
        return Path.make_compound_path_from_polys(centres[:, None] + _SQUARE)

    used = np.unique(shades[np.abs(shades) > 0])
    cells = PathCollection([squares(shades == shade) for shade in used], array=used * limit / _SHADES, lw=0)
    cells.set(cmap="RdBu" if signed else "Blues", clim=(-limit if signed else 0, limit))
    ax.add_collection(cells, autolim=False)
    ax.add_collection(PathCollection([squares(np.isnan(values))], color="0.8", lw=0), autolim=False)
    if len(values) > 10:  # lines for the eye to follow
        ax.hlines(np.arange(4.5, len(values) - 1, 5), first - 0.5, values.shape[1] + first, color="0.75", lw=0.3)
        ax.vlines(np.arange(4.5, values.shape[1] - 1, 5) + first, -0.5, len(values), color="0.75", lw=0.3)
    ax.set_xlim(first - 0.5, values.shape[1] + first - 0.5)
    shrink = min(1.0, 18 / len(values))
    bar = ax.figure.colorbar(cells, ax=ax, label=meaning, shrink=shrink, aspect=22, pad=0.02)
    bar.solids.set(rasterized=False, edgecolor="face")  # type: ignore[union-attr]


def _numbers(ax: Axes, values: Array, where: Array, spec: str, limit: float, tiny: bool = False) -> None:
    for row, column in np.argwhere(where):
        text = Formatter.fix_minus(format(values[row, column], f"z{spec}"))
        colour = "white" if abs(values[row, column]) > 0.6 * limit else "black"
        size = "x-small" if tiny else "small"
        ax.text(column, row, text, ha="center", va="center_baseline", color=colour, fontsize=size, in_layout=False)
