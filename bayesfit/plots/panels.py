"""The panels of figures that have a row for each coefficient and a lane in it for each fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from bayesfit.analysis.coefficients import power_of_tev
from bayesfit.plots import marks
from bayesfit.plots.axes import ROW, coefficient_rows, lanes, split
from bayesfit.plots.fits import Fit
from bayesfit.plots.labels import label
from bayesfit.plots.legends import Entries, legend_above, legend_height
from bayesfit.plots.style import COLUMN, PAGE, TALLEST, canvas, panel, text_width
from bayesfit.tables.cells import Name

_LANE = 0.04  # inches for each fit in a row
_MOST_PANELS = 3
_ROUGHLY = {"left": 0.03, "right": 0.97}  # ticks are chosen before the layout is settled


@dataclass(frozen=True)
class Panel:
    """`indices` are the places of its rows among all the names."""

    ax: Axes
    indices: list[int]


def unit(fits: Sequence[Fit], names: Sequence[str]) -> str:
    """That of the coefficients, if they all have one and the same."""
    every = [fit.result.problem.parameters for fit in fits]
    powers = {power_of_tev(own, name) for own in every for name in names if name in own.coefficients}
    if len(powers) != 1 or powers == {0}:
        return ""
    return f" [TeV$^{{{powers.pop()}}}$]"


def row_panels(ax: Axes | None, fits: Sequence[Fit], names: list[Name], entries: Entries, level: float) -> list[Panel]:
    """A labelled row for each coefficient, in as many panels as it takes to fit a page, and all with one scale."""
    row = max(ROW, _LANE * len(fits) + 0.012, 0.8 / len(names))
    room = TALLEST - 0.6 - legend_height(entries, PAGE)
    count = 1 if ax else min(_MOST_PANELS, int(np.ceil(len(names) / (room // row))))
    parts = split(range(len(names)), count)
    extra = max(0, text_width(*map(label, names)) - 0.8)
    width = COLUMN + extra if count == 1 else PAGE + count * extra
    height = row * len(parts[0]) + 0.5 + legend_height(entries, width)
    place = panel(ax, width, height) if count == 1 else canvas(None, width, height)
    legend_above(place, entries, width)
    every = [place] if isinstance(place, Axes) else place.subplots(1, count, gridspec_kw=_ROUGHLY)
    for own, indices in zip(every, parts, strict=True):
        coefficient_rows(own, [names[index] for index in indices], row)
        for fit, offset in zip(fits, lanes(len(fits))[0], strict=True):
            found = [fit.bound(names[index].text, level) for index in indices]
            endless = [[(0, y + offset), (1, y + offset)] for y, b in enumerate(found) if marks.is_endless(b)]
            dotted = LineCollection(endless, transform=own.get_yaxis_transform(), color=fit.colour, **marks.ENDLESS)
            own.add_collection(dotted, autolim=False)
        if not any(fit.bound(name.text, level).intervals for fit in fits for name in names):
            own.set_xticks([])  # a scale would suggest a bound
        own.grid(axis="x", which="both", color="0.85", lw=0.4)
        own.set_axisbelow(True)
    return list(map(Panel, every, parts))
