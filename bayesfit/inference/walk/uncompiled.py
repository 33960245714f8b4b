"""The slice step along a line that changes a user's Python term, which no compiled code can call."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.inference.walk.targets import Target, chi2_within
from bayesfit.model.problem import Problem

_SHRINKS = 200  # enough to cut any line down to the last digit of a double


def step_in_python(
    problem: Problem, direction: Array, points: Array, chi2: Array, target: Target, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Try points of the line, and cut it at each failure."""
    points, chi2, moving = points.copy(), chi2.copy(), direction != 0
    ends = (np.array(target.box)[:, None] - points)[..., moving] / direction[moving]
    low, high = np.minimum(ends.min(axis=0).max(axis=1), 0), np.maximum(ends.max(axis=0).min(axis=1), 0)
    height = target.log_density(points, chi2) - rng.standard_exponential(len(points))
    waiting = np.arange(len(points))
    for _ in range(_SHRINKS):
        t = rng.uniform(low[waiting], high[waiting])
        trial = points[waiting] + t[:, None] * direction
        trial_chi2 = chi2_within(problem, trial)
        taken = target.log_density(trial, trial_chi2) >= height[waiting]
        points[waiting[taken]], chi2[waiting[taken]] = trial[taken], trial_chi2[taken]
        low[waiting[t < 0]], high[waiting[t > 0]] = t[t < 0], t[t > 0]
        waiting = waiting[~taken]
        if not len(waiting):
            break
    return points, chi2
