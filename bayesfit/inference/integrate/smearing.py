"""chi2 of a count whose prediction t has a Gaussian error of its own, with that error integrated out.

    L(t) = integral over u > 0 of exp(-chi2(u) / 2 - (u - t)^2 / (2 sigma^2)) du / (sqrt(2 pi) sigma)

In ln u the integrand has one peak, which is the root of a quadratic. Its volume about that peak depends on the count
and on peak / sigma alone, so one table serves every prediction.
"""

from functools import lru_cache

import numpy as np
from scipy.special import log_ndtr

from bayesfit.arrays import Array
from bayesfit.inference.integrate.quadrature import integrate
from bayesfit.model.likelihood.terms.poisson import FLOOR, deviance

# ln(peak / sigma). Beyond these ends the volume has its limit to 1e-5, and between nodes it is linear to as much.
_NODES = np.linspace(-7, 12, 1000)
_EDGES = np.array([-400, -100, -30, -10, -3, 0, 3, 10])  # in widths of the peak: the tail towards u = 0 is long


def smeared_chi2(t: Array, count: float, sigma: float, has_floor: bool) -> Array:
    """-2 ln L, for any shape of t."""
    half = (t - sigma**2) / 2
    root = np.hypot(half, np.sqrt(count + 1) * sigma)
    # Two forms of the same root, so that neither side loses it to rounding.
    peak = np.where(half > 0, half + root, (count + 1) * sigma**2 / (root + np.abs(half)))
    pull = sigma * ((count + 1) / peak - 1)  # which is (peak - t) / sigma
    width = peak / sigma / np.hypot(np.sqrt(count + 1), peak / sigma)
    log_volume = np.interp(np.log(peak / sigma), _NODES, _log_volumes(count)) + np.log(width)
    chi2 = deviance(peak, count) + pull**2 - 2 * log_volume
    if not has_floor:
        return chi2
    return -2 * np.logaddexp(-chi2 / 2, log_ndtr(-t / sigma) - deviance(FLOOR, count) / 2)


@lru_cache(maxsize=1000)
def _log_volumes(count: float) -> Array:
    """At each of the nodes, over that of the Gaussian with the same curvature."""
    ratios = np.exp(_NODES)
    widths = 1 / np.hypot(np.sqrt(count + 1), ratios)

    def rise(line: Array, z: Array) -> Array:
        log_change = z * widths[line]
        change = np.expm1(log_change)
        return 2 * (count + 1) * (change - log_change) + (ratios[line] * change) ** 2

    found = integrate(rise, np.tile(_EDGES, (len(ratios), 1)).astype(float), 1e-7, quartic=False)
    return found.log_integral - np.log(2 * np.pi) / 2
