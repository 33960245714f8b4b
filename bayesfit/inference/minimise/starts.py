"""Where a search for minima starts from."""

from collections.abc import Sequence

import numpy as np

from bayesfit.arrays import Array, batched
from bayesfit.inference.minimise.descent import curvature, values_at
from bayesfit.inference.minimise.landscape import Limits
from bayesfit.inference.minimise.solutions import Solution
from bayesfit.model.polynomial import real_roots
from bayesfit.model.problem import Problem

# The shares of the starts that are drawn in, and by how many powers of ten. A few go very far in: beyond a saturating
# prediction's range chi2 is a plateau, from which no descent finds the way.
_DECADES = (0, 0.08, 0.5), (-9, -3, 0)
_NODES = np.cos(np.linspace(0, np.pi, 5))  # of a chord from -1 to 1: five values fix a quartic
_LINES = 256  # that are evaluated together, which bounds the memory
_OUTSIDE = 3.0**2  # sigmas of the solution, squared: a nearer well is the solution itself
_TO_POWERS = np.linalg.inv(np.vander(_NODES, increasing=True))


def scattered(problem: Problem, count: int, rng: np.random.Generator) -> Array:
    """Draws from the prior, half of them drawn in towards the SM, as wide priors dwarf the solutions."""
    centre = np.clip(problem.parameters.sm_point, *problem.prior.box)
    shrink = 10 ** np.interp(rng.random(count), *_DECADES)
    return centre + (problem.prior.draw(count, rng) - centre) * shrink[:, None]


def around(problem: Problem, known: Sequence[Solution], count: int, rng: np.random.Generator) -> Array:
    """Points at all distances from known solutions, between their own widths and the prior's."""
    starts = []
    for index in rng.integers(len(known), size=count):
        shape = known[index].shape
        step = shape.factor @ rng.standard_normal(len(shape.centre))
        if rng.random() < 0.5:  # the same distance in every direction, not least along the best measured ones
            step = problem.prior.width * rng.standard_normal(len(step)) * np.abs(step / problem.prior.width).max()
        furthest = 1 / np.abs(step / problem.prior.width).max()
        starts.append(shape.centre + step * max(furthest, 3) ** rng.uniform(0.2, 1))
    return np.reshape(starts, (count, len(problem.prior.low)))


def across(problem: Problem, solution: Solution, count: int, limits: Limits) -> Array:
    """The lowest other wells along the axes, and along the principal axes in the prior's units and in the data's.

    A parabola that meets its datum once meets it again. On a line the wells of chi2 are roots of a cubic.
    """
    width, point = problem.prior.width, solution.point
    gauss = np.nan_to_num(curvature(problem, point)[1], posinf=0, neginf=0) + np.diag(width**-2)
    lines = batched(np.eye(len(point)), _LINES)
    for units in (width, np.abs(gauss.diagonal()) ** -0.5):
        lines += batched(np.linalg.eigh(gauss * np.outer(units, units)).eigenvectors.T * units, _LINES)
    wells = np.zeros((0, len(point)))
    for steps in lines:
        found = _wells(problem, point, steps, limits)
        wells = np.vstack([wells, found[solution.shape.chi2(found) > _OUTSIDE]])
        wells = wells[np.argsort(values_at(problem, wells))[:count]]
    return wells


def _wells(problem: Problem, point: Array, steps: Array, limits: Limits) -> Array:
    """The minima of the quartics through chi2, on the lines from the point along these steps."""
    steps = steps * (limits[0] < limits[1])
    steps = steps[steps.any(axis=1)]
    steps /= np.abs(steps / problem.prior.width).max(axis=1, keepdims=True)
    nodes = point + _NODES[:, None, None] * steps
    if not problem.is_polynomial:  # it need not be defined beyond the limits, and the quartic is only a guide
        nodes = np.clip(nodes, *limits)
    quartics = np.nan_to_num(_TO_POWERS @ np.minimum(values_at(problem, nodes), 1e100)).T
    slopes = quartics[:, 1:] * np.arange(1, 5)
    t = real_roots(slopes)
    line, root = np.nonzero(slopes[:, [1]] + t * (2 * slopes[:, [2]] + 3 * slopes[:, [3]] * t) > 0)
    return np.clip(point + t[line, root, None] * steps[line], *limits)
