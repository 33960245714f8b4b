"""Figures. Each takes one result, a list or a dict of them, and optionally `ax`, and returns the figure.

`trend` and `masses` take a study instead.
"""

from bayesfit.plots.agreement import chi2
from bayesfit.plots.bars import pulls, reach, widths
from bayesfit.plots.distributions import contours, posteriors
from bayesfit.plots.heatmaps import correlations, fisher, pca
from bayesfit.plots.impacts import impact
from bayesfit.plots.intervals import bounds
from bayesfit.plots.mass_reach import masses
from bayesfit.plots.ratios import spider
from bayesfit.plots.runs import convergence
from bayesfit.plots.scans import profiles
from bayesfit.plots.spectra import data
from bayesfit.plots.studies import trend
from bayesfit.plots.triangle import corner

__all__ = [
    "bounds",
    "chi2",
    "contours",
    "convergence",
    "corner",
    "correlations",
    "data",
    "fisher",
    "impact",
    "masses",
    "pca",
    "posteriors",
    "profiles",
    "pulls",
    "reach",
    "spider",
    "trend",
    "widths",
]
