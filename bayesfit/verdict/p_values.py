"""The chance of a chi2, and of one count, that holds at low counts too.

The chi2 of a bin that expects few events has no chi2 distribution: its mean runs from 0 to 1.16. The sum over many bins
is found from its cumulants, by the saddle-point formula (Barndorff-Nielsen, Biometrika 73, 307).
"""

import numpy as np
from scipy.special import chdtrc, gammainc, gammaincc, gammaln, logsumexp, ndtr, xlogy

from bayesfit.arrays import Array
from bayesfit.model.likelihood.terms.poisson import FLOOR, deviance

MANY = 100.0  # expected events, from which a bin's chi2 has the mean 1 to 0.2%
_BISECTIONS = 45


def chance_of_chi2(chi2: float, freedom: int, means: Array) -> float:
    """Of one at least as large: from `freedom` Gaussian degrees of freedom, and counts that expect these `means`."""
    if not len(means):
        return float(chdtrc(freedom, max(chi2, 0.0)))
    # Empty bins that expect nothing have a chi2 of exactly zero, which the slightest misfit elsewhere would exceed.
    return max(_by_saddle_point(chi2, freedom, means), float(chdtrc(1, max(chi2, 0.0))))


def _by_saddle_point(chi2: float, freedom: int, means: Array) -> float:
    means = np.maximum(means, FLOOR)[:, None]
    counts = np.arange(int(3 * means.max()) + 80)  # any more events than this have a chance below 1e-90
    log_chances, chi2s = xlogy(counts, means) - means - gammaln(counts + 1), deviance(means, counts)

    def cumulants(tilt: float) -> tuple[float, float, float]:
        """ln E[exp(tilt chi2)], and its first two derivatives."""
        logs = log_chances + tilt * chi2s
        totals = logsumexp(logs, axis=1, keepdims=True)
        weights = np.exp(logs - totals)
        mean = (weights * chi2s).sum(axis=1, keepdims=True)
        scale = 1 / (1 - 2 * tilt) if freedom else 1.0
        variance = (weights * (chi2s - mean) ** 2).sum() + 2 * freedom * scale**2
        return totals.sum() + freedom * np.log(scale) / 2, mean.sum() + freedom * scale, variance

    low, high = -20.0, 0.5 if freedom else 20.0
    if chi2 <= cumulants(low)[1]:
        return 1.0
    for _ in range(_BISECTIONS):
        tilt = (low + high) / 2
        low, high = (tilt, high) if cumulants(tilt)[1] < chi2 else (low, tilt)
    log_mean, _, variance = cumulants(low)
    root = np.sign(low) * np.sqrt(2 * max(low * chi2 - log_mean, 0))
    if abs(root) < 1e-3 or variance <= 0:  # the formula is 0 / 0 at the mean
        return float(ndtr(-root))
    return float(ndtr(-root - np.log(low * np.sqrt(variance) / root) / root))


def chances_of_counts(counts: Array, means: Array) -> Array:
    """For each bin, that of a count at least as far out on its side."""
    means = np.maximum(means, FLOOR)
    return np.where(counts > means, gammainc(np.maximum(counts, FLOOR), means), gammaincc(counts + 1, means))
