"""Whether a wall matters to a bound: how the bound moves without the samples next to it, or without the wall."""

from collections.abc import Sequence

import numpy as np

from bayesfit.arrays import Array
from bayesfit.inference.weighted import Ordered
from bayesfit.model.problem import Problem

MOVED = 0.02  # of an interval's width: the accuracy that bounds are good to
LAYER_MOVED = MOVED / 5  # by the samples next to a wall: what lies beyond it can move a bound five times as far
STRIDE = 0.4  # of the difference of two samples: it finds a wall within 2.7 sigma, which moves a bound by that much
GLANCE = 500  # points, among which one is near the best fit
_CLEAR = 4  # sigmas of sampling noise: at three, a global fit has a false mark or two
_FEWEST = 100  # points, of which a few lie beyond a bound

Limits = tuple[Array, Array]


def strides(points: Array) -> list[Array]:
    """A move and its opposite for each point of a posterior, on that posterior's own scale."""
    moves = STRIDE * (points - np.roll(points, 1, axis=0))
    return [moves, -moves]


def moved(problem: Problem, points: Array, move: Array, limits: Limits | None = None) -> Array:
    """Within the limits. A coefficient that this fit holds as in the SM may lie outside its prior, and stays there."""
    return np.where(move == 0, points, np.clip(points + move, *(limits or problem.prior.box)))


def moved_without(problem: Problem, points: Array, left_out: Array, names: Sequence[str], share: float) -> list[str]:
    """The names whose bounds clearly move, by this `share` of the width, if these points are left out."""
    if not left_out.any() or np.count_nonzero(~left_out) < _FEWEST:
        return []
    values = problem.parameters.values(points, names)
    ordered = Ordered(values)
    before, after = ordered.bounds(), ordered.bounds(1.0 * ~left_out)
    least = share * np.ptp(before.values, axis=0)
    # Without a third of the samples a bound jitters by 1% of its width, and by several in a long tail.
    noise = np.linalg.norm(after.influence - before.influence, axis=2)
    clearly = (np.abs(after.values - before.values) > np.maximum(least, _CLEAR * noise)).any(axis=0)
    return np.compress(clearly | _moments_moved(values, left_out, least), names).tolist()


def _moments_moved(values: Array, left_out: Array, least: Array) -> Array:
    """The same for the mean, and for two standard deviations either side of it, which jitter far less."""
    sigma = values.std(axis=0)
    z = (values - values.mean(axis=0)) / np.where(sigma > 0, sigma, 1)
    effects = sigma * np.array([z, z + (z**2 - 1), z - (z**2 - 1)])  # of each point, to first order
    noise = effects.std(axis=1) * np.sqrt(left_out.mean() / np.count_nonzero(~left_out))
    return (np.abs(effects[:, ~left_out].mean(axis=1)) > np.maximum(least, _CLEAR * noise)).any(axis=0)


def best_fit_moved(walled: Problem, unwalled: Problem, points: Array, names: Sequence[str]) -> list[str]:
    """The names whose best fit with a wall is not that without it. `points` are those of the posterior."""
    from bayesfit.inference.minimise.descent import descend, values_at  # slow to import

    low, high = (np.where(np.ptp(points, axis=0) > 0, limit, points[0]) for limit in walled.prior.box)
    best = [points[[values_at(walled, points[:GLANCE]).argmin()]]]
    for problem in (walled, unwalled):  # the second starts at the first, so that only the wall's push moves it
        best.append(descend(problem, best[-1], limits=(low, high), tolerance=1e-4).points)
    before, after = walled.parameters.values(np.vstack(best[1:]), names)
    widths = np.ptp(np.quantile(walled.parameters.values(points, names), [0.025, 0.975], axis=0), axis=0)
    return np.compress(np.abs(after - before) > MOVED * widths, names).tolist()
