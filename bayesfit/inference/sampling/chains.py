"""Posterior chains, which turn a run's few weighted points into many equal ones."""

import math

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.compiled.lanes import LANES
from bayesfit.execution.executor import Report
from bayesfit.inference.sampling.precision import (
    BOUND_ERROR,
    FINE,
    MIXED,
    MOST_SETS,
    bound_errors,
    effective_in_bulk,
    is_small,
)
from bayesfit.inference.walk.directions import axes_of, led_by
from bayesfit.inference.walk.steps import Pass
from bayesfit.inference.walk.targets import Tempered
from bayesfit.inference.walk.walk import CHEAP, Walk, resample

State = tuple[Array, Array]  # the walkers, and their chi2

_RECORDS = 64  # samples from each walker, which leaves enough walkers for their scatter to give the errors
_BURN_IN = 3  # times the sweeps of a live point: walkers that start as copies of one point must part
_DOUBLINGS = 4  # of the walk between records. A fit that needs more is better stopped, and failed.
# Shares of the samples that are effective at the quartiles.
_PLENTY = 1 / 4  # the aim where passes are cheap: twice what the verdict asks for
_ENOUGH = 1 / 7  # the aim elsewhere: just above what the verdict asks for, as each doubling is costly
_LAGGING = 1 / 9  # below this, starting again with further steps costs less than doubling
_REPEATS = 4  # further steps in each set for the slowest fifth of the coefficients, which about doubles a pass
# Errors of the 95% bounds, in units of their widths, times the root of the number of samples.
_RMS = 1.1  # the aim, which is 0.6% by default. Independent samples of a Gaussian give 0.68.
_WORST = 4.5  # the most that one bound counts for: in a gap its error is huge, and a longer walk does not mend it
_MORE_SETS = 7  # of walkers, which bring a bound's error down to a third
_AFFORDABLE = 400  # further sets of walkers, times their passes for a record and their parameters: a few seconds


def run_chains(walk: Walk, points: Array, log_weights: Array, samples: int, sweeps: float, report: Report) -> Arrays:
    """Start from weighted points, and walk further between records until the bounds are precise."""
    walkers = LANES * math.ceil(samples / (_RECORDS * LANES))
    points = points[resample(np.exp(log_weights), walkers, walk.rng)]
    target, spacing = Tempered(walk.problem.prior), first_spacing(walk, sweeps)
    start = walk(points, walk.chi2(points), target, _BURN_IN * max(sweeps, 2))
    records = recorded(walk, [walk.passes(*start, target, spacing)], spacing, report=lambda done: report(done / 2))
    if (mended := _with_more_steps(walk, stacked(records)[0])) is not None:
        walk.schedule = mended
        records = recorded(walk, records[-1:], spacing)
    for doubling in range(1, _DOUBLINGS + 1):
        if _well_mixed(stacked(records)[0]):
            break
        spacing *= 2
        records = recorded(walk, records[1::2], spacing)
        report(1 - 0.5 ** (doubling + 1))
    chains, chi2 = _with_more_walkers(walk, *stacked(records), sweeps, spacing)
    return {"chains": chains, "chains_chi2": chi2}


def _with_more_walkers(walk: Walk, chains: Array, chi2: Array, sweeps: float, spacing: int) -> State:
    """A bound in a long tail, or near the gap between two solutions, needs more samples and not a longer walk."""
    problem, walkers = walk.problem, len(chains)
    cost, aim = spacing * chains.shape[2], BOUND_ERROR
    most = 1 + min(_MORE_SETS, _AFFORDABLE // cost)
    if is_small(problem) and chains.shape[2] > 1:  # a lone parameter's samples are made exact
        most, aim = max(most, min(MOST_SETS, 3 * _AFFORDABLE // cost)), FINE / np.sqrt(chains[..., 0].size)
    while (sets := len(chains) // walkers) < most:
        errors = bound_errors(chains)[0][:, : problem.coefficient_count or None]
        if errors.max() <= aim:
            break
        copies = min(most, math.ceil(sets * (errors.max() / aim) ** 2)) - sets
        chosen = np.linspace(0, _RECORDS - 1, copies).astype(int)
        start = np.concatenate(chains[-walkers:, chosen]), chi2[-walkers:, chosen].ravel()
        first = walk(*start, Tempered(problem.prior), _BURN_IN * max(sweeps, 2))
        more, more_chi2 = stacked(recorded(walk, [first], spacing))
        chains, chi2 = np.vstack([chains, more]), np.vstack([chi2, more_chi2])
    return chains, chi2


def first_spacing(walk: Walk, sweeps: float) -> int:
    """The passes between two records, before any doubling."""
    return max(walk.schedule[0].sets, int(sweeps / 2))


def recorded(
    walk: Walk, records: list[State], spacing: int, count: int = _RECORDS, report: Report = lambda _: None
) -> list[State]:
    """Walk on from the last of the records, until there are `count` of them."""
    while len(records) < count:
        records.append(walk.passes(*records[-1], Tempered(walk.problem.prior), spacing))
        report(len(records) / count)
    return records


def stacked(records: list[State]) -> State:
    points, chi2 = zip(*records, strict=True)
    return np.stack(points, axis=1), np.stack(chi2, axis=1)


def _with_more_steps(walk: Walk, chains: Array) -> list[Pass] | None:
    """If a few coefficients lag along a curved valley, it is cheaper to step those more often than to step all."""
    problem, size = walk.problem, chains.shape[2]
    if size <= CHEAP or problem.objective.python.any():
        return None
    effective = effective_in_bulk(chains)
    if effective.min() > _LAGGING * chains[..., 0].size:
        return None
    lagging, axes = np.isin(np.arange(size), np.argsort(effective)[: size // 5]), axes_of(np.concatenate(chains))
    schedule = []
    for each in walk.schedule:
        directions = np.vstack([each.directions, led_by(lagging, axes, _REPEATS * each.sets, walk.rng)])
        schedule.append(Pass(problem, directions, each.quick, sets=each.sets))
    return schedule


def _well_mixed(chains: Array) -> bool:
    """Whether the records are far enough apart, for the quartiles and for the 95% bounds."""
    count, size = chains[..., 0].size, chains.shape[2]
    if effective_in_bulk(chains).min() < count * (_PLENTY if size <= CHEAP else _ENOUGH):
        return False
    errors, effective = bound_errors(chains)
    # A bound that has mixed owes its error to a thin tail, and not to the walk.
    errors = np.minimum(errors * np.sqrt(count), np.where(effective > MIXED * count, _RMS, _WORST))
    return np.mean(errors**2) <= _RMS**2
