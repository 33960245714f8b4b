"""Damped Newton minimisation of chi2 plus the Gaussian priors, within limits, from many starts at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from bayesfit.arrays import Array
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import Problem
from bayesfit.numerics.gram import gram

_BATCH_ENTRIES = 2**20  # of the Jacobians that are worked on together
_UNDAMPED = 1e-3
_CALM = 3  # small gains in a row that end a descent
_DIFFERENCE = 1e-6  # of the prior's width: the step for the slope of a user's term


Limits = tuple[Array, Array]
_LENGTHS = 2.0 ** (np.arange(-24, 11) / 4)  # of a step, among which the best is taken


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

    def residuals(self, points: Array) -> Array:
        return self.problem.short_residual(self.problem.variables(points)) - self.noise

    def __call__(self, points: Array, residuals: Array | None = None) -> tuple[Array, Array]:
        """The values, and the residuals behind them, which may be known already."""
        residuals = self.residuals(points) if residuals is None else residuals
        pulls = (points - self.means) / self.problem.prior.sigma
        return (residuals**2).sum(axis=1) + (pulls**2).sum(axis=1) + self.problem.external_chi2(points), residuals

    def curvature(self, points: Array, residuals: Array) -> tuple[Array, Array, Array]:
        """Half the gradient, the Gauss-Newton matrix, and what the quadratic terms add to it."""
        problem, precision = self.problem, self.problem.prior.sigma**-2
        variables, whole = problem.variables(points), _weighted(problem.short_residual, residuals)
        gauss, bent = gram(problem.short_residual, variables), whole[:, 1:, 1:]
        gradient = whole[:, 1:, 0] + (bent @ variables[..., None])[..., 0]
        if problem.prediction.names != problem.parameters.free:
            chain = problem.parameters.gradients(points, problem.prediction.names)
            gauss, bent = (chain.transpose(0, 2, 1) @ matrix @ chain for matrix in (gauss, bent))
            gradient = (gradient[:, None] @ chain)[:, 0]
        slope, stiffness = _external_derivatives(problem, points)
        np.einsum("nii->ni", gauss)[:] += precision + stiffness
        return gradient + (points - self.means) * precision + slope, gauss, bent


def bend(polynomial: Polynomial, weights: Array) -> Array:
    """The Hessian of a weighted sum of the rows: (n, rows) -> (n, variables, variables)."""
    return _weighted(polynomial, weights)[:, 1:, 1:]


def _weighted(polynomial: Polynomial, weights: Array) -> Array:
    """The matrices A for which a weighted sum of the rows is v A v / 2, with v = (1, c)."""
    (i, j), sums = polynomial.monomials.T, polynomial.table.T @ weights.T
    matrices = np.zeros((len(polynomial.names) + 1, len(polynomial.names) + 1, len(weights)))
    matrices[i, j] = sums
    matrices[j, i] += sums
    return np.ascontiguousarray(matrices.transpose(2, 0, 1))


def curvature(problem: Problem, point: Array) -> tuple[Array, Array, Array]:
    """At one point: half the gradient of chi2 plus the prior, its Gauss-Newton matrix, and half its Hessian."""
    objective = _Objective(problem, np.zeros(1), problem.prior.mean)
    gradient, gauss, bent = objective.curvature(point[None], objective(point[None])[1])
    return gradient[0], gauss[0], gauss[0] + bent[0]


def descend(
    problem: Problem,
    starts: Array,
    *,
    limits: Limits | None = None,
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
    batch = max(1, _BATCH_ENTRIES // (len(problem.prediction.names) * max(size, len(problem.short_residual))))
    points, converged = np.clip(starts, low, high), np.zeros(count, dtype=bool)
    damping, left, calm = np.ones(count), np.full(count, iterations), np.zeros(count, dtype=int)
    with np.errstate(invalid="ignore", over="ignore"):  # a trial may leave an expression's domain
        values, residuals = objective(points)
        while len(rows := np.flatnonzero(~converged & (left > 0) & np.isfinite(values))[:batch]):
            part, edges = objective[rows], (low[rows], high[rows])
            steps, damping[rows], promised = _steps(part, points[rows], residuals[rows], edges, damping[rows])
            steps = np.clip(points[rows] + steps, *edges) - points[rows]
            lengths, moved = _lengths(part, points[rows], residuals[rows], steps, edges)
            found, moved = part(trials := np.clip(points[rows] + lengths[:, None] * steps, *edges), moved)
            better, enough = found < values[rows], tolerance + 1e-14 * values[rows]
            # A short step proves nothing while it is the damping that keeps it short: try again with much less.
            small = ~(values[rows] - found > enough) & ((promised < enough) | (better & (lengths > 0.3)))
            points[rows[better]], values[rows[better]] = trials[better], found[better]
            residuals[rows[better]], left[rows] = moved[better], left[rows] - 1
            calm[rows] = np.where(small, calm[rows] + 1, calm[rows] * ~better)
            converged[rows] = (calm[rows] >= _CALM) | (small & (damping[rows] < _UNDAMPED))
            change = np.select([small, ~better, lengths < 0.3, lengths < 0.7], [0.01, 10, 4, 1], 0.2)
            damping[rows] = np.maximum(change * damping[rows], 1e-12)
    return Minima(points, np.nan_to_num(values, nan=np.inf, posinf=np.inf), converged)


def _steps(objective: _Objective, points: Array, residuals: Array, limits: Limits, damping: Array) -> tuple[Array, ...]:
    """Newton's steps, the dampings that made their matrices definite, and about the gains that they promise."""
    gradient, hessian, bent = objective.curvature(points, residuals)
    held = ((points <= limits[0]) & (gradient >= 0)) | ((points >= limits[1]) & (gradient <= 0))
    diagonal = np.einsum("nii->ni", hessian)
    # It is the quadratic terms that spoil a step, so they set the damping. Well-measured directions hardly feel it.
    scale = np.abs(np.einsum("nii->ni", bent)) + objective.problem.prior.width**-2 + 1e-8 * diagonal
    hessian += bent
    hessian[held], hessian.transpose(0, 2, 1)[held], gradient[held] = 0, 0, 0
    undamped, steps, promised = diagonal.copy(), np.zeros(points.shape), np.full(len(points), np.nan)
    for n in np.flatnonzero(np.isfinite(hessian.sum(axis=(1, 2)) + gradient.sum(axis=1))):
        first = damping[n]
        while True:
            diagonal[n] = undamped[n] + damping[n] * scale[n]
            *_, steps[n], failed = lapack.dposv(hessian[n].T, gradient[n], lower=True)
            if not failed:
                break
            damping[n] = max(4 * damping[n], _UNDAMPED / 100)
        promised[n] = steps[n] @ gradient[n]
        if damping[n] > max(first, _UNDAMPED) and promised[n] < 1e-4:
            diagonal[n] = undamped[n]
            steps[n] += _off_the_saddle(hessian[n], gradient[n], scale[n] ** -0.5)
    return -steps, damping, promised


