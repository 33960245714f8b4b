"""Whether a nested fit converged."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesfit.analysis.scope import NoMeaning
from bayesfit.arrays import Arrays
from bayesfit.plots.fits import Fit, Fits, gathered, having
from bayesfit.plots.legends import fit_entries, legend_above, legend_height
from bayesfit.plots.style import PAGE, SM_LINE, canvas, drawing, whole


@drawing
def convergence(fits: Fits, *, ax: Axes | None = None) -> Figure:
    """How each run gathered its evidence, whether the runs agree on it, and how well the walkers mix."""
    fits = gathered(fits)
    found = having(fits, _nested)
    entries = fit_entries(fits, found, "nested runs")
    figure = canvas(ax, PAGE, 2.2 + legend_height(entries, PAGE))
    gathering, agreement, mixing = figure.subplots(1, 3)
    for order, (fit, nested) in enumerate(found.items()):
        runs, style = np.arange(len(nested["runs/index"])), {"color": fit.colour, "lw": 0.8}
        for run in runs:
            evidence = np.cumsum(np.exp(nested["log_weights"][nested["run"] == run]))
            gathering.plot(evidence / evidence[-1], ls=fit.dashes, **style)
        differences = nested["runs/log_evidence"] - fit.result.log_evidence
        agreement.errorbar(runs + 0.15 * order, differences, nested["runs/log_evidence_error"], fmt="o", **style)
        memory = np.sort(nested["runs/memory"].mean(axis=0))[::-1]
        mixing.plot(np.arange(1, len(memory) + 1), memory, "o", ms=2.5, **style)
    agreement.axhline(0, **SM_LINE)
    mixing.axhline(0, **SM_LINE)
    gathering.set(xlabel="iteration of each run", ylabel="share of the evidence so far")
    agreement.set(xlabel="run", ylabel=r"$\ln Z$ less that of all runs")
    mixing.set(xlabel="coefficients, slowest first", ylabel="correlation with a walk's start", ylim=(-0.15, 1))
    for place in (agreement, mixing):
        place.locator_params(axis="x", integer=True, min_n_ticks=1, nbins=6)
    legend_above(figure, entries, PAGE)
    return whole(figure)


def _nested(fit: Fit) -> Arrays:
    if fit.result.method != "nested":
        raise NoMeaning(f"only nested fits have runs to compare, and its method is {fit.result.method}.")
    return fit.result.group("nested")
