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
from bayesfit.analysis.scope import NoMeaning
from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.plots.axes import coefficient_rows, note
from bayesfit.plots.fits import Fit, Fits, Names, chosen, gathered, having, row_labels
from bayesfit.plots.labels import plain
from bayesfit.plots.legends import line
from bayesfit.plots.style import COLUMN, canvas, drawing, panel, text_width, whole

_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
_SHADES = 25  # on each side of zero
_MINOR = 5.0  # percent: datasets with no larger share are merged, if there are many


@drawing
def correlations(fits: Fits, coefficients: Names = None, *, ax: Axes | None = None) -> Figure:
    """Correlation coefficients. A grey cell has none: its coefficient is constant, or in a flat direction."""
    fits = gathered(fits)
    names = chosen(fits, coefficients)
    found = having(fits, lambda fit: (fit.correlations.matrix, _places(names, fit.correlations.names)))
    (labels, row), few = row_labels(fits, names), len(names) <= 10
    side, margin = max(2.0, len(names) * (0.34 if few else row)), text_width(*labels) + 0.2
    panels = _stacked(ax, fits, found, side + margin + 1.1, side + margin, "correlations")
    for ax, (matrix, places) in panels:
        values = matrix[np.ix_(*[list(places.values())] * 2)]
        _cells(ax, values, 1.0, "correlation")
        coefficient_rows(ax, fits, list(places), striped=False)
        _columns(
            ax, row_labels(fits, list(places))[0], rotation=0 if few and text_width(*labels) < side / len(names) else 90
        )
        if few:
            _numbers(ax, values, np.isfinite(values), ".2f", 1.0)
    return whole(panels[0][0])


@drawing
def fisher(
    fits: Fits,
    coefficients: Names = None,
    *,
    by: By | None = None,
    normalise: Normalise = "coefficient",
    ax: Axes | None = None,
) -> Figure:
    """Shares of the Fisher information's diagonal, by "group" if the config has groups and otherwise by "dataset".

    They sum to 100% for each "coefficient", or for each "dataset" (or group).
    """
    fits = gathered(fits)
    for given, known in ((by or "group", ["dataset", "group"]), (normalise, ["coefficient", "dataset"])):
        if given not in known:
            raise InputError(f"there is no option {given!r}. {suggest(given, known)}")
    by = by or ("group" if any(any(fit.result.problem.data.groups) for fit in fits) else "dataset")
    names = chosen(fits, coefficients)
    found = having(fits, lambda fit: _shares(fit, names, by, normalise))
    count = max(len(labels) for _, labels, _ in found.values())
    symbols, row = row_labels(fits, names)
    width = max(COLUMN, count * (0.3 if count < 15 else 0.15) + text_width(*symbols) + 1.1)
    below = 0.85 * max(text_width(*labels) for _, labels, _ in found.values())
    height = max(2.0, row * len(names)) + below + 0.2
    panels = _stacked(ax, fits, found, width, height, "Fisher information")
    for ax, (own, labels, shares) in panels:
        whose = "coefficient" if normalise == "coefficient" else by
        _cells(ax, shares, 100.0, f"% of the {whose}'s information", signed=bool((shares < -2).any()))
        coefficient_rows(ax, fits, own, striped=False)
        _columns(ax, list(map(plain, labels)), rotation=90, fontsize="small")
        _numbers(ax, shares, np.abs(shares) >= (_MINOR if count >= 15 else 0.5), ".0f", 100.0, tiny=count >= 15)
    return whole(panels[0][0])


