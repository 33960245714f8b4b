"""A curve of chi2 along one parameter, with the intervals that it gives and their marks."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bayesfit.analysis.scope import checked_level
from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.result.verdict import (
    AT_CURVE_EDGE,
    CUT_BY_PRIOR,
    NEGATIVE_COUNTS,
    NOT_CONVERGED,
    ON_INEQUALITY,
    SEVERAL_SOLUTIONS,
    UNCONSTRAINED,
)


class Curve(NamedTuple):
    """chi2 plus the Gaussian priors along ascending `values`.

    For each value, `held` says whether another parameter is on a limit, `on_edge` whether a prediction is on the edge
    of a table, `negative` whether the rule for negative counts decides chi2 there, and `on_inequality` whether an
    inequality of the prior does.
    """

    values: Array
    chi2: Array
    converged: Array
    held: Array
    on_edge: Array
    negative: Array
    on_inequality: Array

    @property
    def delta_chi2(self) -> Array:
        return self.chi2 - self.chi2.min()

    @property
    def best_fit(self) -> float:
        return float(self.values[self.chi2.argmin()])

    def intervals(self, level: float = 0.95) -> list[tuple[float, float]]:
        """Where delta chi2 is below the `level` quantile of one degree of freedom: 3.84 at 95%.

        There are none if a minimum that decides them has not converged.
        """
        if not self.converged[self._deciding(level)].all():
            return []
        # The square root is straight where chi2 is a parabola.
        heights, limit = np.sqrt(np.minimum(self.delta_chi2, 1e100)), threshold(level)

        def crossing(inside: int, outside: int) -> float:
            pair = [inside, np.clip(outside, 0, len(heights) - 1)]
            return float(np.interp(limit, heights[pair], self.values[pair]))

        runs = np.flatnonzero(np.diff(np.r_[False, heights < limit, False])).reshape(-1, 2)
        return [(crossing(first, first - 1), crossing(end - 1, end)) for first, end in runs]

    def marks(self, level: float = 0.95) -> list[str]:
        inside, deciding = self._inside(level), self._deciding(level)
        if inside.all():
            return [UNCONSTRAINED]
        found = {
            CUT_BY_PRIOR: inside[0] or inside[-1],
            SEVERAL_SOLUTIONS: len(self.intervals(level)) > 1,
            "others on their limits": self.held[self._at_ends(level)].any(),
            AT_CURVE_EDGE: self.on_edge[deciding & inside].any(),
            NEGATIVE_COUNTS: self.negative[deciding & inside].any(),
            ON_INEQUALITY: self.on_inequality[deciding & inside].any(),
            NOT_CONVERGED: not self.converged[deciding].all(),
        }
        return [mark for mark, applies in found.items() if applies]

    def _inside(self, level: float) -> Array:
        return self.delta_chi2 < threshold(level) ** 2

    def _at_ends(self, level: float) -> Array:
        """The nodes on either side of each end of an interval."""
        crossings = np.diff(self._inside(level))
        return np.r_[crossings, False] | np.r_[False, crossings]

    def _deciding(self, level: float) -> Array:
        """Those, and the best fit. Any other node within an interval would only sink further within it."""
        return self._at_ends(level) | (np.arange(len(self.chi2)) == self.chi2.argmin())


def threshold(level: float) -> float:
    """The square root of delta chi2 at the ends of an interval."""
    sigmas = float(ndtri((1 + checked_level(level)) / 2))
    if sigmas > 4:
        raise InputError(f"the level is {level:g}, but scans reach 4 sigma only. Give at most 0.9999.")
    return sigmas
