"""Each pair's posterior and evidence with all other coefficients as in the SM, by quadrature.

The result holds each pair's bounds, marks and evidence, and each coefficient's widest marginal.
"""

from itertools import combinations

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array, Arrays
from bayesfit.errors import InputError
from bayesfit.execution.chunks import in_chunks
from bayesfit.execution.executor import Executor
from bayesfit.methods.demands import refuse_python_terms
from bayesfit.methods.separate import coefficient_count, separate_result, solutions_beyond
from bayesfit.model.problem import Problem
from bayesfit.numerics.minimise import descend, values_at
from bayesfit.numerics.subspace import Planes
from bayesfit.result.curves import PAIR_MARKS, packed
from bayesfit.result.edges import one_sided
from bayesfit.result.marginal import GridMarginal
from bayesfit.result.marks import prior_marks, shape_marks
from bayesfit.result.result import Result
from bayesfit.result.verdict import UNCONSTRAINED, Check

_CHUNK = 16
_LEVELS = (0.68, 0.95)
_AGREEMENT = 1e-3  # of ln Z between the two orders of integration
_POINTS = 500  # of a posterior, among which a descent starts
_FAVOURITES = 8  # the pairs of highest evidence, among which the best fit of all is sought


def fit(problem: Problem, seed: int, executor: Executor) -> Result:
    refuse_python_terms(problem, "its contours are worked out again from the result file, which cannot hold them")
    size = coefficient_count(problem)
    if size < 2:
        raise InputError("a pairwise fit needs two free coefficients. Free another, or use the individual method.")
    limits.fits_in_memory(40 * size**2, "The pairwise fits")
    pairs = np.array(list(combinations(range(size), 2)))
    own = in_chunks(executor, "pairwise fits", lambda chunk: _fit_pairs(problem, pairs[chunk]), len(pairs), _CHUNK)

    widths = np.full((size, size), -1.0)  # of the 95% interval of each coefficient, with each partner
    for side in (0, 1):
        widths[pairs[:, side], pairs[:, 1 - side]] = np.ptp(own["bounds"][:, side, 1], axis=1)
    widest = np.column_stack([np.arange(size), widths.argmax(axis=1)])
    own |= in_chunks(executor, "widest pairs", lambda chunk: _describe(problem, widest[chunk]), size, _CHUNK)

    _, best_points = _curves_and_best_points(Planes(problem, pairs[np.argsort(-own["log_evidence"])[:_FAVOURITES]]))
    own |= {"pairs": pairs, "partner": widest[:, 1], "best_point": best_points[problem.chi2(best_points).argmin()]}
    return separate_result(problem, seed, own, _agreement(problem, pairs, own["log_evidence_error"]))


def _fit_pairs(problem: Problem, pairs: Array) -> Arrays:
    both_orders = np.hstack([pairs, pairs[:, ::-1]]).reshape(-1, 2)
    found = Planes(problem, both_orders).marginals()
    bounds, quoted, flags = [], [], []
    for line, (index, _) in enumerate(both_orders):
        marginal = GridMarginal(*found.density(line))
        marks = prior_marks(marginal, problem.prior, index)
        if UNCONSTRAINED not in marks:
            marks += shape_marks(marginal)
        flags.append([mark in marks for mark in PAIR_MARKS])
        for level in _LEVELS:
            bounds.append(marginal.central(level))
            quoted.append(one_sided(problem.parameters, problem.free[index], marginal, marks, level) or bounds[-1])
    log_integrals = found.log_integral.reshape(-1, 2)
    return {
        "bounds": np.reshape(bounds, (-1, 2, 2, 2)),
        "quoted": np.reshape(quoted, (-1, 2, 2, 2)),
        "marks": np.reshape(flags, (len(pairs), 2, -1)),
        "log_evidence": log_integrals.mean(axis=1) + problem.prior.log_normalisation[pairs].sum(axis=1),
        "log_evidence_error": np.ptp(log_integrals, axis=1) + (0 if found.resolved else np.inf),
    }


def _describe(problem: Problem, pairs: Array) -> Arrays:
    """The marginal and the best fit of the first of each pair."""
    planes = Planes(problem, pairs)
    curves, best_points = _curves_and_best_points(planes)
    best_fit = best_points[np.arange(len(pairs)), pairs[:, 0]]
    return packed(curves) | {"best_fit": best_fit, "beyond": solutions_beyond(planes)}


def _curves_and_best_points(planes: Planes) -> tuple[list[tuple[Array, Array]], Array]:
    found = planes.marginals()
    curves = [found.density(plane) for plane in range(len(planes.pairs))]
    best = []
    for plane, curve in enumerate(curves):
        points = planes.with_best_nuisances(planes.spread(plane, curve, _POINTS))
        starts = points[np.argsort(values_at(planes.problem, points))[:3]]
        minima = descend(planes.problem, starts, limits=planes.limits(plane))
        best.append(minima.points[minima.values.argmin()])
    return curves, np.array(best)


def _agreement(problem: Problem, pairs: Array, errors: Array) -> Check:
    worst = errors.argmax()
    if errors[worst] < _AGREEMENT:
        return Check("quadrature", True, f"the two orders of integration agree on every ln Z to {errors[worst]:.1g}.")
    names = " and ".join(problem.free[index] for index in pairs[worst])
    text = f"ln Z of {names} is uncertain by {errors[worst]:.2g}. Narrow the priors, or make a nested fit of them."
    return Check("quadrature", False, text)
