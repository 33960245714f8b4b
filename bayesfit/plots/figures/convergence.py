"""Whether a nested fit converged."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesfit.analysis import convergence as analysis
from bayesfit.plots.drawing import drawing
from bayesfit.plots.fits import DrawnFit, having
from bayesfit.plots.legends import fit_entries
from bayesfit.plots.panels import make_panels, whole
from bayesfit.plots.style import PAGE, SM_LINE, Style


@drawing
def convergence(fits: list[DrawnFit], *, ax: Axes | None = None) -> Figure:
    """How each run gathered its evidence, whether the runs agree on it, and how well the walkers mix."""
    found = having(fits, lambda fit: analysis.convergence(fit.result))
    gathering, agreement, mixing = make_panels(ax, PAGE, 2.2, fit_entries(fits, found, "nested runs"), (1, 3))
    for order, (fit, runs) in enumerate(found.items()):
        style: Style = {"color": fit.colour, "lw": 0.8}
        for shares in runs.gathered:
            gathering.plot(shares, ls=fit.dashes, **style)
        places = np.arange(len(runs.gathered)) + 0.6 * order / len(found)
        agreement.errorbar(places, runs.differences, runs.errors, fmt="o", **style)
        mixing.plot(np.arange(1, len(runs.memory) + 1), runs.memory, "o", ms=2.5, **style)
    agreement.axhline(0, **SM_LINE)
    mixing.axhline(0, **SM_LINE)
    gathering.set(xlabel="iteration of each run", ylabel="share of the evidence so far")
    agreement.set(xlabel="run", ylabel=r"$\ln Z$ less that of all runs")
    mixing.set(xlabel="coefficients, slowest first", ylabel="correlation with a walk's start", ylim=(-0.15, 1))
    for place in (agreement, mixing):
        place.locator_params(axis="x", integer=True, min_n_ticks=1, nbins=6)
    return whole(gathering)
