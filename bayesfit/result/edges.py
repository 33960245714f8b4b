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
