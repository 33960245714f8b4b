"""All coefficients side by side: intervals, widths, reach, pulls, and one fit's bounds over another's."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from bayesfit.analysis.bounds import Bound
from bayesfit.analysis.scope import NoMeaning
from bayesfit.plots.axes import DECIMAL, coefficient_rows, lanes
from bayesfit.plots.fits import Fit, Fits, Names, chosen, gathered, row_labels
from bayesfit.plots.legends import Entries, fit_entries, legend_above, legend_height, line
from bayesfit.plots.style import COLUMN, SM_LINE, Style, drawing, panel, text_width, whole
from bayesfit.result.verdict import CUT_BY_PRIOR, SEVERAL_SOLUTIONS, UNCONSTRAINED

_MARKERS: dict[str, Style] = {
    CUT_BY_PRIOR: {"marker": "x", "ls": "none", "ms": 4, "mew": 0.9},
    SEVERAL_SOLUTIONS: {"marker": "D", "ls": "none", "ms": 3, "mew": 0.8, "mfc": "white"},
}
_ENDLESS: Style = {"ls": (0, (1, 2)), "lw": 1.0}
_THICKNESS = {0.68: 2.8, 0.95: 1.0}


@drawing
def bounds(fits: Fits, coefficients: Names = None, *, ax: Axes | None = None) -> Figure:
    """The 68% and 95% intervals of every coefficient, with several solutions drawn apart."""
    fits = gathered(fits)
    names = chosen(fits, coefficients)
    entries = fit_entries(fits, ls="-", lw=2.8) | {f"{level:.0%}": line(lw=lw) for level, lw in _THICKNESS.items()}
    ax = _rows_panel(ax, fits, names, entries | _mark_entries(fits, names, [CUT_BY_PRIOR]))
    sizes = [0.0]
    for fit, offset in zip(fits, lanes(len(fits))[0], strict=True):
        for level, thickness in _THICKNESS.items():
            ends = [(n, y + offset, ends) for y, n in enumerate(names) for ends in fit.intervals(n, level)]
            segments = [[(low, y), (high, y)] for _, y, (low, high) in ends]
            ax.add_collection(LineCollection(segments, color=fit.colour, lw=thickness))
        sizes += [np.abs(interval).max() for _, _, interval in ends]
        caps = [(x, y) for _, y, interval in ends for x in interval]  # or a narrow interval would vanish
        ax.plot(*np.reshape(caps, (-1, 2)).T, "|", color=fit.colour, ms=3.2, mew=0.7)
        cut = [(x, y) for name, y, interval in ends if CUT_BY_PRIOR in fit.marks(name) for x in interval]
        ax.plot(*np.reshape(cut, (-1, 2)).T, color=fit.colour, **_MARKERS[CUT_BY_PRIOR])
    ax.axvline(0, **SM_LINE)
    text = f"value{_unit(fits)}"
    if max(sizes) > 30 * min(filter(None, sizes), default=np.inf):
        linear = 10 ** (np.floor(np.log10(max(sizes))) - 2)
        ax.set_xscale("symlog", linthresh=linear, linscale=1.2)
        ax.set_xticks(linear * np.array([-100, -10, -1, 0, 1, 10, 100]))
        ax.tick_params(axis="x", labelsize="small" if 0.01 <= linear <= 10 else "x-small")
        ax.set_xlim(-1.5 * max(sizes), 1.5 * max(sizes))
        ax.xaxis.set_major_formatter(DECIMAL)
        text += f", logarithmic beyond ±{linear:g}"
    else:
        ax.autoscale(axis="x")
    ax.set_xlabel(text)
    return whole(ax)


@drawing
def widths(fits: Fits, coefficients: Names = None, *, ax: Axes | None = None) -> Figure:
    """Bars of the widths of the central 95% intervals."""
    ax = _bars(fits := gathered(fits), coefficients, ax, _width, logarithmic=True)
    ax.set_xlabel(f"width of the 95% interval{_unit(fits)}")
    return whole(ax)


@drawing
def reach(fits: Fits, coefficients: Names = None, *, ax: Axes | None = None) -> Figure:
    """Bars of the reach in TeV: 1 / sqrt(half the central 95% interval)."""
    ax = _bars(gathered(fits), coefficients, ax, lambda bound: bound.reach, logarithmic=True)
    ax.set_xlabel(r"reach $\Lambda / \sqrt{c}$ at 95% [TeV]")
    return whole(ax)


@drawing
def pulls(fits: Fits, coefficients: Names = None, *, ax: Axes | None = None) -> Figure:
    """Bars of each mean's distance from the SM, in standard deviations."""
    ax = _bars(gathered(fits), coefficients, ax, lambda bound: bound.pull, logarithmic=False)
    ax.axvline(0, color="black", lw=0.6)
    for sigmas in (-2, 2):
        ax.axvline(sigmas, **SM_LINE)
    largest = max(2.4, *np.abs(ax.get_xlim()))
    ax.set(xlim=(-largest, largest), xlabel=r"pull: mean / $\sigma$")
    return whole(ax)


