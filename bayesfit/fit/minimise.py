"""Damped Newton minimisation of chi2 plus the Gaussian priors, within limits, from many starts at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from bayesfit.arrays import Array
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import Problem

_BATCH_ENTRIES = 2**19  # of the Jacobians that are worked on together
_STUCK = 1e8  # with this much damping, only rounding keeps a step from going downhill
_DIFFERENCE = 1e-6  # of the prior's width: the step for the slope of a user's term


class Minima(NamedTuple):
    """One row for each start."""

    points: Array
    values: Array
    converged: Array


@dataclass(frozen=True)
class _Objective:
    """A sum of squares for each start: `noise` moves the whitened data, and `means` centre the priors."""

    problem: Problem
    noise: Array
    means: Array

    def __getitem__(self, rows: Array | slice) -> "_Objective":
        return _Objective(self.problem, self.noise[rows], self.means[rows])

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The values, and the residuals behind them."""
        problem = self.problem
        residuals = problem.short_residual(problem.variables(points)) - self.noise
        pulls = (points - self.means) / problem.prior.sigma
        return (residuals**2).sum(axis=1) + (pulls**2).sum(axis=1) + problem.external_chi2(points), residuals

    def curvature(self, points: Array, residuals: Array) -> tuple[Array, Array, Array]:
        problem, precision = self.problem, self.problem.prior.sigma**-2
        jacobian = problem.jacobian(points, problem.short_residual)
        slope, stiffness = _external_derivatives(problem, points)
        gradient = (residuals[:, None] @ jacobian)[:, 0] + (points - self.means) * precision + slope
        gauss, diagonal = jacobian.transpose(0, 2, 1) @ jacobian, np.arange(len(precision))
        gauss[:, diagonal, diagonal] += precision + stiffness
        bent = bend(problem.short_residual, residuals)
        if problem.prediction.names != problem.parameters.free:
            chain = problem.parameters.gradients(points, problem.prediction.names)
            bent = chain.transpose(0, 2, 1) @ bent @ chain
        return gradient, gauss, gauss + bent


def bend(polynomial: Polynomial, weights: Array) -> Array:
    """The Hessian of a weighted sum of the rows: (n, rows) -> (n, variables, variables)."""
    half = np.zeros((len(weights), len(polynomial.names) + 1, len(polynomial.names) + 1))
    half[:, *polynomial.monomials.T] = weights @ polynomial.table
    return (half + half.transpose(0, 2, 1))[:, 1:, 1:]


def curvature(problem: Problem, point: Array) -> tuple[Array, Array, Array]:
    """At one point: half the gradient of chi2 plus the prior, its Gauss-Newton matrix, and half its Hessian."""
    objective = _Objective(problem, np.zeros(1), problem.prior.mean)
    gradient, gauss, hessian = objective.curvature(point[None], objective(point[None])[1])
    return gradient[0], gauss[0], hessian[0]


def minimise(problem: Problem, start: Array, tolerance: float = 1e-6, iterations: int = 200) -> tuple[Array, float]:
    """The local minimum below `start`, and its value."""
    minima = descend(problem, start[None], tolerance=tolerance, iterations=iterations)
    return minima.points[0], float(minima.values[0])


def descend(
    problem: Problem,
    starts: Array,
    *,
    limits: tuple[Array, Array] | None = None,
    noise: Array | None = None,
    means: Array | None = None,
    tolerance: float = 1e-6,
    iterations: int = 500,
) -> Minima:
    """The local minimum below each start. The `limits`, by default the priors', hold a parameter where they meet.

    `noise` is added to the rows of `problem.short_residual`'s data, and `means` replace the Gaussian priors'.
    Each of the three may have a row for each start.
    """
    count, size = starts.shape
    low, high = (np.broadcast_to(limit, starts.shape) for limit in limits or problem.prior.box)
    means = np.broadcast_to(problem.prior.mean if means is None else means, starts.shape)
    objective = _Objective(problem, np.zeros((count, 1)) if noise is None else noise, means)
    batch = max(1, _BATCH_ENTRIES // (size * max(size, len(problem.short_residual))))
    points, values, converged = np.clip(starts, low, high), np.full(count, np.inf), np.zeros(count, dtype=bool)
    damping, left = np.full(count, 1e-3), np.full(count, iterations)
    while len(rows := np.flatnonzero(~converged & (left > 0))[:batch]):
        with np.errstate(invalid="ignore", over="ignore"):  # a trial may leave an expression's domain
            before, points[rows], values[rows], damping[rows] = _step(
                objective[rows], points[rows], low[rows], high[rows], damping[rows]
            )
            # A short step proves nothing while it is the damping that keeps it short.
            settled = (before - values[rows] < tolerance) & (damping[rows] < 1e-9)
        converged[rows] = (settled | (damping[rows] > _STUCK)) & np.isfinite(values[rows])
        left[rows] -= np.where(np.isfinite(values[rows]), 1, iterations)
        damping[rows] /= np.where(before - values[rows] < tolerance, 1e3, 1)
    return Minima(points, values, converged)


def _step(objective: _Objective, points: Array, low: Array, high: Array, damping: Array) -> tuple[Array, ...]:
    """One step downhill from each point. Returns the old values, and the new points, values and dampings."""
    before, residuals = objective(points)
    gradient, gauss, hessian = objective.curvature(points, residuals)
    moving = ~(((points <= low) & (gradient >= 0)) | ((points >= high) & (gradient <= 0)))
    scale = np.einsum("nii->ni", gauss) + objective.problem.prior.width**-2
    values, rows = before.copy(), np.arange(len(points))
    while len(rows):
        steps = [_newton(hessian[n], gauss[n], gradient[n], damping[n] * scale[n], moving[n]) for n in rows]
        trials = np.clip(points[rows] - steps, low[rows], high[rows])
        found = objective[rows](trials)[0]
        better = found <= before[rows]
        points[rows[better]], values[rows[better]] = trials[better], found[better]
        damping[rows] = np.maximum(damping[rows] * np.where(better, 0.1, 10), 1e-14)
        rows = rows[~better & (damping[rows] <= _STUCK)]
    return before, points, values, damping


def _newton(hessian: Array, gauss: Array, gradient: Array, damping: Array, moving: Array) -> Array:
    for matrix in (hessian, gauss):  # the Hessian converges faster, but only near a minimum
        damped = matrix * moving * moving[:, None]
        damped.flat[:: len(moving) + 1] += damping
        *_, step, failed = lapack.dposv(damped.T, gradient * moving, overwrite_a=True)
        if not failed:
            break
    return step


def _external_derivatives(problem: Problem, points: Array) -> tuple[Array | float, Array | float]:
    """Half the slope and half the upward curvature of the users' terms along each axis, by differences."""
    if not any(term.function for term in problem.external):
        return 0.0, 0.0
    step = _DIFFERENCE * problem.prior.width
    centres = np.clip(points, problem.prior.box[0] + step, problem.prior.box[1] - step)
    around = centres[:, None] + np.array([-1, 1])[:, None, None, None] * np.diag(step)
    below, above = problem.external_chi2(around.reshape(-1, len(step))).reshape(2, *points.shape)
    middle = problem.external_chi2(centres)[:, None]
    return (above - below) / (4 * step), np.maximum(above + below - 2 * middle, 0) / (2 * step**2)
