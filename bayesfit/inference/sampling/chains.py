"""Posterior chains, which turn a run's few weighted points into many equal ones."""

import math

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.compiled.lanes import LANES
from bayesfit.execution.executor import Report
from bayesfit.inference.sampling.precision import FINE, MOST_SETS, is_small, most_error
from bayesfit.inference.walk.directions import axes_of, led_by
from bayesfit.inference.walk.steps import Pass
from bayesfit.inference.walk.targets import Tempered
from bayesfit.inference.walk.walk import CHEAP, Walk, resample
from bayesfit.model.problem import Problem
from bayesfit.result.verdict import Check

State = tuple[Array, Array]  # the walkers, and their chi2

_RECORDS = 64  # samples from each walker
_BURN_IN = 3  # times the sweeps of a live point
_DOUBLINGS = 4
_PLENTY, _GOOD, _FAIR, _STUCK = 1 / 4, 1 / 7, 1 / 8, 1 / 9  # shares of effective samples at the quartiles
_GAIN = 1.2  # the least that a doubling should bring
_REPEATS = 4  # further steps in each set, for a coefficient that lags
# The Monte Carlo error to reach in the 95% bounds, in units of their widths, times sqrt(samples).
_RMS, _WORST = 1.1, 4.5
_MIXED = 1 / 8  # with this share of effective samples, a bound's error comes more from a thin tail than from the walk
_AFFORDABLE = 400  # further sets of walkers, times their passes for a record and their parameters
_FEWEST_SAMPLES = 1000
_BOUND_ERROR = 0.1  # of the interval's width
_ENOUGH_IN_BULK = 4000  # which fix a distribution function to 0.008
_QUARTILES = np.array([0.25, 0.5, 0.75])
_TAILS = np.array([0.025, 0.975])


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
    before = 0.0
    for doubling in range(1, _DOUBLINGS + 1):
        chains, _ = stacked(records)
        share = _effective_in_bulk(chains).min() / chains[..., 0].size
        if _precise_bulk(share, before, chains.shape[2]) and _precise_tails(chains, first_try=doubling == 1):
            break
        before, spacing = share, 2 * spacing
        records = recorded(walk, records[1::2], spacing)
        report(1 - 0.5 ** (doubling + 1))
    chains, chi2 = _with_more_walkers(walk, *stacked(records), sweeps, spacing)
    return {"chains": chains, "chains_chi2": chi2}


def _with_more_walkers(walk: Walk, chains: Array, chi2: Array, sweeps: float, spacing: int) -> State:
    """A bound in a long tail, or near the gap between two solutions, needs more samples and not a longer walk."""
    problem, walkers = walk.problem, len(chains)
    cost, aim = spacing * chains.shape[2], _BOUND_ERROR
    most = 1 + min(7, _AFFORDABLE // cost)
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
    effective = _effective_in_bulk(chains)
    if effective.min() > _STUCK * chains[..., 0].size:
        return None
    lagging, axes = np.isin(np.arange(size), np.argsort(effective)[: size // 5]), axes_of(np.concatenate(chains))
    schedule = []
    for each in walk.schedule:
        directions = np.vstack([each.directions, led_by(lagging, axes, _REPEATS * each.sets, walk.rng)])
        schedule.append(Pass(problem, directions, each.guide, sets=each.sets))
    return schedule


def _precise_bulk(share: float, before: float, size: int) -> bool:
    """From the share of effective samples, and that `before` the last doubling."""
    if size <= CHEAP:
        return share >= _PLENTY
    # Once only a few walkers in a rare solution hold it down, a longer walk gains nothing.
    return share >= _GOOD or _FAIR < share < _GAIN * before


def _precise_tails(chains: Array, first_try: bool) -> bool:
    count = chains[..., 0].size
    errors, effective = bound_errors(chains)
    errors *= np.sqrt(count)
    errors = np.where(effective > _MIXED * count, np.minimum(errors, _RMS), errors)
    # A somewhat poor bound earns one doubling: it is a walker in a rare solution, which more would hardly free.
    tolerated = _WORST if first_try else 4 * _WORST
    return np.sqrt(np.mean(np.minimum(errors, _WORST) ** 2)) <= _RMS and errors.max() <= tolerated


def _effective_in_bulk(chains: Array) -> Array:
    """For each parameter, the fewest effective samples for the mass below one of its quartiles."""
    cuts = np.quantile(chains[:, :: _RECORDS // 8], _QUARTILES, axis=(0, 1))
    below = np.array([(chains <= cut).mean(axis=1) for cut in cuts])
    return len(chains) * np.min((_QUARTILES * (1 - _QUARTILES))[:, None] / (below.var(axis=1) + 1e-300), axis=0)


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


def precision_check(problem: Problem, chains: Array) -> Check:
    errors, effective = bound_errors(chains)
    fewest, worst = min(effective.min(), chains[..., 0].size), problem.free[errors.max(axis=0).argmax()]
    text = (
        f"at least {fewest:,.0f} effective samples fix the 95% bounds to {np.sqrt(np.mean(errors**2)):.1%} "
        f"of their widths rms, and {errors.max():.1%} at worst ({worst})."
    )
    if (bulk := _effective_in_bulk(chains).min()) < min(_ENOUGH_IN_BULK, _MIXED * chains[..., 0].size):
        return Check("precision", False, f"{text} But only {bulk:,.0f} fix the quartiles. Raise fit.sweeps.")
    fine = len(problem.free) == 1 or errors[:, : problem.coefficient_count].max(initial=0) <= most_error(problem)
    if fewest >= _FEWEST_SAMPLES and errors.max() <= _BOUND_ERROR and fine:
        return Check("precision", True, text)
    remedy = "Raise fit.samples or fit.sweeps. If that bound falls between two solutions, quote the disjoint intervals."
    return Check("precision", False, f"{text} {remedy}")