def _off_the_saddle(hessian: Array, gradient: Array, units: Array) -> Array:
    """Symmetry leaves no slope at c = 0 for a term like c**2, so follow the direction that bends down most."""
    direction = units * np.linalg.eigh(hessian * units * units[:, None])[1][:, 0]
    return np.copysign(0.1, direction @ gradient) * direction


def _lengths(
    objective: _Objective, points: Array, residuals: Array, steps: Array, limits: Limits
) -> tuple[Array, Array]:
    """The best multiple of each step, and the residuals there. If they are quadratic, three points fix them."""
    prior, whole = objective.problem.prior, objective.residuals(points + steps)
    if not objective.problem.is_polynomial:
        return np.ones(len(points)), whole
    half = objective.residuals(points + steps / 2)
    terms = np.stack([residuals, 4 * half - 3 * residuals - whole, 2 * (residuals + whole) - 4 * half], axis=1)
    powers = _LENGTHS[:, None] ** np.arange(3)
    values = ((powers @ (terms @ terms.transpose(0, 2, 1))) * powers).sum(axis=2)
    pulls, moves = (points - objective.means) / prior.sigma, steps / prior.sigma
    values += np.column_stack([2 * (pulls * moves).sum(axis=1), (moves**2).sum(axis=1)]) @ powers[:, 1:].T
    room = np.where(steps > 0, limits[1], limits[0]) - points
    longest = np.divide(room, steps, out=np.full(steps.shape, np.inf), where=steps != 0).min(axis=1, keepdims=True)
    best = np.where(np.maximum(longest, 1) < _LENGTHS, np.inf, values).argmin(axis=1)
    moved = (powers[best, None] @ terms)[:, 0]
    # Extrapolation would amplify rounding from step to step, and a fall by orders of magnitude leaves little else.
    coarse = (_LENGTHS[best] > 1.2) | (np.abs(terms).max(axis=(1, 2)) > 10 * np.abs(moved).max(axis=1))
    if coarse.any():
        moved[coarse] = objective[coarse].residuals((points + _LENGTHS[best, None] * steps)[coarse])
    return _LENGTHS[best], moved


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
