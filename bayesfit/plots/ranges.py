"""Axes' ranges and ticks. A few nearly flat directions never set the scale for the rest: they run off the axis."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from bayesfit.arrays import Array
from bayesfit.plots.fits import DrawnFit, sm_of
from bayesfit.plots.lettering import text_width
from bayesfit.plots.style import enlargement
from bayesfit.result.verdict import NEARLY_FLAT

DECIMAL = "{x:.10g}"
WIDER = 15  # a fit this much wider than another would shrink it to a line
_FAR = 300  # times the median
_GAP = 10  # times the next smaller


def running_off(fits: Sequence[DrawnFit], names: Sequence[str], level: float) -> Array:
    """Which bounds, of (fits, names), are marked as nearly flat or lie far beyond a gap above the rest."""
    widths = np.array([[fit.bound(name, level).width for name in names] for fit in fits])
    off = np.array([[NEARLY_FLAT in fit.marks(name) for name in names] for fit in fits]) & (widths > 0)
    rest = np.sort(widths[~off & (widths > 0)])
    if not len(rest):
        return np.zeros_like(off)
    beyond = (rest[1:] > _GAP * rest[:-1]) & (rest[1:] > _FAR * rest[(len(rest) - 1) // 2])
    largest = rest[beyond.argmax()] if beyond.any() else rest[-1]
    return widths > largest


def scale_setters(fits: Sequence[DrawnFit], name: str) -> list[DrawnFit]:
    """The fits that one coefficient's axis shows whole."""
    widths = {fit: np.ptp(fit.marginals[name].central(0.95)) for fit in fits if name in fit.marginals}
    narrowest = min((width for width in widths.values() if width > 0), default=0)
    return [fit for fit in fits if widths.get(fit, 0) <= WIDER * narrowest]


def extent(fits: Sequence[DrawnFit], name: str, level: float) -> tuple[float, float]:
    """A range that holds the distributions of the `scale_setters`."""
    values, tail = [], min(0.001, (1 - level) / 50)
    for fit in scale_setters(fits, name):
        if name in fit.marginals:
            values += [*fit.marginals[name].quantile([tail, 1 - tail]), *np.ravel(fit.bound(name).intervals)]
        elif name in fit.fixed:
            values.append(fit.fixed[name])
    return around(values, sm_of(fits, name))


def around(values: Sequence[float], sm: float) -> tuple[float, float]:
    """A range that holds the values, and the SM unless it is far away."""
    low, high = (min(values), max(values)) if values else (sm - 1, sm + 1)
    if max(low - sm, sm - high) < 3 * (high - low):
        low, high = min(low, sm), max(high, sm)
    margin = 0.06 * (high - low) or 0.5 * abs(high) or 1.0
    return low - margin, high + margin


def few_ticks(axis: Axis, limits: tuple[float, float], most: int = 3) -> None:
    """Round ticks, written in full, and clear of the ends where they would meet a neighbour's."""
    inset = 0.1 * (limits[1] - limits[0])
    low, high = limits[0] + inset, limits[1] - inset
    for bins in range(most + 2, 1, -1):
        ticks = [tick for tick in MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high) if low <= tick <= high]
        if len(ticks) <= most and sum(len(DECIMAL.format(x=tick)) for tick in ticks) <= 5 * most:
            break
    else:
        ticks = ticks[len(ticks) // 2 % 2 :: 2]  # every other one, from the middle outwards
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_major_formatter(StrMethodFormatter(DECIMAL))


def signed_logarithmic(ax: Axes, smallest: float, largest: float) -> float:
    """Give x a scale that shows intervals of both sizes. Return where it turns from linear to logarithmic."""
    last = int(np.floor(np.log10(1.5 * largest)))
    first = int(np.clip(np.round(np.log10(2 * smallest)), last - 5, last - 1))
    ax.set_xscale("symlog", linthresh=10.0**first, linscale=1.2)
    ax.set_xlim(-1.5 * largest, 1.5 * largest)
    decades = 10.0 ** np.arange(first, last + 1)
    stride = _stride(ax, -decades, 2 * (np.log10(1.5 * largest) - first) + 2.7)
    named = decades[min(1, stride - 1) :: stride]
    _set_ticks(ax, [*-named[::-1], 0, *named], [*-decades, *decades])
    return 10.0**first


def logarithmic(ax: Axes, low: float, high: float) -> None:
    ax.set_xscale("log")
    ax.set_xlim(low, high)
    decades = 10.0 ** np.arange(np.ceil(np.log10(low)), np.log10(high))
    _set_ticks(ax, list(decades[:: _stride(ax, decades, np.log10(high / low))]), list(decades))


def _stride(ax: Axes, ticks: Array, decades: float) -> int:
    """How many decades a label needs."""
    room = ax.bbox.width / ax.figure.dpi / enlargement() / decades
    return int(np.ceil((text_width(*map(_decade, ticks)) * 0.85 + 0.07) / room))


def _set_ticks(ax: Axes, named: list[float], others: list[float]) -> None:
    ax.set_xticks(named, [_decade(tick) for tick in named], fontsize="small")
    ax.set_xticks(others, minor=True)
    ax.xaxis.set_minor_formatter(NullFormatter())


def _decade(value: float) -> str:
    sign = "\N{MINUS SIGN}" if value < 0 else ""
    if value == 0 or 0.005 < abs(value) < 500:
        return f"{sign}{abs(value):g}"
    return f"{sign}$10^{{{round(np.log10(abs(value)))}}}$"
