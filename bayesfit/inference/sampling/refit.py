"""A quick posterior, with no evidence, from the samples of one that is like it."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.inference.minimise.solutions import Solutions
from bayesfit.inference.sampling.chains import first_spacing, recorded, stacked
from bayesfit.inference.sampling.pilot import settle, walker_count
from bayesfit.inference.walk.targets import Tempered
from bayesfit.inference.walk.walk import Walk
from bayesfit.inference.weighted import Ordered
from bayesfit.model.problem import Problem

_SETTLINGS = 6  # walkers that still spread after so many are too far from home, and a whole fit takes over
_SETTLED = 1.6  # the most that a parameter's spread may still change by, for the walk's directions to suit it
_RECORDS = 12  # from each walker, at first: widths need far fewer samples than a fit's bounds
_DOUBLINGS = 3  # of the records, which keeps a refit quick. Its errors are then given as they are.
_TYPICAL, _WORST = 0.02, 0.06  # the relative errors to reach: in nine widths of ten, and in all


def refit(problem: Problem, starts: Array, solutions: Solutions, rng: np.random.Generator) -> Array | None:
    """Chains of shape (walkers, records, free), or `None` if the walkers do not settle.

    The walkers spread from the `starts`, which must already be in each of the `solutions` that a wall sets apart.
    """
    walk = Walk(problem, [], [], rng)
    points = starts[rng.integers(len(starts), size=walker_count(problem))]
    for _ in range(_SETTLINGS):
        cloud, sweeps = settle(walk, points, solutions)
        change = np.log(_spread(cloud[-1]) / _spread(points))
        points = cloud[-1]
        if np.abs(change).max() < np.log(_SETTLED):
            break
    else:
        return None

    spacing = first_spacing(walk, sweeps)
    records = [walk.passes(points, walk.chi2(points), Tempered(problem.prior), spacing)]
    for doubling in range(_DOUBLINGS + 1):
        records = recorded(walk, records, spacing, _RECORDS * 2**doubling)
        chains, _ = stacked(records)
        errors = Ordered(np.concatenate(chains)).widths().errors(len(chains))
        if np.quantile(errors, 0.9) <= _TYPICAL and errors.max() <= _WORST:
            break
    return chains


def _spread(points: Array) -> Array:
    low, high = np.quantile(points, [0.1, 0.9], axis=0)
    return high - low + np.finfo(float).tiny
