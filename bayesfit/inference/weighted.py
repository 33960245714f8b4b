"""Intervals of weighted samples, with their errors, and whether the weights can be trusted."""

from dataclasses import dataclass

import numpy as np

from bayesfit.arrays import Array

_TAILS = (0.025, 0.975)
_REACH = 0.005  # in probability: how far to each side of a bound its density is judged


@dataclass(frozen=True)
class Widths:
    """The widths of the central 95% intervals. `influence` is each sample's share of their relative errors."""

    values: Array
    influence: Array

    def errors(self, walkers: int) -> Array:
        """Relative errors, for samples that are ordered by walker. The walkers must be independent."""
        by_walker = self.influence.reshape(len(self.values), walkers, -1).sum(axis=2)
        return np.linalg.norm(by_walker, axis=1)


@dataclass(frozen=True)
class Bounds:
    """The ends of the central 95% intervals, (2, columns). `influence` is each sample's share of their errors.

    That is for differences, in which the errors of two bounds partly cancel. It takes the density to be smooth, and so
    cannot see a gap. For the error of a bound itself, use `bound_errors` in `sampling/precision.py`.
    """

    values: Array
    influence: Array


class Ordered:
    """Samples of shape (n, columns), sorted once for any number of weightings."""

    def __init__(self, samples: Array) -> None:
        self.columns = np.ascontiguousarray(samples.T)
        self.order = self.columns.argsort(axis=1)

    def bounds(self, weights: Array | None = None) -> Bounds:
        """A bound moves by its slope dx/dp, times the error of the mass below it."""
        count = self.columns.shape[1]
        weights = np.full(count, 1 / count) if weights is None else weights / weights.sum()
        values, influence = np.zeros((2, len(self.columns))), np.zeros((2, *self.columns.shape))
        for index, (column, order) in enumerate(zip(self.columns, self.order, strict=True)):
            order = order[weights[order] > 0]
            mass, ordered = np.cumsum(weights[order]) - weights[order] / 2, column[order]
            for side, tail in enumerate(_TAILS):
                before, bound, after = np.interp([tail - _REACH, tail, tail + _REACH], mass, ordered)
                values[side, index] = bound
                influence[side, index] = (before - after) / (2 * _REACH) * weights * ((column <= bound) - tail)
        return Bounds(values, influence)

    def widths(self, weights: Array | None = None) -> Widths:
        bounds = self.bounds(weights)
        values = bounds.values[1] - bounds.values[0]
        return Widths(values, (bounds.influence[1] - bounds.influence[0]) / np.where(values > 0, values, 1)[:, None])


def effective_count(weights: Array) -> float:
    return float(weights.sum() ** 2 / (weights**2).sum())


def pareto_shape(weights: Array) -> float:
    """The shape k of a generalised Pareto distribution fitted to the largest weights.

    From k = 1/2 on they have no variance. The fit is a likelihood-weighted mean over a grid of b = -k / scale.
    """
    count = int(min(len(weights) / 5, 3 * np.sqrt(len(weights))))
    largest = np.sort(weights)[-count - 1 :]
    excess = largest[1:] - largest[0]
    quartile = excess[count // 4]
    if quartile <= 1e-9 * largest[0] and excess[-1] <= 1e-6 * largest[0]:
        return -np.inf  # they are all the same
    if quartile <= 0:
        return np.inf
    size = 30 + int(np.sqrt(count))
    grid = 1 / excess[-1] + (1 - np.sqrt(size / (np.arange(size) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-np.outer(grid, excess)).mean(axis=1)
    log_likelihood = count * (np.log(-grid / shapes) - shapes - 1)
    b = np.average(grid, weights=np.exp(log_likelihood - log_likelihood.max()))
    return float(np.log1p(-b * excess).mean())
