"""The chance of a statistic, from its rank among pseudo-experiments."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincinv, ndtri

from bayesfit.arrays import Array

EXACT, SIMULATED, MORE_THAN, UNTESTED, UNKNOWN = "exact", "simulated", "more than", "untested", "unknown"
_SAME = 1e-3  # in chi2: the minimiser cannot tell smaller differences
_PRECISION = 0.045  # in sigmas: a significance is then good to 0.2 beyond reasonable doubt
_ENOUGH = 20  # larger experiments: with fewer, a significance of 3 is uncertain by over 0.07
_RAREST = 0.002  # a p-value that few experiments may state with fewer than that, as they have a large error anyway
_CONFIDENCE = 0.95  # of an upper limit on a p-value


class Chance(NamedTuple):
    """`expected` is the statistic's mean."""

    how: str
    p_value: float = np.nan
    error: float = np.nan
    expected: float = np.nan
    experiments: int = 0


def sigmas(p_value: ArrayLike) -> Array:
    """Two-sided: p = 0.05 is 1.96."""
    return np.abs(ndtri(np.maximum(p_value, 1e-300) / 2))


def ranked(statistic: float, batches: Iterable[Array], most: int) -> Chance:
    """From as many batches of experiments as a precise significance takes. Ties, as at low counts, count half."""
    simulated = np.zeros(0)
    for batch in batches:
        simulated = np.append(simulated, batch)[:most]
        count, larger = len(simulated), np.heaviside(np.trunc((simulated - statistic) / _SAME), 0.5).sum()
        p_value = (larger + 0.5) / (count + 1)
        error = np.sqrt(p_value * (1 - p_value) / count)
        if count == most or (larger >= _ENOUGH and sigmas(p_value) - sigmas(p_value + error) <= _PRECISION):
            break
    if max(statistic, simulated.max()) < _SAME:
        return Chance(UNTESTED, expected=simulated.mean(), experiments=count)
    if larger < min(_ENOUGH, _RAREST * count):
        return Chance(MORE_THAN, gammaincinv(larger + 1, _CONFIDENCE) / count, np.nan, simulated.mean(), count)
    return Chance(SIMULATED, p_value, error, simulated.mean(), count)