@drawing
def pca(fits: Fits, coefficients: Names = None, *, ax: Axes | None = None) -> Figure:
    """Each principal component's weights of the coefficients, below its singular value."""
    fits = gathered(fits)
    names = chosen(fits, coefficients)
    found = having(fits, lambda fit: (fit.pca, _places(names, fit.pca.names)))
    labels, row = row_labels(fits, names)
    count, tall = max(len(own.names) for own, _ in found.values()), max(1.3, row * len(names))
    width = max(COLUMN, 0.105 * count + text_width(*labels) + 1.2)
    figure = canvas(ax, width, (tall + 1.7) * len(found))
    grid = figure.subplots(2 * len(found), height_ratios=[1.1, tall] * len(found)).reshape(-1, 2)
    for (above, ax), (fit, (own, places)) in zip(grid, found.items(), strict=True):
        _cells(ax, own.components.T[list(places.values())], 1.0, "weight", first=1)
        coefficient_rows(ax, fits, list(places), striped=False)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        ax.set_xlabel("principal component")
        numbers, values = np.arange(1, len(own.names) + 1), own.singular_values
        for shown, face in ((~own.flat & ~own.nearly_flat, fit.colour), (own.nearly_flat, "white")):
            above.plot(numbers[shown], values[shown], "o", color=fit.colour, mfc=face)
        if own.nearly_flat.any():
            above.legend(
                [line(marker="o", ls="none", color=fit.colour, mfc="white")], ["nearly flat"], loc="lower left"
            )
        known = np.log10(values[~own.flat] if not own.flat.all() else [1.0])
        above.set(ylim=(10 ** np.floor(known.min() - 0.1), 10 ** np.ceil(known.max() + 0.1)), yscale="log")
        above.set(xlim=ax.get_xlim(), xticks=[], ylabel="singular value", title=_heading(fit, fits, found, "tables"))
        above.minorticks_off()
        if own.flat.any():
            above.axvspan(numbers[own.flat][0] - 0.5, numbers[-1] + 0.5, color="0.85", lw=0)
            note(above, "flat", (1 - own.flat.mean() / 2, 0.5), (0, 0), ha="center", va="center", rotation=90)
    return whole(figure)


def _places(names: Sequence[str], own: Sequence[str]) -> dict[str, int]:
    if places := {name: own.index(name) for name in names if name in own}:
        return places
    raise NoMeaning(f"it varies none of {', '.join(names)}.")


def _shares(fit: Fit, names: list[str], by: By, normalise: Normalise) -> tuple[list[str], list[str], Array]:
    breakdown = fit.fisher.groups if by == "group" else fit.fisher.datasets
    places = _places(names, breakdown.names)
    labels, shares = list(breakdown.labels), breakdown.shares(normalise).T[list(places.values())]
    minor = ~(np.abs(shares) >= _MINOR).any(axis=0)
    if len(labels) > 25 and minor.sum() > 1 and normalise == "coefficient":
        labels = [*np.array(labels)[~minor], f"the other {minor.sum()} together"]
        shares = np.column_stack([shares[:, ~minor], shares[:, minor].sum(axis=1)])
    return list(places), labels, shares


def _heading(fit: Fit, fits: Sequence[Fit], found: dict[Fit, Any], lacks: str) -> str:
    absent = [f"\n{plain(other.name)}: left out, no {lacks}" for other in fits if other not in found]
    return fit.title + "".join(absent) * (fit is next(iter(found))) if len(fits) > 1 or fit.caveat else ""


def _stacked(
    ax: Axes | None, fits: Sequence[Fit], found: dict[Fit, Any], width: float, height: float, lacks: str
) -> list[tuple[Axes, Any]]:
    if len(found) == 1:
        panels = [panel(ax, width, height)]
    else:
        panels = list(canvas(ax, width, height * len(found)).subplots(len(found)))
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
    cells.set(cmap="RdBu" if signed else "Blues", clim=(-limit * signed, limit))
    ax.add_collection(cells, autolim=False)
    ax.add_collection(PathCollection([squares(np.isnan(values))], color="0.8", lw=0), autolim=False)
    if len(values) > 10:  # lines for the eye to follow
        ax.hlines(np.arange(4.5, len(values) - 1, 5), first - 0.5, values.shape[1] + first, color="0.75", lw=0.3)
        ax.vlines(np.arange(4.5, values.shape[1] - 1, 5) + first, -0.5, len(values), color="0.75", lw=0.3)
    ax.set_xlim(first - 0.5, values.shape[1] + first - 0.5)
    shrink = min(1.0, 18 / len(values))
    bar = ax.figure.colorbar(cells, ax=ax, label=meaning, shrink=shrink, aspect=22, pad=0.02)
    bar.solids.set(rasterized=False, edgecolor="face")  # type: ignore[union-attr]


def _columns(ax: Axes, labels: list[str], **style: Any) -> None:
    ax.set_xticks(range(len(labels)), labels, **style)
    ax.tick_params(axis="x", length=0, pad=3)


def _numbers(ax: Axes, values: Array, where: Array, spec: str, limit: float, tiny: bool = False) -> None:
    for row, column in np.argwhere(where):
        text = Formatter.fix_minus(format(values[row, column], f"z{spec}"))
        colour = "white" if abs(values[row, column]) > 0.6 * limit else "black"
        size = "x-small" if tiny else "small"
        ax.text(column, row, text, ha="center", va="center_baseline", color=colour, fontsize=size, in_layout=False)
