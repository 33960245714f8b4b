"""The rank histograms of a calibration."""

import numpy as np
from matplotlib.figure import Figure

from bayesfit.plots.lettering import literal
from bayesfit.plots.panels import make_panels, whole
from bayesfit.plots.style import PAGE, styled
from bayesfit.studies.calibration import Calibration

_COLUMNS = 6


@styled()
def rank_histograms(calibration: Calibration) -> Figure:
    """A right fit is flat. A U means intervals that are too narrow, and a slope means a bias."""
    histograms, columns = calibration.histograms(), min(_COLUMNS, len(calibration.names))
    rows = -(-len(histograms) // columns)
    panels = make_panels(None, max(PAGE / 2, PAGE * columns / _COLUMNS), 0.6 + rows, {}, (rows, columns), sharey=True)
    figure = whole(panels[0])
    for panel, name, histogram, (low, high) in zip(
        panels, calibration.names, histograms, calibration.bands(), strict=False
    ):
        panel.axhspan(low, high, color="0.85", lw=0)
        panel.stairs(histogram, np.linspace(0, 1, len(histogram) + 1), baseline=None)
        panel.set(title=literal(name), xlim=(0, 1), xticks=[0, 1])
    panels[0].set_ylim(bottom=0)
    for panel in panels[len(histograms) :]:
        panel.remove()
    figure.supxlabel("rank of the truth (grey: 95% of bins, if uniform)", fontsize="medium")
    figure.supylabel("experiments", fontsize="medium")
    return figure
