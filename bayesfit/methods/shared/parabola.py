"""chi2 plus the Gaussian priors, with the residuals taken as linear in the free parameters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesfit.arrays import Array
from bayesfit.inference.svd import Decomposition
from bayesfit.model.problem import Problem
from bayesfit.result.curves import parents

_LEFT = 1e-10  # of a direction's curvature: if a form's negative part leaves less, it cancels it


@dataclass(frozen=True, eq=False)
class Parabola:
    """Up to a constant it is |root (x - centre)|^2, and `svd` is that of `root`.

    It touches chi2 at `point`. `information` is the diagonal of the data's part of root^T root.
    """

    point: Array
    centre: Array
    svd: Decomposition
    information: Array

    @classmethod
    def of(cls, problem: Problem, point: Array, table: Array, residual: Array, signs: Array) -> "Parabola | None":
        """For chi2 = sum(signs (residual + table (x - point))^2). `None` if it bends down in any direction."""
        up = signs > 0
        positive = cls.of_positive_rows(problem, point, table, residual, signs)
        if up.all():
            return positive
        # In z = root (x - centre) the positive rows give |z|^2, and the negative ones -|C z + b|^2.
        c = table[~up] @ positive.svd.factor
        b = residual[~up] + table[~up] @ (positive.centre - point)
        curvature = np.eye(c.shape[1]) - c.T @ c
        if not positive.svd.determines(table[~up]).all() or np.linalg.eigvalsh(curvature).min(initial=1) < _LEFT:
            return None
        centre = positive.centre + positive.svd.factor @ np.linalg.solve(curvature, b @ c)
        svd = Decomposition.of(np.linalg.cholesky(curvature).T @ positive.root)
        return cls(point, centre, svd, signs @ table**2)

    @classmethod
    def of_positive_rows(
        cls, problem: Problem, point: Array, table: Array, residual: Array, signs: Array
    ) -> "Parabola":
        up = signs > 0
        svd, stacked = with_priors(problem, table[up], residual[up], point)
        return cls(point, point + svd.solve(-stacked), svd, (table[up] ** 2).sum(axis=0))

    @cached_property
    def root(self) -> Array:
        return self.svd.root

    def rise(self, points: Array) -> Array:
        """Above the least value: (n, free) -> (n,)."""
        return (((points - self.centre) @ self.root.T) ** 2).sum(axis=1)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """From exp(-rise / 2), with no limits. There must be no flat direction."""
        return self.centre + rng.standard_normal((count, len(self.centre))) @ self.svd.factor.T


def with_priors(problem: Problem, table: Array, residual: Array, point: Array) -> tuple[Decomposition, Array]:
    """Decompose a whitened table with a row added for each Gaussian prior. Also returns the residual, with theirs."""
    prior = problem.prior
    rows = np.diag(1 / prior.sigma)[prior.gaussian]
    pulls = ((point - prior.mean) / prior.sigma)[prior.gaussian]
    return Decomposition.of(np.vstack([table, rows])), np.r_[residual, pulls]


def determined(problem: Problem, svd: Decomposition, gradients: Array) -> Array:
    """Whether each of the names, with these gradients, has no part in a flat direction."""
    parameters, known = problem.parameters, svd.determines(gradients)
    # A non-linear expression still moves with its parents where it has no slope, like a*b at zero,
    # and also if the data do not measure it itself.
    curved = np.isin(parameters.names, parameters.nonlinear)
    follows_parents = ~gradients.any(axis=1) | (curved & problem.is_linear)
    has_loose_parent = parents(parameters)[:, ~svd.determines(np.eye(len(problem.free)))].any(axis=1)
    return known & ~(follows_parents & has_loose_parent)
