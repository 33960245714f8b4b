"""Whether a nested fit converged."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesfit.analysis import convergence as analysis
from bayesfit.plots.drawing import drawing
from bayesfit.plots.fits import Fit, having
from bayesfit.plots.legends import fit_entries, legend_above, legend_height
from bayesfit.plots.style import PAGE, SM_LINE, Style, canvas, whole


@drawing
def convergence(fits: list[Fit], *, ax: Axes | None = None) -> Figure:
    """How each run gathered its evidence, whether the runs agree on it, and how well the walkers mix."""
    found = having(fits, lambda fit: analysis.convergence(fit.result))
    entries = fit_entries(fits, found, "nested runs")
    figure = canvas(ax, PAGE, 2.2 + legend_height(entries, PAGE))
    gathering, agreement, mixing = figure.subplots(1, 3)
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
    legend_above(figure, entries, PAGE)
    return whole(figure)
