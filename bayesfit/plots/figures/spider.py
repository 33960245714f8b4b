"""The spider plot: each fit's bounds over those of the first."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from bayesfit.analysis.quoted import width_ratios
from bayesfit.errors import NoMeaning
from bayesfit.plots import marks
from bayesfit.plots.choice import shown_names
from bayesfit.plots.drawing import drawing
from bayesfit.plots.fits import DrawnFit, bounds_of
from bayesfit.plots.legends import fit_entries, line
from bayesfit.plots.lettering import label, literal, text_width
from bayesfit.plots.panels import make_panels, whole
from bayesfit.plots.ranges import running_off
from bayesfit.plots.row_axes import row_style
from bayesfit.plots.style import COLUMN, Style
from bayesfit.tables.cells import percent
from bayesfit.tables.names import Names

_OFF: Style = {"marker": "o", "ls": "none", "ms": 3.5, "mfc": "white", "mew": 0.8}


@drawing
def spider(fits: list[DrawnFit], coefficients: Names = None, *, level: float = 0.95, ax: Axes | None = None) -> Figure:
    """The widths of each fit's intervals over those of the first, on a logarithmic radius."""
    reference, *others = fits
    if not others:
        raise NoMeaning("a spider plot compares the bounds of fits. Give two or more.")
    every = shown_names(fits, coefficients)
    ratios = np.array([width_ratios(f.result, reference.result, [n.text for n in every], level) for f in others])
    compared = np.isfinite(ratios).any(axis=0)
    if not compared.any():
        raise NoMeaning(f"{reference.name} and the other fits bound no coefficient in common.")
    names, logs = [name for name, both in zip(every, compared, strict=True) if both], np.log(ratios[:, compared])
    off = running_off(fits, [name.text for name in names], level)
    usual = logs[np.isfinite(logs) & ~off[1:] & ~off[0]]
    inner, outer = usual.min(initial=-0.2), usual.max(initial=0.2)
    beyond = (logs < inner) | (logs > outer)

    def radius(log: float) -> float:
        return np.clip(0.22 + 0.73 * (log - inner) / (outer - inner), 0.12, 1.0)

    labels, (font, row) = [label(name) for name in names], row_style(len(names))
    entries = fit_entries(fits, ls="-")
    entries |= marks.mark_entries(bound for bound in bounds_of(fits, names) if bound.intervals)
    if beyond.any():
        entries[marks.OFF_AXIS] = line(**_OFF)
    size = max(COLUMN, 1.15 * (len(names) + 1) * row / np.pi + 2 * text_width(*labels) + 0.8)
    [ax] = make_panels(ax, size, size + 0.1, entries)
    angles = np.pi / 2 - 2 * np.pi * np.arange(1, len(names) + 1) / (len(names) + 1)  # the top is left for the scale
    spokes = np.exp(1j * angles)
    ax.add_collection(LineCollection([[(0, 0), (z.real, z.imag)] for z in spokes], color="0.88", lw=0.5, zorder=0))
    for ratio in _rings(np.exp(inner), np.exp(outer)):
        _draw_ring(ax, ratio, radius(np.log(ratio)), reference.colour)
    for fit, own, gone in zip(others, logs, beyond, strict=True):
        points = radius(own) * spokes
        ax.plot(points.real, points.imag, color=fit.colour, marker="o", ms=2.5)
        if gone.any():
            ax.plot(points[gone].real, points[gone].imag, color=fit.colour, **_OFF)
        marked = []
        for name, point in zip(names, points, strict=True):
            marked += [(mark, point.real, point.imag) for mark in fit.marks(name.text) + reference.marks(name.text)]
        marks.draw_marks(ax, [place for place in marked if np.isfinite(place[1])], fit.colour)
    for text, spoke in zip(labels, 1.03 * spokes, strict=True):
        angle, side = np.angle(spoke, deg=True), "left"
        if spoke.real < 0:
            angle, side = angle + 180, "right"
        ax.text(spoke.real, spoke.imag, text, ha=side, va="center", size=font, rotation=angle, rotation_mode="anchor")
    edge = size / (size - 2 * min(text_width(*labels), size / 3) - 0.15)
    ax.set(xlim=(-edge, edge), ylim=(-edge, edge), aspect="equal", xticks=[], yticks=[], frame_on=False)
    title = f"width at {literal(percent(level))} over that of {reference.title}"
    if len(every) > len(names):
        title += f"\n{len(every) - len(names)} not bounded in both are left out"
    ax.set_xlabel(title)
    return whole(ax)


def _draw_ring(ax: Axes, ratio: float, radius: float, colour_of_one: str) -> None:
    circle = radius * np.exp(1j * np.linspace(0, 2 * np.pi, 121))
    style: Style = {"color": colour_of_one, "lw": 1.1} if np.isclose(ratio, 1) else {"color": "0.75", "lw": 0.5}
    ax.plot(circle.real, circle.imag, **style)
    box = {"fc": "white", "ec": "none", "pad": 0.5}
    ax.text(0, radius, f"{ratio:g}", ha="center", va="center", fontsize="small", bbox=box)


def _rings(low: float, high: float) -> list[float]:
    """Round ratios between two, with 1 among them."""
    if high / low < 4:
        candidates = [0.25, 0.5, 0.7, 0.85, 1, 1.2, 1.5, 2, 3]
    else:
        steps = [1.0] if high / low > 100 else [1.0, 2.0, 5.0]
        candidates = list(LogLocator(subs=steps, numticks=99).tick_values(low, high))
    rings = [ring for ring in candidates if 0.98 * low <= ring <= 1.02 * high]
    stride, one = 1 + len(rings) // 8, int(np.argmin(np.abs(np.log(rings))))
    return rings[one % stride :: stride]
