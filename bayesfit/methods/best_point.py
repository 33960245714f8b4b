"""Where chi2 plus the Gaussian priors is least, for a result whose method did not store that."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.result.result import Result

_STARTS = 12


def best_point(result: Result) -> Array:
    """The free parameters there. If a Python term is no longer at hand, it is the best sample."""
    problem, stored = result.problem, result.distribution.best_point
    if stored is not None and (problem.stored_part is problem or "best_chi2" in result.distribution.arrays):
        return stored
    from bayesfit.inference.minimise.descent import descend  # slow to import

    points = result.distribution.points
    order = np.argsort(sample_chi2(result) + problem.prior.chi2(points))
    if problem.stored_part is not problem:
        return points[order[0]]
    # The samples are shuffled, so the first few reach solutions that the best few miss.
    minima = descend(problem, np.vstack([points[order[:_STARTS]], points[:_STARTS]]))
    return minima.points[minima.values.argmin()]


def sample_chi2(result: Result) -> Array:
    """For each sample, with the users' terms."""
    if "chi2" in result.arrays:
        return result.arrays["chi2"]
    if "external_chi2" in result.arrays:
        return result.problem.stored_part.chi2(result.distribution.points) + result.arrays["external_chi2"]
    return result.problem.chi2(result.distribution.points)
