"""The rank histograms of a calibration."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesfit.plots.labels import plain
from bayesfit.plots.style import PAGE, canvas, styled, whole
from bayesfit.studies.calibration import Calibration

_COLUMNS = 6


@styled()
def rank_histograms(calibration: Calibration, *, ax: Axes | None = None) -> Figure:
    """A right fit is flat. A U means intervals that are too narrow, and a slope means a bias."""
    histograms, columns = calibration.histograms(), min(_COLUMNS, len(calibration.names))
    rows = -(-len(histograms) // columns)
    figure = canvas(ax, max(PAGE / 2, PAGE * columns / _COLUMNS), 0.6 + rows)
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for panel, name, histogram, (low, high) in zip(
        panels, calibration.names, histograms, calibration.bands(), strict=False
    ):
        panel.axhspan(low, high, color="0.85", lw=0)
        panel.stairs(histogram, np.linspace(0, 1, len(histogram) + 1), baseline=None)
        panel.set(title=plain(name), xlim=(0, 1), xticks=[0, 1])
    panels[0].set_ylim(bottom=0)
    for panel in panels[len(histograms) :]:
        panel.remove()
    figure.supxlabel("rank of the truth (grey: 95% of bins, if uniform)", fontsize="medium")
    figure.supylabel("experiments", fontsize="medium")
    return whole(figure)
