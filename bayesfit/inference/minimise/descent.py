"""The one minimiser: damped Newton descents of chi2 plus the Gaussian priors, from many starts at once."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesfit.arrays import Array, batch_length, batched
from bayesfit.compiled.curvature import Curvature, hessians_of
from bayesfit.compiled.evaluator import PseudoData, evaluator_of
from bayesfit.compiled.lanes import LANES, from_lanes
from bayesfit.inference.minimise.landscape import Landscape, Limits
from bayesfit.model.problem import Problem

_IN_CACHE = 2**18  # entries of the matrices that are worked on together, which the processor's cache then holds
_UNDAMPED = 1e-3  # a smaller damping leaves a step as good as Newton's own
_CALM = 3  # small gains in a row that end a descent
_POOR = 0.3  # a step that had to be cut to less than this was misled
_PROBES = np.array([1 / 3, 2 / 3, 1])  # fractions of a step at which chi2 is evaluated
_LENGTHS = 2.0 ** (np.arange(-24, 11) / 4)  # multiples of a step, among which the best is taken
# From the rises above the tangent at the probes, to those of the quartic through them at each length.
_QUARTIC = np.linalg.solve(_PROBES ** np.arange(2, 5)[:, None], _LENGTHS ** np.arange(2, 5)[:, None])
# The first is soft enough to slide along a curved wall, and too thin to move a descent into another valley.
# The last still leaves a gap that rounding cannot close.
_CUSHIONS = 10.0 ** -np.arange(2, 10)
_TOWARDS_WALL = 0.9  # of the way: it takes a gap to where the next cushion wants it
_LADDER = 2.0 ** np.r_[2, 1, 0, -0.5, -1:-5:-1, -6:-16:-2]  # next to a wall chi2 is no quartic, so all these are tried


class Minima(NamedTuple):
    """One row for each start."""

    points: Array
    values: Array
    converged: Array

    def select(self, rows: Array) -> "Minima":
        return Minima(self.points[rows], self.values[rows], self.converged[rows])


def values_at(problem: Problem, points: Array) -> Array:
    """chi2 plus the Gaussian priors, for points along the last axis. It is infinite where it is undefined."""
    chi2 = evaluator_of(problem).chi2(points.reshape(-1, points.shape[-1]))
    return chi2.reshape(points.shape[:-1]) + problem.prior.chi2(points)


def curvatures(problem: Problem, points: Array) -> tuple[Array, Array, Array]:
    """At each point: half the gradient of chi2 plus the priors, its Gauss-Newton matrix, and half its Hessian."""
    found = Landscape.of(problem, len(points)).curvature(points)
    hessians, each = hessians_of(problem), np.arange(len(points))
    return found.gradient, hessians.full(found.gauss, each), hessians.full(found.gauss + found.bent, each)


def curvature(problem: Problem, point: Array) -> tuple[Array, Array, Array]:
    """`curvatures` at one point."""
    [gradient], [gauss], [hessian] = curvatures(problem, point[None])
    return gradient, gauss, hessian


def batch_size(problem: Problem) -> int:
    """How many points to take derivatives at together."""
    return LANES * max(1, _IN_CACHE // (LANES * 2 * hessians_of(problem).envelope.size))


def full_batch_size(problem: Problem) -> int:
    """The same, where each point takes a full matrix."""
    return min(batch_length(2 * len(problem.prior.low) ** 2), batch_size(problem))


@np.errstate(invalid="ignore", over="ignore")  # a trial may leave an expression's domain
def descend(
    problem: Problem,
    starts: Array,
    *,
    limits: Limits | None = None,
    data: PseudoData | None = None,
    means: Array | None = None,
    tolerance: float = 1e-6,
    iterations: int = 500,
    spare: int = 0,
) -> Minima:
    """The local minimum below each start. The `limits`, by default the priors', hold a parameter where they meet.

    `data` replace the problem's, and `means` the Gaussian priors'. Each of the three may have a row for each start.
    A start beyond a wall is first brought within it. The last `spare` descents to finish are left where they are.
    """
    land = Landscape.of(problem, len(starts), limits, means, data)
    found, blocked = _descents(land, land.entered(starts), np.ones(len(starts)), tolerance, iterations, spare)
    rows = np.flatnonzero(blocked)
    if not len(rows):
        return found
    points, damping, settled = found.points[rows], np.ones(len(rows)), []
    for cushion in _CUSHIONS:
        padded = replace(land[rows], cushion=cushion)
        (points, _, converged), _ = _descents(padded, points, damping, cushion / 10, iterations, spare)
        settled.append(converged)
        if cushion <= tolerance / 10:
            break
    values = land[rows].values(points)
    lower = values < found.values[rows]
    # A thin cushion allows only short steps along a wall, so it cannot tell whether the slide was over.
    found.converged[rows] = settled[0] & settled[-1] & (values < found.values[rows] + 100 * cushion)
    found.points[rows[lower]], found.values[rows[lower]] = points[lower], values[lower]
    return found


def _descents(
    land: Landscape, points: Array, damping: Array, tolerance: float, iterations: int, spare: int
) -> tuple[Minima, Array]:
    """Changes the points and the damping in place. Also says which descents stopped because they need a cushion."""
    count, values = len(points), land.values(points)
    converged, blocked = np.zeros(count, dtype=bool), np.zeros(count, dtype=bool)
    taken, calm = np.zeros(count), np.zeros(count)
    spare = min(spare, np.isfinite(values).sum() // 2)
    while len(rows := np.flatnonzero(~converged & ~blocked & (taken < iterations) & np.isfinite(values))) > spare:
        rows = rows[: batch_size(land.problem)]
        part = land[rows]
        steps, gradient, damping[rows] = _newton_steps(part, points[rows], damping[rows])
        promised = -(steps * gradient).sum(axis=1)
        if land.cushion:
            trials, found, lengths = _by_ladder(part, points[rows], steps)
        else:
            steps = part.inside(points[rows] + steps) - points[rows]
            trials, found, lengths = _by_quartic(part, points[rows], values[rows], steps, gradient)
        gain, enough = values[rows] - found, tolerance + 1e-14 * np.abs(values[rows])
        if len(land.walls) and not land.cushion:
            through_wall, across_kink = part.crossed(points[rows], trials - points[rows])
            into_wall, over_kink = part.crossed(points[rows], steps)
            misled = ~(gain > _POOR * promised)
            blocked[rows] = through_wall | into_wall | ((across_kink | over_kink) & misled)
        better = (gain > 0) & ~blocked[rows]
        points[rows[better]], values[rows[better]] = trials[better], found[better]
        taken[rows] += 1

        # A small gain proves nothing while it is the damping that keeps the step short: try again with much less.
        small = (gain <= enough) & ((promised < enough) | (better & (lengths > _POOR) & (not land.cushion)))
        calm[rows] = np.where(small, calm[rows] + 1, np.where(better, 0, calm[rows]))
        converged[rows] = (calm[rows] >= _CALM) | (small & (damping[rows] < _UNDAMPED))
        change = np.select([small, ~better, lengths < _POOR, lengths < 0.7], [0.01, 10, 4, 1], 0.2)
        damping[rows] = np.maximum(change * damping[rows], 1e-12)
    return Minima(points, values, converged), blocked


@np.errstate(invalid="ignore", over="ignore")
def leap(problem: Problem, starts: Array, count: int, limits: Limits | None = None) -> Array:
    """Where `count` whole Gauss-Newton steps lead, each of which solves the linearised model, uphill or not.

    A descent falls into the nearest valley, and so seldom into a narrow solution. These steps take no notice of how
    precise each datum is, and reach a narrow solution from as far as a wide one.
    """
    ends = []
    for first in range(0, len(starts), batch_size(problem)):
        points = starts[first : first + batch_size(problem)]
        land = Landscape.of(problem, len(points), limits)
        for _ in range(count):
            found = land.curvature(points)
            found.bent[:] = 0
            steps, _, _ = _solved(land, found, land.moving(points, found.gradient), np.full(len(points), 1e-2))
            points = land.inside(points + np.where(np.isfinite(steps), steps, 0))
        ends.append(points)
    return np.vstack(ends) if ends else starts


def _newton_steps(land: Landscape, points: Array, damping: Array) -> tuple[Array, Array, Array]:
    """The steps, half the gradients, and the dampings that made the matrices definite."""
    found = land.curvature(points)
    moving = land.moving(points, found.gradient)
    steps, needed, scale = _solved(land, found, moving, damping)
    on_saddles = (needed > np.maximum(damping, _UNDAMPED)) & (-(steps * found.gradient).sum(axis=1) < 1e-4)
    for rows in batched(np.flatnonzero(on_saddles), full_batch_size(land.problem)) if on_saddles.any() else ():
        hessians = hessians_of(land.problem).full(found.gauss + found.bent, rows)
        steps[rows] += _off_saddles(hessians, found.gradient[rows], moving[rows] / np.sqrt(scale[rows]))
    return steps, found.gradient, needed


def _solved(land: Landscape, found: Curvature, moving: Array, damping: Array) -> tuple[Array, Array, Array]:
    """The damped steps, the dampings that were needed, and what those multiply."""
    hessians = hessians_of(land.problem)
    # It is the quadratic terms that spoil a step, so they set the damping. Well-measured directions hardly feel it.
    scale = np.abs(found.bent[:, hessians.diagonal]) + 1e-8 * np.abs(found.gauss[:, hessians.diagonal])
    scale = from_lanes(scale, len(moving)) + land.problem.prior.width**-2
    return *hessians.solve(found.gauss + found.bent, scale, moving, damping, -found.gradient), scale


def _off_saddles(hessians: Array, gradients: Array, units: Array) -> Array:
    """Symmetry leaves no slope at c = 0 for a term like c**2, so follow the direction that bends down most."""
    directions = units * np.linalg.eigh(hessians * units[:, None] * units[:, :, None]).eigenvectors[:, :, 0]
    return np.copysign(0.1, -(directions * gradients).sum(axis=1))[:, None] * directions


def _by_quartic(land: Landscape, points: Array, values: Array, steps: Array, gradient: Array) -> tuple[Array, ...]:
    """The best point along each step, its value, and the multiple of the step that leads there.

    For quadratic predictions chi2 is a quartic along a line, which a value, a slope and three more values fix.
    """
    slopes = 2 * (steps * gradient).sum(axis=1)
    probed = land.values(points + _PROBES[:, None, None] * steps).T
    above_tangent = probed - values[:, None] - np.outer(slopes, _PROBES)
    quartic = np.outer(slopes, _LENGTHS) + above_tangent @ _QUARTIC
    room = np.where(steps > 0, land.high, land.low) - points
    longest = np.divide(room, steps, out=np.full(steps.shape, np.inf), where=steps != 0).min(axis=1)
    guess = _LENGTHS[np.where(np.maximum(longest, 1)[:, None] < _LENGTHS, np.inf, quartic).argmin(axis=1)]
    at_guess = land.values(land.inside(points + guess[:, None] * steps))
    lengths = np.where(at_guess <= probed.min(axis=1), guess, _PROBES[probed.argmin(axis=1)])
    return land.inside(points + lengths[:, None] * steps), np.minimum(at_guess, probed.min(axis=1)), lengths


def _by_ladder(land: Landscape, points: Array, steps: Array) -> tuple[Array, ...]:
    """As `_by_quartic`, for steps that are first cut short of the walls. The multiples are of those cut steps."""
    steps = np.nan_to_num(steps, posinf=0, neginf=0)
    longest = _TOWARDS_WALL * land.room(points, steps)
    lengths = np.minimum(_LADDER[:, None] * np.minimum(longest, 1), longest)
    trials = land.inside(land.bent_with_walls(points, points + lengths[..., None] * steps))
    values = land.values(trials)
    best = values.argmin(axis=0), np.arange(len(points))
    return trials[best], values[best], _LADDER[best[0]]
