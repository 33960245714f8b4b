"""Fisher information, I = E[J^T C^-1 J - 2 S^T C^-1 (data - prediction)], with J = kappa + 2 S c.

It is the posterior mean of the Hessian of chi2 / 2, and needs only E[c] and E[c c^T]. Priors are no part of it.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from bayesfit.analysis.correlations import covariance
from bayesfit.analysis.goodness import By, Partition
from bayesfit.analysis.scope import NoMeaning, free_samples, gaussian, left_out, require_joint
from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import Problem
from bayesfit.numerics.minimise import bend
from bayesfit.numerics.svd import linear_part
from bayesfit.result.result import Result

Part = Literal["total", "linear", "quadratic"]
Normalise = Literal["coefficient", "dataset", "none"]
_BATCH_ENTRIES = 2**21
_DEFINITE = 1e-13  # the least eigenvalue, with a unit diagonal, that is more than rounding


@dataclass(frozen=True)
class Breakdown:
    """The diagonal of the information of each dataset or group on its own: arrays of (labels, names)."""

    by: By
    labels: tuple[str, ...]
    names: tuple[str, ...]
    linear: Array
    quadratic: Array
    notes: tuple[str, ...]

    @property
    def total(self) -> Array:
        return self.linear + self.quadratic

    def shares(self, normalise: Normalise = "coefficient", part: Part = "total") -> Array:
        """In percent of the total of each `coefficient` or each `dataset` (or group): NaN if that is not positive."""
        parts = {"total": self.total, "linear": self.linear, "quadratic": self.quadratic}
        axes = {"coefficient": 0, "dataset": 1, "none": None}
        for given, known in ((part, list(parts)), (normalise, list(axes))):
            if given not in known:
                raise InputError(f"there is no option {given!r}. {suggest(given, known)}")
        if normalise == "none":
            return parts[part]
        sums = self.total.sum(axis=axes[normalise], keepdims=True)
        return 100 * parts[part] / np.where(sums > 0, sums, np.nan)


@dataclass(frozen=True)
class Fisher:
    """Matrices of (free, free). `linear` comes from the linear terms alone. `widths` are the fit's own sigmas."""

    names: tuple[str, ...]
    total: Array
    linear: Array
    widths: Array
    notes: tuple[str, ...]
    _problem: Problem = field(repr=False)
    _points: Array = field(repr=False)

    @property
    def quadratic(self) -> Array:
        return self.total - self.linear

    @cached_property
    def datasets(self) -> Breakdown:
        return self._breakdown("dataset")

    @cached_property
    def groups(self) -> Breakdown:
        return self._breakdown("group")

    @cached_property
    def cramer_rao(self) -> Array | None:
        """The inverse of `total`, to compare with the posterior's covariance. `None` unless it is positive definite."""
        if (self.total.diagonal() <= 0).any():
            return None
        scale = np.sqrt(np.outer(self.total.diagonal(), self.total.diagonal()))
        values, vectors = np.linalg.eigh(self.total / scale)
        return (vectors / values) @ vectors.T / scale if values[0] > _DEFINITE * values[-1] else None

    def distance(self, a: ArrayLike, b: ArrayLike) -> float:
        """sqrt((a - b)^T I(a) (a - b)) between two points of the free parameters, with the metric J^T C^-1 J at a."""
        [start], [end] = (self._problem.variables(point)[:, : len(self.names)] for point in (a, b))
        return float(np.linalg.norm(self._problem.jacobian(start)[0] @ (start - end)))

    def _breakdown(self, by: By) -> Breakdown:
        problem, parts = self._problem, Partition.of(self._problem.data, by)
        residual = parts.whitening.polynomial(problem.prediction.shifted(-problem.data.values))
        total, linear = (
            parts.sum(_information(problem, polynomial, self._points)[1])
            for polynomial in (residual, residual.linearised())
        )
        return Breakdown(by, parts.labels, self.names, linear, total - linear, parts.notes + self.notes)


