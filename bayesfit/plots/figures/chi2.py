"""How well the SM and the fits describe each dataset or group."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesfit.analysis import goodness
from bayesfit.plots.drawing import drawing
from bayesfit.plots.fits import DrawnFit, having
from bayesfit.plots.legends import fit_entries, line
from bayesfit.plots.lettering import literal, text_width
from bayesfit.plots.panels import make_panels, whole
from bayesfit.plots.row_axes import lanes, rows, split
from bayesfit.plots.style import COLUMN, PAGE, SM_LINE, Style

_ROW = 0.14  # inches
_SM: Style = {"marker": "|", "ls": "none", "mew": 1.1}
_BEST: Style = {"marker": "o", "ls": "none", "ms": 3}


@drawing
def chi2(fits: list[DrawnFit], *, by: goodness.By = "dataset", ax: Axes | None = None) -> Figure:
    """chi2 per point of each "dataset" or "group", for the SM and for each best fit."""
    found = having(fits, lambda fit: fit.chi2 if by == "dataset" else goodness.chi2(fit.with_tables, by))
    sizes: dict[str, int] = {}
    for own in found.values():
        for label, size in zip(own.labels, own.points, strict=True):
            sizes.setdefault(label, size)
    entries = fit_entries(fits, found, "tables", **_BEST) | {"SM": line(ms=6, **_SM)}
    if any(np.isfinite(own.total_best_fit) for own in found.values()):
        entries["best fit"] = line(**_BEST)
    parts = split(list(sizes), 1 if len(sizes) <= 45 else 2)
    width = max(COLUMN if len(parts) == 1 else PAGE, len(parts) * (0.85 * text_width(*sizes) + 1.7))
    height = max(0.8, _ROW * len(parts[0])) + 0.5
    panels = make_panels(ax, width, height, entries, (1, len(parts)), sharex=True)
    for ax, part in zip(panels, parts, strict=True):
        rows(ax, [f"{literal(label)} ({sizes[label]})" for label in part], size="small")
        for (fit, own), offset in zip(found.items(), lanes(len(found))[0], strict=True):
            heights = [y + offset for y, label in enumerate(part) if label in own.labels]
            index = [own.labels.index(label) for label in part if label in own.labels]
            points = np.maximum(own.points[index], 1)
            ax.plot(own.sm[index] / points, heights, color=fit.colour, ms=max(3.5, 8 / len(found)), **_SM)
            ax.plot(own.best_fit[index] / points, heights, color=fit.colour, **_BEST)
        ax.axvline(1, **SM_LINE)
        ax.set_xlabel(r"$\chi^2$ per point")
    return whole(panels[0])
