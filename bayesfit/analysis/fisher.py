"""Fisher information: the posterior mean of the Hessian of chi2 / 2, with each term's expected curvature.

For Gaussian data that is I = E[J^T C^-1 J - 2 S^T C^-1 (data - prediction)], with J = kappa + 2 S c, which needs only
E[c] and E[c c^T]. The coefficients' priors are no part of it. Nuisance parameters are marginalised.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from bayesfit.analysis.information import information, marginalised, tangent_problem
from bayesfit.analysis.scope import left_out
from bayesfit.arrays import Array
from bayesfit.errors import InputError, NoMeaning, suggest
from bayesfit.model.likelihood.partition import By
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result

Part = Literal["total", "linear", "quadratic"]
Normalise = Literal["coefficient", "dataset", "none"]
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
    """Matrices over the free coefficients. `linear` is of the linear terms alone. `widths` are the fit's sigmas."""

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
        """sqrt((a - b)^T I(a) (a - b)) between two points of the coefficients, with the expected information at a."""
        problem = self._problem
        start, end = (np.r_[np.ravel(point), problem.parameters.sm_point[problem.is_nuisance]] for point in (a, b))
        [root] = problem.likelihood.information(problem.predict(start), problem.prediction_jacobian(start))
        metric = marginalised(root.T * problem.likelihood.signs @ root, problem)
        step = (start - end)[: len(self.names)]
        return float(np.sqrt(max(step @ metric @ step, 0)))

    def _breakdown(self, by: By) -> Breakdown:
        problem, parts = self._problem, self._problem.partition(by)
        owners = [parts.owner[rows[0]] for rows in problem.data.rows.values()]
        total, linear = np.zeros((2, len(parts.labels), len(self.names)))
        few = _with_same_moments(self._points) if len(self._points) > 2 * len(problem.free) else self._points
        for index in range(len(parts.labels)):
            own = tuple(dataset for dataset, owner in zip(problem.datasets, owners, strict=True) if owner == index)
            part = replace(problem, datasets=own)
            points = (few if part.is_polynomial else self._points)[:, [problem.free.index(name) for name in part.free]]
            total[index], linear[index] = (matrix.diagonal() for matrix in _matrices(part, points))
        return Breakdown(by, parts.labels, self.names, linear, total - linear, parts.notes + self.notes)


def fisher(result: Result) -> Fisher:
    problem, notes = replace(result.problem.without_inequalities, python_terms=()), list(left_out(result.problem))
    if problem.is_quadratic:
        points = np.zeros((1, len(problem.free)))  # the information is the same everywhere
    elif result.kind.is_local:
        points = np.atleast_2d(result.distribution.best_point)  # type: ignore[arg-type]
        notes.append("An iterative fit has no posterior to average over: this is the information at its best fit.")
    else:
        result.distribution.require_joint(
            "joint posterior to average the Fisher information of a non-linear model over"
        )
        points = result.distribution.points
        if problem.is_polynomial:
            points = _with_same_moments(points)
        if not result.kind.is_posterior:
            notes.append("This is averaged over the replicas, which are not a posterior.")
    names = problem.parameters.of_interest
    try:
        widths = np.sqrt(result.distribution.covariance().diagonal()[: len(names)])
    except NoMeaning:
        widths = np.full(len(names), np.nan)
    return Fisher(names, *_matrices(problem, points), widths, tuple(notes), problem, points)


def _matrices(problem: Problem, points: Array) -> tuple[Array, Array]:
    """The whole information, and that of the linear terms."""
    total, tangent = information(problem, problem, points), tangent_problem(problem)
    return total, total if tangent is problem else information(tangent, problem, points)


def _with_same_moments(samples: Array) -> Array:
    """Two points for each parameter, with the samples' E[c] and E[c c^T]."""
    mean = samples.mean(axis=0)
    root = np.asarray(np.linalg.qr(samples - mean, mode="r"))
    return mean + np.vstack([root, -root]) * np.sqrt(len(root) / len(samples))