@drawing
def spider(fits: Fits, coefficients: Names = None, *, ax: Axes | None = None) -> Figure:
    """The widths of each fit's 95% intervals over those of the first, on a logarithmic radius."""
    reference, *others = fits = gathered(fits)
    if not others:
        raise NoMeaning("a spider plot compares the bounds of fits. Give two or more.")
    every = chosen(fits, coefficients)
    ratios = np.array([_values(fit, every, _width) / _values(reference, every, _width) for fit in others])
    if not (compared := np.isfinite(ratios).any(axis=0)).any():
        raise NoMeaning(f"{reference.name} and the other fits bound no coefficient in common.")
    names, logs = [name for name, both in zip(every, compared, strict=True) if both], np.log(ratios[:, compared])
    inner, outer = min(np.nanmin(logs), -0.2), max(np.nanmax(logs), 0.2)

    def radius(log: float) -> float:
        return 0.22 + 0.73 * (log - inner) / (outer - inner)

    labels, row = row_labels(fits, names)
    entries = fit_entries(fits, ls="-") | _mark_entries(fits, names, list(_MARKERS), endless=False)
    size = max(COLUMN, (len(names) + 1) * row / np.pi + 2 * text_width(*labels) + 0.8)
    ax = panel(ax, size, size + 0.1 + legend_height(entries, size))
    angles = np.pi / 2 - 2 * np.pi * np.arange(1, len(names) + 1) / (len(names) + 1)  # the top is left for the scale
    spokes, turn = np.exp(1j * angles), np.exp(1j * np.linspace(0, 2 * np.pi, 121))
    ax.add_collection(LineCollection([[(0, 0), (z.real, z.imag)] for z in spokes], color="0.88", lw=0.5, zorder=0))
    for ring in _rings(np.exp(inner), np.exp(outer)):
        circle, unit = radius(np.log(ring)) * turn, np.isclose(ring, 1)
        ax.plot(circle.real, circle.imag, color=reference.colour if unit else "0.75", lw=1.1 if unit else 0.5)
        box = {"fc": "white", "ec": "none", "pad": 0.5}
        ax.text(0, radius(np.log(ring)), f"{ring:g}", ha="center", va="center", fontsize="small", bbox=box)
    for fit, own in zip(others, logs, strict=True):
        points = radius(own) * spokes
        ax.plot(points.real, points.imag, color=fit.colour, marker="o", ms=2.5)
        for mark, style in _MARKERS.items():
            marked = points[[mark in fit.marks(name) + reference.marks(name) for name in names]]
            ax.plot(marked.real, marked.imag, color=fit.colour, **style, zorder=3)
    for text, spoke in zip(labels, 1.03 * spokes, strict=True):
        left = spoke.real < 0
        turned: Style = {"rotation": np.angle(spoke, deg=True) + 180 * left, "rotation_mode": "anchor"}
        ax.text(spoke.real, spoke.imag, text, ha="right" if left else "left", va="center", **turned)
    edge = size / (size - 2 * min(text_width(*labels), size / 3) - 0.15)
    ax.set(xlim=(-edge, edge), ylim=(-edge, edge), aspect="equal", xticks=[], yticks=[], frame_on=False)
    omitted = f"; {len(every) - len(names)} not bounded in both" * (len(every) > len(names))
    ax.set_xlabel(f"width at 95% over that of {reference.title}{omitted}", wrap=True)
    legend_above(ax, entries, size)
    return whole(ax)


