"""Damped Newton minimisation of chi2 plus the Gaussian priors, within the priors' limits."""

import numpy as np
from scipy.linalg import lapack

from bayesfit.arrays import Array
from bayesfit.model.problem import Problem


def curvature(problem: Problem, point: Array) -> tuple[Array, Array, Array]:
    """At one point: half the gradient of chi2 plus the prior, its Gauss-Newton matrix, and half its Hessian."""
    residual, prior = problem.short_residual, problem.prior
    r = residual(problem.variables(point))[0]
    jacobian = problem.jacobian(point, residual)[0]
    gradient = r @ jacobian + (point - prior.mean) / prior.sigma**2
    gauss = jacobian.T @ jacobian + np.diag(prior.sigma**-2)
    bend = np.zeros((len(residual.names) + 1,) * 2)
    bend[tuple(residual.monomials.T)] = r @ residual.table
    free = slice(1, len(point) + 1)
    return gradient, gauss, gauss + (bend + bend.T)[free, free]


def minimise(problem: Problem, start: Array, tolerance: float = 1e-6, iterations: int = 200) -> tuple[Array, float]:
    """The local minimum below `start`, and its value."""
    prior = problem.prior
    low, high = prior.box

    def value(point: Array) -> float:
        return float(problem.chi2(point)[0] + prior.chi2(point))

    point, best, damping = start, value(start), 1e-3
    for _ in range(iterations):
        gradient, gauss, hessian = curvature(problem, point)
        held = ((point <= low) & (gradient > 0)) | ((point >= high) & (gradient < 0))
        free, scale = np.outer(~held, ~held), gauss.diagonal() + prior.width**-2
        while True:
            for matrix in (hessian, gauss):  # the Hessian converges faster, but only near a minimum
                *_, step, failed = lapack.dposv(matrix * free + np.diag(damping * scale), gradient * ~held)
                if not failed:
                    break
            trial = np.clip(point - step, low, high)
            if (gain := best - value(trial)) > 0:
                break
            if (damping := 10 * damping) > 1e8:
                return point, best
        point, best, damping = trial, best - gain, max(damping / 10, 1e-14)
        if gain < tolerance:
            break
    return point, best
