"""Damped Newton minimisation of chi2 plus the Gaussian priors, within limits, from many starts at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesfit import limits as size_limits
from bayesfit.arrays import Array
from bayesfit.model.problem import Problem
from bayesfit.numerics import newton
from bayesfit.numerics.evaluator import Curvature, evaluator_of
from bayesfit.numerics.lanes import LANES, empty_lanes, from_lanes, to_lanes

Limits = tuple[Array, Array]

_BATCH_ENTRIES = 2**18  # of the matrices that are worked on together
_UNDAMPED = 1e-3
_CALM = 3  # small gains in a row that end a descent
_PROBES = np.array([1 / 3, 2 / 3, 1])  # fractions of a step at which chi2 is evaluated
_LENGTHS = 2.0 ** (np.arange(-24, 11) / 4)  # multiples of a step, among which the best is taken
# From the rises above the tangent at the probes, to those of the quartic through them at each length.
_QUARTIC = np.linalg.solve(_PROBES ** np.arange(2, 5)[:, None], _LENGTHS ** np.arange(2, 5)[:, None])


class Minima(NamedTuple):
    """One row for each start."""

    points: Array
    values: Array
    converged: Array

    def select(self, rows: Array) -> "Minima":
        return Minima(self.points[rows], self.values[rows], self.converged[rows])


@dataclass(frozen=True)
class _Tasks:
    """What is minimised from each start. `noise` moves the whitened data, and `means` centre the priors."""

    problem: Problem
    low: Array
    high: Array
    means: Array
    noise: Array | None

    @classmethod
    def of(
        cls, problem: Problem, count: int, limits: Limits | None, means: Array | None = None, noise: Array | None = None
    ) -> "_Tasks":
        size = len(problem.prior.low)
        size_limits.fits_in_memory(3 * LANES * size**2, "The search for minima")
        given = (*(limits or problem.prior.box), problem.prior.mean if means is None else means)
        low, high, means = (np.broadcast_to(values, (count, size)) for values in given)
        return cls(problem, low, high, means, noise)

    def __getitem__(self, rows: Array) -> "_Tasks":
        noise = None if self.noise is None else self.noise[rows]
        return _Tasks(self.problem, self.low[rows], self.high[rows], self.means[rows], noise)

    def inside(self, points: Array) -> Array:
        return np.minimum(np.maximum(points, self.low), self.high)

    def values(self, points: Array) -> Array:
        """At one point for each task, or at several such sets along a first axis."""
        pulls = (points - self.means) / self.problem.prior.sigma
        flat = points.reshape(-1, points.shape[-1])
        noise = None if self.noise is None else np.tile(self.noise, (len(flat) // len(self.noise), 1))
        return evaluator_of(self.problem).chi2(flat, noise).reshape(points.shape[:-1]) + (pulls**2).sum(axis=-1)

    def curvature(self, points: Array) -> Curvature:
        found, precision = evaluator_of(self.problem).curvature(points, self.noise), self.problem.prior.sigma**-2
        found.gauss[:, _diagonal(len(precision))] += precision[:, None]
        return found._replace(gradient=found.gradient + (points - self.means) * precision)

    def moving(self, points: Array, gradient: Array) -> Array:
        """False for the parameters that are pressed against a limit."""
        return ~(((points <= self.low) & (gradient >= 0)) | ((points >= self.high) & (gradient <= 0)))


def values_at(problem: Problem, points: Array) -> Array:
    """chi2 plus the Gaussian priors, for points along the last axis. It is infinite where it is undefined."""
    chi2 = evaluator_of(problem).chi2(points.reshape(-1, points.shape[-1]))
    return chi2.reshape(points.shape[:-1]) + problem.prior.chi2(points)


def curvatures(problem: Problem, points: Array) -> tuple[Array, Array, Array]:
    """At each point: half the gradient of chi2 plus the priors, its Gauss-Newton matrix, and half its Hessian."""
    found = _Tasks.of(problem, len(points), None).curvature(points)
    gauss = newton.unpack(found.gauss, len(points))
    return found.gradient, gauss, gauss + newton.unpack(found.bent, len(points))


def curvature(problem: Problem, point: Array) -> tuple[Array, Array, Array]:
    """`curvatures` at one point."""
    [gradient], [gauss], [hessian] = curvatures(problem, point[None])
    return gradient, gauss, hessian


def batch_size(problem: Problem) -> int:
    """How many points to take derivatives at together."""
    return LANES * max(1, _BATCH_ENTRIES // (LANES * len(problem.prior.low) ** 2))


@np.errstate(invalid="ignore", over="ignore")  # a trial may leave an expression's domain
def descend(
    problem: Problem,
    starts: Array,
    *,
    limits: Limits | None = None,
    noise: Array | None = None,
    means: Array | None = None,
    tolerance: float = 1e-6,
    iterations: int = 500,
    spare: int = 0,
) -> Minima:
    """The local minimum below each start. The `limits`, by default the priors', hold a parameter where they meet.

    `noise` moves the data, as in `Evaluator.chi2`, and `means` replace the Gaussian priors'.
    Each of the three may have a row for each start. The last `spare` descents to finish are left where they are.
    """
    count = len(starts)
    tasks = _Tasks.of(problem, count, limits, means, noise)
    points = tasks.inside(starts)
    values, converged = tasks.values(points), np.zeros(count, dtype=bool)
    damping, taken, calm = np.ones(count), np.zeros(count), np.zeros(count)
    spare = min(spare, np.isfinite(values).sum() // 2)
    while len(rows := np.flatnonzero(~converged & (taken < iterations) & np.isfinite(values))) > spare:
        rows = rows[: batch_size(problem)]
        part = tasks[rows]
        steps, gradient, damping[rows] = _newton_steps(part, points[rows], damping[rows])
        promised = -(steps * gradient).sum(axis=1)
        steps = part.inside(points[rows] + steps) - points[rows]
        trials, found, lengths = _along(part, points[rows], values[rows], steps, 2 * (steps * gradient).sum(axis=1))

        gain, enough = values[rows] - found, tolerance + 1e-14 * np.abs(values[rows])
        better = gain > 0
        points[rows[better]], values[rows[better]] = trials[better], found[better]
        taken[rows] += 1

        # A small gain proves nothing while it is the damping that keeps the step short: try again with much less.
        small = (gain <= enough) & ((promised < enough) | (better & (lengths > 0.3)))
        calm[rows] = np.where(small, calm[rows] + 1, np.where(better, 0, calm[rows]))
        converged[rows] = (calm[rows] >= _CALM) | (small & (damping[rows] < _UNDAMPED))
        change = np.select([small, ~better, lengths < 0.3, lengths < 0.7], [0.01, 10, 4, 1], 0.2)
        damping[rows] = np.maximum(change * damping[rows], 1e-12)
    return Minima(points, values, converged)


@np.errstate(invalid="ignore", over="ignore")
def leap(problem: Problem, starts: Array, count: int, limits: Limits | None = None) -> Array:
    """Where `count` whole Gauss-Newton steps lead, each of which solves the linearised model, uphill or not.

    A descent falls into the nearest valley, and so seldom into a narrow solution. These steps take no notice of how
    precise each datum is, and reach a narrow solution from as far as a wide one.
    """
    ends = []
    for first in range(0, len(starts), batch_size(problem)):
        points = starts[first : first + batch_size(problem)]
        tasks = _Tasks.of(problem, len(points), limits)
        for _ in range(count):
            found = tasks.curvature(points)
            found.bent[:] = 0
            steps, _, _ = _solved(tasks, found, tasks.moving(points, found.gradient), np.full(len(points), 1e-2))
            points = tasks.inside(points + np.where(np.isfinite(steps), steps, 0))
        ends.append(points)
    return np.vstack(ends) if ends else starts


def _newton_steps(tasks: _Tasks, points: Array, damping: Array) -> tuple[Array, Array, Array]:
    """The steps, half the gradients, and the dampings that made the matrices definite."""
    found = tasks.curvature(points)
    moving = tasks.moving(points, found.gradient)
    steps, needed, scale = _solved(tasks, found, moving, damping)
    on_saddles = (needed > np.maximum(damping, _UNDAMPED)) & (-(steps * found.gradient).sum(axis=1) < 1e-4)
    if on_saddles.any():
        hessians = newton.unpack(found.gauss + found.bent, len(points))[on_saddles]
        units = moving[on_saddles] / np.sqrt(scale[on_saddles])
        steps[on_saddles] += _off_saddles(hessians, found.gradient[on_saddles], units)
    return steps, found.gradient, needed


def _solved(tasks: _Tasks, found: Curvature, moving: Array, damping: Array) -> tuple[Array, Array, Array]:
    """The damped steps, the dampings that were needed, and what those multiply."""
    count, size = moving.shape
    # It is the quadratic terms that spoil a step, so they set the damping. Well-measured directions hardly feel it.
    scale = np.abs(found.bent[:, _diagonal(size)]) + 1e-8 * np.abs(found.gauss[:, _diagonal(size)])
    scale = np.ascontiguousarray(scale + tasks.problem.prior.width[:, None] ** -2)
    steps, dampings = to_lanes(-found.gradient), to_lanes(damping[:, None])
    [work] = empty_lanes(1, found.gauss.shape[1])
    newton.solve(found.gauss, found.bent, scale, to_lanes(moving), dampings, steps, work)
    return from_lanes(steps, count), from_lanes(dampings, count)[:, 0], from_lanes(scale, count)


def _off_saddles(hessians: Array, gradients: Array, units: Array) -> Array:
    """Symmetry leaves no slope at c = 0 for a term like c**2, so follow the direction that bends down most."""
    directions = units * np.linalg.eigh(hessians * units[:, None] * units[:, :, None]).eigenvectors[:, :, 0]
    return np.copysign(0.1, -(directions * gradients).sum(axis=1))[:, None] * directions


def _along(tasks: _Tasks, points: Array, values: Array, steps: Array, slopes: Array) -> tuple[Array, Array, Array]:
    """The best point along each step, its value, and the multiple of the step that leads there.

    For quadratic predictions chi2 is a quartic along a line, which a value, a slope and three more values fix.
    """
    probed = tasks.values(points + _PROBES[:, None, None] * steps).T
    above_tangent = probed - values[:, None] - np.outer(slopes, _PROBES)
    quartic = np.outer(slopes, _LENGTHS) + above_tangent @ _QUARTIC
    room = np.where(steps > 0, tasks.high, tasks.low) - points
    longest = np.divide(room, steps, out=np.full(steps.shape, np.inf), where=steps != 0).min(axis=1)
    guess = _LENGTHS[np.where(np.maximum(longest, 1)[:, None] < _LENGTHS, np.inf, quartic).argmin(axis=1)]
    at_guess = tasks.values(tasks.inside(points + guess[:, None] * steps))
    lengths = np.where(at_guess <= probed.min(axis=1), guess, _PROBES[probed.argmin(axis=1)])
    return tasks.inside(points + lengths[:, None] * steps), np.minimum(at_guess, probed.min(axis=1)), lengths


def _diagonal(size: int) -> Array:
    """Its places in a packed matrix."""
    index = np.arange(size)
    return index * (index + 3) // 2
