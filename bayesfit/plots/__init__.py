"""Figures. Each takes one result, a list or a dict of them, and optionally `ax`, and returns the figure.

`trend` and `masses` take a study instead.
"""

from bayesfit.plots.figures.bars import pulls, reach, widths
from bayesfit.plots.figures.bounds import bounds
from bayesfit.plots.figures.chi2 import chi2
from bayesfit.plots.figures.convergence import convergence
from bayesfit.plots.figures.corner import corner
from bayesfit.plots.figures.data import data
from bayesfit.plots.figures.distributions import contours, posteriors
from bayesfit.plots.figures.heatmaps import correlations, fisher, pca
from bayesfit.plots.figures.impact import impact
from bayesfit.plots.figures.masses import masses
from bayesfit.plots.figures.profiles import profiles
from bayesfit.plots.figures.spider import spider
from bayesfit.plots.figures.trend import trend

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
