"""How precise a fit's samples are, and how precise they must be. A small fit's are cheap, so more is asked of it."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.problem import Problem
from bayesfit.result.verdict import Check

BOUND_ERROR = 0.1  # of the interval's width: a bound with more has no digit worth quoting
_FEWEST_SAMPLES = 1000  # effective ones, of which 25 lie beyond a 95% bound
_ENOUGH_IN_BULK = 4000  # which fix a distribution function to 0.008
MIXED = 1 / 8  # that many as a share of the default `fit.samples`, for a fit that asks for fewer
_QUARTILES = np.array([0.25, 0.5, 0.75])
_TAILS = np.array([0.025, 0.975])

# A small fit's aim for the error of a 95% bound, in widths, times the root of the samples asked for. By default that is
# 0.45%, so that no bound is off by 2%. A Gaussian's independent samples give 0.68, and an exponential tail's 1.7.
FINE = 0.8
MOST_SETS = 16  # of as many samples as were asked for: enough for a tail that is twice as thin as the exponential's
_FEW = 4  # coefficients. With more, one of them nearly always has a long tail, and every fit would pay for it.
_MISSED = 1.6  # times the aim: with a larger error, one bound in two hundred would be off by 2%


def is_small(problem: Problem) -> bool:
    return problem.coefficient_count <= _FEW


def _most_error(problem: Problem) -> float:
    """Of a 95% bound, in widths, if the fit is to be trusted."""
    return _MISSED * FINE / np.sqrt(problem.settings.samples) if is_small(problem) else np.inf


def effective_in_bulk(chains: Array) -> Array:
    """For each parameter, the fewest effective samples for the mass below one of its quartiles."""
    cuts = np.quantile(chains[:, :: chains.shape[1] // 8], _QUARTILES, axis=(0, 1))
    below = np.array([(chains <= cut).mean(axis=1) for cut in cuts])
    return len(chains) * np.min((_QUARTILES * (1 - _QUARTILES))[:, None] / (below.var(axis=1) + 1e-300), axis=0)


def bound_errors(chains: Array) -> tuple[Array, Array]:
    """For (walkers, records, d) chains: each 95% bound's error in units of its width, and its effective samples.

    Both come from the scatter between walkers, so they count every kind of correlation along a chain. The error is
    half the distance between the quantiles one sigma to either side, so it is large if a bound falls in a gap.
    """
    ordered = np.sort(chains.reshape(-1, chains.shape[2]).T)

    def quantile(probability: Array) -> Array:
        rank = np.clip(np.round(probability * ordered.shape[1]).astype(int), 0, ordered.shape[1] - 1)
        return np.take_along_axis(ordered, rank.T, axis=1).T

    bounds = quantile(_TAILS[:, None])
    spread = np.array([(chains <= bound).mean(axis=1).std(axis=0) for bound in bounds]) / np.sqrt(len(chains))
    spread = np.maximum(spread, 0.1 / np.sqrt(ordered.shape[1]))  # never zero
    errors = (quantile(_TAILS[:, None] + spread) - quantile(_TAILS[:, None] - spread)) / 2
    return errors / (bounds[1] - bounds[0] + np.finfo(float).tiny), _TAILS.prod() / spread**2


def precision_check(problem: Problem, chains: Array) -> Check:
    errors, effective = bound_errors(chains)
    fewest, worst = min(effective.min(), chains[..., 0].size), problem.free[errors.max(axis=0).argmax()]
    text = (
        f"at least {fewest:,.0f} effective samples fix the 95% bounds to {np.sqrt(np.mean(errors**2)):.1%} "
        f"of their widths rms, and {errors.max():.1%} at worst ({worst})."
    )
    if (bulk := effective_in_bulk(chains).min()) < min(_ENOUGH_IN_BULK, MIXED * chains[..., 0].size):
        return Check("precision", False, f"{text} But only {bulk:,.0f} fix the quartiles. Raise fit.sweeps.")
    fine = len(problem.free) == 1 or errors[:, : problem.coefficient_count].max(initial=0) <= _most_error(problem)
    if fewest >= _FEWEST_SAMPLES and errors.max() <= BOUND_ERROR and fine:
        return Check("precision", True, text)
    remedy = "Raise fit.samples or fit.sweeps. If that bound falls between two solutions, quote the disjoint intervals."
    return Check("precision", False, f"{text} {remedy}")