def fisher(result: Result) -> Fisher:
    problem, notes = result.problem, left_out(result.problem)
    size = len(problem.free)
    if problem.is_linear:
        points = np.zeros((1, size))  # the information is the same everywhere
    elif (fit := gaussian(result)) is not None:
        points = fit["best_fit"][None, :size]
        notes += ("An iterative fit has no posterior to average over: this is the information at its best fit.",)
    else:
        require_joint(result, "joint posterior to average the Fisher information of a non-linear model over")
        points = free_samples(result)
        if problem.prediction.names == problem.parameters.free:
            points = _with_same_moments(points)
        notes += ("This is averaged over the replicas, which are not a posterior.",) * (result.method == "replicas")
    try:
        widths = np.sqrt(covariance(result).diagonal()[:size])
    except NoMeaning:
        widths = np.full(size, np.nan)
    total, linear = (_information(problem, p, points)[0] for p in (problem.residual, problem.residual.linearised()))
    return Fisher(problem.parameters.free, total, linear, widths, notes, problem, points)


def _with_same_moments(samples: Array) -> Array:
    """Two points for each parameter, with the samples' E[c] and E[c c^T]."""
    mean = samples.mean(axis=0)
    root = np.asarray(np.linalg.qr(samples - mean, mode="r"))
    return mean + np.vstack([root, -root]) * np.sqrt(len(root) / len(samples))


def _information(problem: Problem, residual: Polynomial, points: Array) -> tuple[Array, Array]:
    """The mean over the points of the Hessian of half the sum of squares, and each row's part in its diagonal."""
    if residual.names != problem.parameters.free:
        return _sampled(problem, residual, points)
    if residual.is_linear:
        kappa = linear_part(residual)[1]
        return kappa.T @ kappa, kappa**2
    size, v = points.shape[1], np.column_stack([np.ones(len(points)), points])
    root = np.asarray(np.linalg.qr(v, mode="r")).T / np.sqrt(len(v))  # root @ root.T is E[v v^T], with v = (1, c)
    mean = residual.table @ (root @ root.T)[*residual.monomials.T]
    matrix, rows = bend(residual, mean[None])[0], mean[:, None] * _second_derivatives(residual)
    step = max(1, _BATCH_ENTRIES // root.size)
    for first in range(0, len(residual), step):
        jacobians = (residual.derivative[first * size : (first + step) * size] @ root).reshape(-1, size, root.shape[1])
        matrix += np.tensordot(jacobians, jacobians, ([0, 2], [0, 2]))
        rows[first : first + step] += (jacobians**2).sum(axis=2)
    return matrix, rows


def _second_derivatives(residual: Polynomial) -> Array:
    """2 S_ii for each row and variable."""
    row, i, j, value = residual.entries()
    second = np.zeros((len(residual), len(residual.names) + 1))
    second[row[i == j], i[i == j]] = 2 * value[i == j]
    return second[:, 1:]


def _sampled(problem: Problem, residual: Polynomial, points: Array) -> tuple[Array, Array]:
    """Expressions that are not linear leave no closed form. The second derivatives are differences of the first."""
    size = points.shape[1]
    matrix, rows = np.zeros((size, size)), np.zeros((len(residual), size))
    steps = 1e-5 * np.where(points.std(axis=0) > 0, points.std(axis=0), 1e-2 * problem.prior.width)
    names, gradients = residual.names, problem.parameters.gradients
    for batch in np.array_split(points, min(len(points), 1 + len(points) * len(residual) * len(names) // 2**21)):
        variables, chain = problem.variables(batch), gradients(batch, names)
        values, slopes = residual(variables), residual.jacobian(variables)
        jacobian = slopes @ chain
        matrix += np.tensordot(jacobian, jacobian, ([0, 1], [0, 1]))
        matrix += (chain.transpose(0, 2, 1) @ bend(residual, values) @ chain).sum(axis=0)
        rows += (jacobian**2).sum(axis=0)
        pulled = (values[:, None] @ slopes)[:, 0]
        for i, step in enumerate(np.diag(steps)):
            above, below = np.minimum(batch + step, problem.prior.high), np.maximum(batch - step, problem.prior.low)
            turn = (gradients(above, names) - gradients(below, names)) / (above - below)[:, i, None, None]
            matrix[i] += np.einsum("nv,nvj->j", pulled, turn)
            along = chain[:, :, i]  # a quadratic's second difference is exact
            second = residual(along) + residual(-along) - 2 * residual.constant + (slopes @ turn[:, :, [i]])[..., 0]
            rows[:, i] += (values * second).sum(axis=0)
    return (matrix + matrix.T) / (2 * len(points)), rows / len(points)
