"""Mark the coefficients whose bounds are not plain measurements."""

from collections.abc import Collection

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.model.parameters import Parameters
from bayesfit.model.prior import Prior
from bayesfit.result.curves import only_parents, stored_marginals
from bayesfit.result.marginal import Marginal, SampleMarginal
from bayesfit.result.verdict import CUT_BY_PRIOR, SEVERAL_SOLUTIONS, UNCONSTRAINED

_SAME = 0.02  # the largest difference of two CDFs that counts as none
_EDGE = 0.002  # the mass next to a limit when it cuts a Gaussian at 2.7 sigma
_PRIOR_WIDTH = 0.85  # a posterior this much of a Gaussian prior's width owes its bounds to that prior
_PROBABILITIES = np.linspace(0.02, 0.98, 49)


def prior_marks(marginal: Marginal, prior: Prior, index: int) -> list[str]:
    """Whether the prior, rather than the data, sets the bounds of free parameter `index`."""
    prior_quantiles = prior.quantile(_PROBABILITIES[:, None])[:, index]
    if np.abs(marginal.cdf(prior_quantiles) - _PROBABILITIES).max() < _SAME:
        return [UNCONSTRAINED]
    low, high = marginal.central(0.95)
    about_as_wide = _PRIOR_WIDTH < (high - low) / prior.width[index] < 1 / _PRIOR_WIDTH
    if prior.gaussian[index] and about_as_wide and low < prior.mean[index] < high:
        return [UNCONSTRAINED]
    # Of the way from each bound to the limit, the last fifth. This also catches a long, low tail.
    below, above = marginal.cdf([0.8 * prior.low[index] + 0.2 * low, 0.8 * prior.high[index] + 0.2 * high])
    return [CUT_BY_PRIOR] if max(below, 1 - above) > _EDGE else []


def solution_marks(marginal: Marginal) -> list[str]:
    return [SEVERAL_SOLUTIONS] if len(marginal.highest_density(0.95)) > 1 else []


def sample_marks(parameters: Parameters, samples: Array) -> dict[str, list[str]]:
    """For every free and derived coefficient of a joint distribution."""
    marginals = dict(zip(parameters.names, map(SampleMarginal, samples.T), strict=True))
    marks = {name: prior_marks(marginals[name], parameters.prior, i) for i, name in enumerate(parameters.free)}
    free = samples[:, : len(parameters.free)]
    for column, name in enumerate(parameters.derived, len(parameters.free)):
        parents = np.flatnonzero(np.isin(parameters.free, list(parameters.ancestors([name]))))
        inherited = [marks[parameters.free[parent]] for parent in parents]
        ranks = marginals[name].cdf(samples[:, column])
        # A combination may be measured though its parts are not: it is marked only if it follows them.
        follows = [bool(m) and _follows(ranks, free[:, i]) for i, m in zip(parents, inherited, strict=True)]
        if not any(follows):
            marks[name] = []
        else:
            marks[name] = [UNCONSTRAINED if all(UNCONSTRAINED in m for m in inherited) else CUT_BY_PRIOR]
    for name, marginal in marginals.items():
        marks[name] += [] if UNCONSTRAINED in marks[name] else solution_marks(marginal)
    return {name: found for name, found in marks.items() if found}


def _follows(ranks: Array, parent: Array) -> bool:
    """Whether the ranks are uneven, in place or in spread, where the parent is at one of its extremes."""
    low, high = np.quantile(parent, [0.05, 0.95])
    offsets = [ranks[parent <= low] - 0.5, ranks[parent >= high] - 0.5]
    return any(abs(offset.mean()) > 0.1 or np.abs(offset).mean() > 0.31 for offset in offsets)


def curve_marks(parameters: Parameters, stored: Arrays) -> dict[str, list[str]]:
    found = stored_marginals(parameters, stored)
    marks = {name: prior_marks(found[name], parameters.prior, i) for i, name in enumerate(parameters.free)}
    marks |= {name: list(marks[parameters.free[parent]]) for name, parent in only_parents(parameters).items()}
    for name, marginal in found.items():
        marks[name] += [] if {UNCONSTRAINED, SEVERAL_SOLUTIONS} & set(marks[name]) else solution_marks(marginal)
    return {name: given for name, given in marks.items() if given}


def quoted_interval(
    parameters: Parameters, name: str, marginal: Marginal, marks: Collection[str], level: float
) -> tuple[float, float]:
    return marginal.central(level)
