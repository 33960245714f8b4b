"""Posterior chains, which turn a run's few weighted points into many equal ones."""

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.execution.executor import Report
from bayesfit.sampling.walk.lanes import LANES
from bayesfit.sampling.walk.targets import Tempered
from bayesfit.sampling.walk.walk import Walk, resample

_RECORDS = 64  # samples from each walker
_BURN_IN = 3  # times the sweeps of a live point
_DOUBLINGS = 4
# The Monte Carlo error to reach in the 95% bounds, in units of their widths, times sqrt(samples).
_RMS, _WORST = 1.1, 3.0
_MIXED = 1 / 8  # with this share of effective samples, a bound's error comes more from a thin tail than from the walk
_TAILS = np.array([0.025, 0.975])


def run_chains(walk: Walk, points: Array, log_weights: Array, samples: int, sweeps: int, report: Report) -> Arrays:
    """Start from weighted points, and walk further between records until the bounds are precise."""
    walkers = LANES * -(-samples // (_RECORDS * LANES))
    points = points[resample(np.exp(log_weights), walkers, walk.rng)]
    target, spacing = Tempered(walk.stepper.problem.prior), max(1, sweeps // 4)
    state = walk(points, walk.stepper.chi2(points), target, _BURN_IN * sweeps)
    records: list[tuple[Array, Array]] = []
    for doubling in range(_DOUBLINGS + 1):
        records = records[1::2]
        while len(records) < _RECORDS:
            records.append(state := walk(*state, target, spacing * 2**doubling))
            report(1 - 0.5**doubling * (1 - 0.5 * len(records) / _RECORDS))
        chains, chi2 = (np.stack(column, axis=1) for column in zip(*records, strict=True))
        errors, effective = bound_errors(chains)
        errors *= np.sqrt(chi2.size)
        errors = np.where(effective > _MIXED * chi2.size, np.minimum(errors, _RMS), errors)
        # A somewhat poor bound earns one doubling: it is a walker in a rare solution, which more would hardly free.
        tolerated = 4 * _WORST if doubling else _WORST
        if np.sqrt(np.mean(np.minimum(errors, _WORST) ** 2)) <= _RMS and errors.max() <= tolerated:
            break
    return {"chains": chains, "chains_chi2": chi2}


def bound_errors(chains: Array) -> tuple[Array, Array]:
    """For (walkers, records, d) chains: each 95% bound's error in units of its width, and its effective samples.

    Both come from the scatter between walkers, so they count every kind of correlation along a chain.
    """
    ordered = np.sort(chains.reshape(-1, chains.shape[2]).T)

    def quantile(probability: Array) -> Array:
        rank = np.clip(np.round(probability * ordered.shape[1]).astype(int), 0, ordered.shape[1] - 1)
        return np.take_along_axis(ordered, rank.T, axis=1).T

    bounds = quantile(_TAILS[:, None])
    spread = np.array([(chains <= bound).mean(axis=1).std(axis=0) for bound in bounds]) / np.sqrt(len(chains))
    spread = np.maximum(spread, 0.1 / np.sqrt(ordered.shape[1]))
    errors = (quantile(_TAILS[:, None] + spread) - quantile(_TAILS[:, None] - spread)) / 2
    return errors / (bounds[1] - bounds[0] + np.finfo(float).tiny), _TAILS.prod() / spread**2
