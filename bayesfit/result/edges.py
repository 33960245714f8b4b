"""One-sided limits, for a distribution that peaks at its edge."""

from collections.abc import Collection

import numpy as np

from bayesfit.model.parameters import Parameters
from bayesfit.result.marginal import Marginal
from bayesfit.result.verdict import LOWER_LIMIT, UPPER_LIMIT

_STEPS = 40  # of equal mass, whose lengths measure the density
_WINDOW = 8  # steps: a fifth of the mass, which evens out the samples' noise
_AT_PEAK = 0.85  # a density this much of the highest is at the peak
_FALLEN = 0.6
_BELL = (0.31, 0.39)  # the median over the 95% limit: 0.34 for half a Gaussian, 0.23 in a tail and 0.53 on a plateau
_NEAR = 0.02  # of the 95% interval: an edge this near a limit, or zero, is there


def edge_marks(marginal: Marginal) -> list[str]:
    """An upper limit if the density peaks at the lower edge and falls off towards the upper, and the converse."""
    quantiles = marginal.quantile(np.linspace(0, 1, _STEPS + 1))
    steps, windows = np.diff(quantiles), quantiles[_WINDOW:] - quantiles[:-_WINDOW]
    densest = windows.min()
    for mark, near, far in ((UPPER_LIMIT, 0, -1), (LOWER_LIMIT, -1, 0)):
        # The first step tells a peak at the edge from a peak just inside it.
        peaks = _AT_PEAK * windows[near] <= densest and steps[near] <= 2 * densest / _WINDOW
        if peaks and _FALLEN * windows[far] > densest:
            return [mark]
    return []


def is_physical(parameters: Parameters, index: int, marginal: Marginal, side: int) -> bool:
    """Whether the edge at which a free parameter peaks is more than a choice of prior: 0 for the lower, or 1.

    The SM's value is, and so is zero. Any other edge is only if the data would peak there without it. A plateau, such
    as that of a heavy mass, or a tail that the limit cuts, would give another bound with another limit.
    """
    name, prior = parameters.free[index], parameters.prior
    edge, sm = _edge(parameters, name, marginal, side), parameters.sm[name]
    if edge in (sm, 0):
        return True
    half, most = np.abs(marginal.quantile([0.5, 0.05 if side else 0.95]) - edge)
    at_limit = edge == (prior.high if side else prior.low)[index]
    return bool(at_limit and prior.low[index] < sm < prior.high[index] and _BELL[0] < half / most < _BELL[1])


def one_sided(
    parameters: Parameters, name: str, marginal: Marginal, marks: Collection[str], level: float
) -> tuple[float, float] | None:
    """The interval from the edge that holds `level` of the mass, if the marks say that the density peaks there."""
    if UPPER_LIMIT in marks:
        return _edge(parameters, name, marginal, 0), float(marginal.quantile(level))
    if LOWER_LIMIT in marks:
        return float(marginal.quantile(1 - level)), _edge(parameters, name, marginal, 1)
    return None


def _edge(parameters: Parameters, name: str, marginal: Marginal, side: int) -> float:
    """The last sample falls just short of the edge, which is a prior's limit or, for a size such as g**2, zero."""
    last, candidates = float(marginal.quantile(side)), [0.0]
    if name in parameters.free:
        limits = parameters.prior.high if side else parameters.prior.low
        candidates.insert(0, float(limits[parameters.free.index(name)]))
    low, high = marginal.central(0.95)
    near = [edge for edge in candidates if abs(edge - last) <= _NEAR * (high - low)]
    return near[0] if near else last