def _rings(low: float, high: float) -> list[float]:
    steps = LogLocator(subs=[1.0] if high / low > 100 else [1.0, 2.0, 5.0], numticks=99).tick_values(low, high)
    candidates = [0.25, 0.5, 0.7, 0.85, 1, 1.2, 1.5, 2, 3] if high / low < 4 else steps
    rings = [ring for ring in candidates if 0.98 * low <= ring <= 1.02 * high]
    stride = 1 + len(rings) // 8
    return rings[int(np.argmin(np.abs(np.log(rings)))) % stride :: stride]


def _width(bound: Bound) -> float:
    return bound.high - bound.low or np.nan


def _values(fit: Fit, names: Sequence[str], value: Callable[[Bound], float]) -> np.ndarray:
    found = (fit.bounds[0.95].get(name) for name in names)
    return np.array([value(bound) if bound and bound.constrained else np.nan for bound in found])


def _unit(fits: Sequence[Fit]) -> str:
    """Couplings that enter through non-linear expressions have units of their own."""
    return "" if any(fit.result.problem.parameters.nonlinear for fit in fits) else " [TeV$^{-2}$]"


def _mark_entries(fits: Sequence[Fit], names: Sequence[str], marks: list[str], endless: bool = True) -> Entries:
    used = {mark for fit in fits for name in names for mark in fit.marks(name)}
    styles = {mark: _MARKERS[mark] for mark in marks} | ({UNCONSTRAINED: _ENDLESS} if endless else {})
    return {mark: line(**style) for mark, style in styles.items() if mark in used}


def _rows_panel(ax: Axes | None, fits: Sequence[Fit], names: list[str], entries: Entries) -> Axes:
    """A labelled row for each coefficient, with a dotted line where a fit leaves it unconstrained."""
    labels, row = row_labels(fits, names)
    height = max(row, 0.07 * len(fits) + 0.02, 0.8 / len(names)) * len(names)
    ax = panel(ax, COLUMN + max(0, text_width(*labels) - 0.8), height + 0.5 + legend_height(entries, COLUMN))
    coefficient_rows(ax, fits, names)
    for fit, offset in zip(fits, lanes(len(fits))[0], strict=True):
        endless = [[(0, y + offset), (1, y + offset)] for y, n in enumerate(names) if UNCONSTRAINED in fit.marks(n)]
        dotted = LineCollection(endless, transform=ax.get_yaxis_transform(), color=fit.colour, **_ENDLESS)
        ax.add_collection(dotted, autolim=False)
    if not any(fit.intervals(name, 0.95) for fit in fits for name in names):
        ax.set_xticks([])  # a scale would suggest a bound
    ax.grid(axis="x", color="0.85", lw=0.4)
    ax.set_axisbelow(True)
    legend_above(ax, entries, COLUMN)
    return ax


def _bars(
    fits: list[Fit], coefficients: Names, ax: Axes | None, value: Callable[[Bound], float], logarithmic: bool
) -> Axes:
    names = chosen(fits, coefficients)
    ax = _rows_panel(ax, fits, names, fit_entries(fits, ls="-", lw=4) | _mark_entries(fits, names, list(_MARKERS)))
    values, start = np.array([_values(fit, names, value) for fit in fits]), 0.0
    known = values[np.isfinite(values)]
    if logarithmic and len(known) and known.max() > 20 * known.min():
        ax.set_xscale("log")
        ax.set_xlim(start := known.min() / 2, 1.5 * known.max())
        ax.xaxis.set_major_formatter(DECIMAL)
        ax.xaxis.set_minor_formatter(NullFormatter())
    elif len(known):
        ax.set_xlim(1.08 * known.min(initial=0), 1.08 * known.max(initial=1e-300))
    offsets, height = lanes(len(fits))
    for fit, own, offset in zip(fits, values, offsets, strict=True):
        tips = [(name, x, y + offset) for y, (name, x) in enumerate(zip(names, own, strict=True)) if np.isfinite(x)]
        half = height / 2
        bars = [[(start, y - half), (x, y - half), (x, y + half), (start, y + half)] for _, x, y in tips]
        ax.add_collection(PolyCollection(bars, color=fit.colour, lw=0), autolim=False)
        for mark, style in _MARKERS.items():
            marked = [(x, y) for name, x, y in tips if mark in fit.marks(name)]
            ax.plot(*np.reshape(marked, (-1, 2)).T, color="black", **style)
    return ax
