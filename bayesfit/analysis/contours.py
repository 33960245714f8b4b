"""The regions that hold a given share of two coefficients' joint distribution."""

from collections.abc import Sequence

import numpy as np

from bayesfit.analysis.scope import checked_level
from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.methods.shared.separate_fits import separate_fits
from bayesfit.result.curves import PairCurves
from bayesfit.result.regions import sampled_contours
from bayesfit.result.result import Result

Paths = list[Array]
_PAIR_POINTS = 6000  # evenly spread, so worth many more random ones


def contours(result: Result, x: str, y: str, levels: Sequence[float] = (0.68, 0.95)) -> dict[float, Paths]:
    """For each level, closed paths of shape (n, 2) around the smallest region that holds that much of the mass.

    The region is {p(x, y) > h}, with the height h at which the integral of p over it is the level.
    Paths run anticlockwise, and clockwise around holes. Where one coefficient fixes the other, they have no area.
    """
    known = list(result.problem.parameters.coefficients)
    unknown = [name for name in (x, y) if name not in known]
    if unknown:
        raise InputError(f"there is no coefficient {unknown[0]!r}. {suggest(unknown[0], known)}")
    levels = [checked_level(level) for level in levels]
    if not levels:
        raise InputError("there are no levels. Give at least one, such as 0.95.")
    if known.index(x) > known.index(y):  # so that both orders give the very same region
        swapped = contours(result, y, x, levels)
        return {level: [path[::-1, ::-1] for path in paths] for level, paths in swapped.items()}
    return dict(zip(levels, _paths(result, x, y, levels), strict=True))


def _paths(result: Result, x: str, y: str, levels: Sequence[float]) -> list[Paths]:
    """A pairwise result holds no densities of its pairs, so the pair's fit is made again."""
    distribution, parameters = result.distribution, result.problem.parameters
    if not isinstance(distribution, PairCurves):
        return distribution.contours(x, y, levels)
    fits = separate_fits(result.problem, np.array([distribution.pair_behind(x, y)]), result.seed)
    return sampled_contours(parameters, parameters.values(fits.points(0, _PAIR_POINTS)), x, y, levels)
