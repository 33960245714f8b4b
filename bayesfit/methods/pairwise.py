"""Each pair's posterior and evidence with all other coefficients as in the SM.

The result holds each pair's bounds, marks and evidence, and each coefficient's widest marginal.
"""

from itertools import combinations

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array, Arrays
from bayesfit.errors import InputError
from bayesfit.execution.executor import Executor, in_chunks
from bayesfit.methods.shared.separate_fits import separate_fits
from bayesfit.methods.shared.separate_result import described, integration_check, judged, separate_result
from bayesfit.model.problem import Problem
from bayesfit.model.python_term import refuse_python_terms
from bayesfit.result.curves import PAIR_MARKS
from bayesfit.result.edges import one_sided
from bayesfit.result.marginal import GridMarginal
from bayesfit.result.result import Result
from bayesfit.verdict.prior_marks import own_marks

_CHUNK = 16
_LEVELS = (0.68, 0.95)
_AGREEMENT = 1e-3  # of ln Z between the two orders of integration
_FAVOURITES = 8  # the pairs of highest evidence, among which the best fit of all is sought


def fit(problem: Problem, seed: int, executor: Executor) -> Result:
    refuse_python_terms(
        problem.python_terms,
        "fit.method = 'pairwise'",
        "its contours are worked out again from the result file, which cannot hold them",
    )
    size = problem.coefficient_count
    if size < 2:
        raise InputError("a pairwise fit needs two free coefficients. Free another, or use the individual method.")
    limits.fits_in_memory(40 * size**2, "The pairwise fits")
    pairs = np.array(list(combinations(range(size), 2)))
    chunk_size = 1 if problem.parameters.nuisances else _CHUNK

    def in_both_orders(chunk: Array) -> Arrays:
        return _fit_pairs(problem, pairs[chunk], seed)

    own = in_chunks(executor, "pairwise fits", in_both_orders, len(pairs), chunk_size)
    widest, flags = _widest(pairs, own)

    def in_full(chunk: Array) -> Arrays:
        return described(separate_fits(problem, widest[chunk], seed))

    own |= in_chunks(executor, "widest pairs", in_full, size, chunk_size) | {"pairs": pairs, "partner": widest[:, 1]}
    favourites = pairs[np.argsort(-own["log_evidence"])[:_FAVOURITES]]
    if size > 2:
        own["best_points"] = np.vstack([own["best_points"], separate_fits(problem, favourites, seed).best_points])
    finding = f"the two orders of integration agree on every ln Z to {own['log_evidence_error'].max():.1g}."
    return separate_result(problem, seed, own, flags, integration_check(problem, pairs, own.pop("doubts"), finding))


def _fit_pairs(problem: Problem, pairs: Array, seed: int) -> Arrays:
    fits = separate_fits(problem, np.hstack([pairs, pairs[:, ::-1]]).reshape(-1, 2), seed)
    found, bounds, quoted = judged(fits), [], []
    for fit, (index, _) in enumerate(fits.members):
        marginal = GridMarginal(*fits.curves[fit])
        marks = own_marks(marginal, problem.parameters, index)
        found["marks"][fit] |= np.isin(PAIR_MARKS, marks)
        for level in _LEVELS:
            bounds.append(marginal.central(level))
            quoted.append(one_sided(problem.parameters, problem.free[index], marginal, marks, level) or bounds[-1])
    log_evidences, errors = (np.reshape(each, (-1, 2)) for each in fits.log_evidences)
    differences = np.ptp(log_evidences, axis=1)
    doubts = []
    for (first, second), difference in zip(found["doubts"].reshape(-1, 2), differences, strict=True):
        uncertain = f"Its ln Z is uncertain by {difference:.2g}. Narrow the priors, or make a nested fit of them."
        doubts.append(first or second or (uncertain if difference >= _AGREEMENT else ""))
    return {
        "bounds": np.reshape(bounds, (-1, 2, 2, 2)),
        "quoted": np.reshape(quoted, (-1, 2, 2, 2)),
        "marks": found["marks"].reshape(len(pairs), 2, -1),
        "validity": found["validity"],
        "doubts": np.array(doubts),
        "log_evidence": log_evidences.mean(axis=1),
        "log_evidence_error": differences + errors.max(axis=1),
    }


def _widest(pairs: Array, own: Arrays) -> tuple[Array, Array]:
    """Each coefficient with the partner that leaves its 95% interval widest, and its marks in that pair."""
    size = pairs.max() + 1
    widths, flags = np.full((size, size), -1.0), np.zeros((size, size, len(PAIR_MARKS)), dtype=bool)
    for side in (0, 1):
        widths[pairs[:, side], pairs[:, 1 - side]] = np.ptp(own["bounds"][:, side, 1], axis=1)
        flags[pairs[:, side], pairs[:, 1 - side]] = own["marks"][:, side]
    widest = np.column_stack([np.arange(size), widths.argmax(axis=1)])
    return widest, flags[*widest.T]
