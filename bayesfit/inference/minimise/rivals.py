"""When a solution just beyond a prior's limit competes with those within it, and how to tell that on a curve."""

import numpy as np

from bayesfit.arrays import Array

REACH = 2.0  # in widths of the prior: how far beyond its limits a solution is sought
RIVAL = 0.05  # of the mass within the limits: it would move a 95% bound
APART = 4.0  # in chi2: with less between them, the limit merely cuts one solution


def rival_on_curve(grid: Array, chi2: Array, low: float, high: float) -> bool:
    """For a marginal chi2 that goes on beyond these limits."""
    return _rival_above(grid, chi2, low, high) or _rival_above(-grid[::-1], chi2[::-1], -high, -low)


def _rival_above(grid: Array, chi2: Array, low: float, high: float) -> bool:
    inside, above = np.flatnonzero((grid >= low) & (grid <= high)), np.flatnonzero(grid > high)
    if not len(above):
        return False
    best, rival = inside[chi2[inside].argmin()], above[chi2[above].argmin()]
    if rival == above[0] or chi2[best:rival].max() < max(chi2[best], chi2[rival]) + APART:
        return False
    density = np.exp((min(chi2[best], chi2[rival]) - chi2) / 2, where=grid >= low, out=np.zeros(len(grid)))
    return bool(np.trapezoid(density[above], grid[above]) > RIVAL * np.trapezoid(density[inside], grid[inside]))
