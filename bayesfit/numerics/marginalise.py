"""Integrate the nuisance parameters out of the likelihood, for given predictions.

With predictions t + S theta and unit Gaussian priors on theta, the marginal likelihood is

    L(t) = integral of exp(-(chi2(t + S theta) + theta^2) / 2) d theta / (2 pi)^(k / 2).

The integrand is whitened about its peak, and taken as the product of its profiles along those axes. That is exact if
it is Gaussian, and if no two parameters move one point, as with a background error on each bin.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from bayesfit.arrays import Array
from bayesfit.likelihood.whole import Likelihood
from bayesfit.model.formula import Predictions
from bayesfit.model.problem import Problem

_MOST_NODES, _FEWEST_NODES = 61, 21  # along each axis
_FEW_GROUPS = 8
_ITERATIONS, _HALVINGS = 30, 12
_SETTLED = 1e-8  # the gain in chi2 that a Newton step promises
_STIFFEST = 1e6
_BATCH_ENTRIES = 2**21


@dataclass(frozen=True, eq=False)
class Nuisances:
    """The terms that nuisance parameters enter, their `predictions`, and the `shifts` S: (points, parameters).

    `order` gives each column's place among the problem's nuisance parameters.
    """

    likelihood: Likelihood
    predictions: Predictions
    shifts: Array
    order: Array

    @classmethod
    def of(cls, problem: Problem) -> "Nuisances":
        shifts = problem.standard_model.shifts.T
        pairs = zip(problem.likelihood.terms, problem.likelihood.points, strict=True)
        terms, points = zip(*[(term, own) for term, own in pairs if shifts[own].any()], strict=True)
        rows = np.concatenate(points)
        renumbered = np.split(np.arange(len(rows)), np.cumsum([len(own) for own in points])[:-1])
        # Those that move few points go first, and then keep axes of their own.
        order = np.argsort(np.count_nonzero(shifts, axis=0), kind="stable")
        return cls(Likelihood(terms, renumbered), problem.predictions.select(rows), shifts[np.ix_(rows, order)], order)

    def change(self, t: Array, profiled: bool = False) -> Array:
        """What chi2 at theta = 0 gains when theta is integrated out, or minimised over: (n, points) -> (n,)."""
        step = max(1, _BATCH_ENTRIES // (t.shape[1] * max(_MOST_NODES, self.shifts.shape[1])))
        change = np.zeros(len(t))
        defined = np.flatnonzero(np.isfinite(self.likelihood.chi2(t)))
        for first in range(0, len(defined), step):
            rows = defined[first : first + step]
            theta = self._peak(t[rows])
            change[rows] = self._value(t[rows], theta) - self.likelihood.chi2(t[rows])
            if not profiled:
                change[rows] -= 2 * self._log_volume(t[rows], theta)
        return change

    def best(self, t: Array) -> Array:
        """The parameters' best values, in the problem's order."""
        return self._peak(t)[:, np.argsort(self.order)]

    def _value(self, t: Array, theta: Array) -> Array:
        return self.likelihood.chi2(t + theta @ self.shifts.T) + (theta**2).sum(axis=1)

    def _precision(self, t: Array, theta: Array) -> Array:
        jacobian = np.broadcast_to(self.shifts, (len(t), *self.shifts.shape))
        root = np.nan_to_num(self.likelihood.curvature(t + theta @ self.shifts.T, jacobian))
        # Next to a count of zero the curvature has no bound, and would leave nothing of the prior's after rounding.
        root /= np.maximum(np.linalg.norm(root, axis=2, keepdims=True) / _STIFFEST, 1)
        return root.mT @ root + np.eye(theta.shape[1])

    def _peak(self, t: Array) -> Array:
        """By Newton's method. It starts from the Gaussian estimate, as a negative count has no slope to follow."""
        errors, values = self.likelihood.errors.mean(axis=0), np.concatenate([s.values for s in self.likelihood.terms])
        weighted = self.shifts.T / errors**2
        theta = np.linalg.solve(weighted @ self.shifts + np.eye(len(weighted)), weighted @ (values - t).T).T
        theta[~np.isfinite(self._value(t, theta))] = 0
        moving = np.arange(len(t))
        for _ in range(_ITERATIONS):
            own_t, own = t[moving], theta[moving]
            gradient = np.nan_to_num(self.likelihood.gradient(own_t + own @ self.shifts.T)) @ self.shifts + own
            steps = -np.linalg.solve(self._precision(own_t, own), gradient[..., None])[..., 0]
            before, worse = self._value(own_t, own), np.arange(len(moving))
            for _ in range(_HALVINGS):
                worse = worse[~(self._value(own_t[worse], own[worse] + steps[worse]) <= before[worse])]
                if not len(worse):
                    break
                steps[worse] /= 2
            steps[worse] = 0
            theta[moving] += steps
            moving = moving[-(gradient * steps).sum(axis=1) > _SETTLED]
            if not len(moving):
                break
        return theta

    def _log_volume(self, t: Array, theta: Array) -> Array:
        """ln of the integral, over the integrand's value at its peak."""
        lower = np.linalg.cholesky(self._precision(t, theta))
        axes = np.linalg.inv(lower)  # its rows
        total = -np.log(np.einsum("nii->ni", lower)).sum(axis=1)
        centre = t + theta @ self.shifts.T
        at_peak = self.likelihood.residuals(centre) ** 2
        z, log_weights = _rule(_MOST_NODES if len(self._groups) <= _FEW_GROUPS else _FEWEST_NODES)
        for group in self._groups:
            # The axes of a group move different residuals, so one evaluation serves them all.
            own = axes[:, group]
            moved = centre + z * (own.sum(axis=1) @ self.shifts.T)
            squares = self.likelihood.residuals(moved.reshape(-1, t.shape[1])).reshape(moved.shape) ** 2
            rises = np.nan_to_num(squares - at_peak, nan=1e100, posinf=1e100) @ self._moves[:, group]
            rises += 2 * z * (own @ theta[..., None])[..., 0] + z**2 * (own**2).sum(axis=2)
            total += logsumexp(log_weights - rises / 2, axis=0).sum(axis=1)
        return total

    @cached_property
    def _moves(self) -> Array:
        """Whether each whitened axis moves each residual: (points, axes). An axis drags the earlier ones it meets."""
        values = np.concatenate([term.values for term in self.likelihood.terms])
        t = values + self.likelihood.errors[1]
        moves = self.likelihood.slopes(t[None], self.shifts[None])[0] != 0
        for axis in range(1, moves.shape[1]):
            met = moves[moves[:, axis], :axis].any(axis=0)
            moves[:, axis] |= moves[:, :axis][:, met].any(axis=1)
        return moves

    @cached_property
    def _groups(self) -> list[list[int]]:
        groups: list[list[int]] = []
        for axis, moves in enumerate(self._moves.T):
            apart = [group for group in groups if not self._moves[moves][:, group].any()]
            if apart:
                apart[0].append(axis)
            else:
                groups.append([axis])
        return groups


def _rule(count: int) -> tuple[Array, Array]:
    """Nodes in sigmas, and ln of their weights over sqrt(2 pi), each of shape (count, 1, 1).

    They are dense at the peak, and reach far enough for the tail of a count of one.
    """
    steps, step = np.linspace(-3, 3, count, retstep=True)
    steps = steps[:, None, None]
    return 1.5 * np.sinh(steps), np.log(1.5 * np.cosh(steps) * step / np.sqrt(2 * np.pi))
