"""Each pair's posterior and evidence with all other free parameters at zero, by quadrature.

The result holds each pair's bounds, marks and evidence, and each parameter's widest marginal.
"""

from itertools import combinations

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array, Arrays
from bayesfit.errors import InputError
from bayesfit.execution.chunks import in_chunks
from bayesfit.execution.executor import Executor
from bayesfit.methods.demands import refuse_external
from bayesfit.model.problem import Problem
from bayesfit.numerics.subspace import Planes
from bayesfit.result.curves import PAIR_MARKS, packed
from bayesfit.result.edges import one_sided
from bayesfit.result.marginal import GridMarginal
from bayesfit.result.marks import curve_marks, prior_marks, shape_marks
from bayesfit.result.result import Result
from bayesfit.result.verdict import UNCONSTRAINED, Check, Verdict

_CHUNK = 16
_LEVELS = (0.68, 0.95)
_AGREEMENT = 1e-3  # of ln Z between the two orders of integration


def fit(problem: Problem, seed: int, executor: Executor) -> Result:
    refuse_external(problem, "its contours are worked out again from the result file, which cannot hold them")
    if (size := len(problem.free)) < 2:
        raise InputError("a pairwise fit needs two free coefficients. Free another, or use the individual method.")
    limits.fits_in_memory(40 * size**2, "The pairwise fits")
    pairs = np.array(list(combinations(range(size), 2)))
    own = in_chunks(executor, "pairwise fits", lambda chunk: _fit_pairs(problem, pairs[chunk]), len(pairs), _CHUNK)
    widths = np.full((size, size), -1.0)
    widths[*pairs.T], widths[*pairs.T[::-1]] = np.ptp(own["bounds"][:, :, 1], axis=2).T
    widest = np.column_stack([np.arange(size), widths.argmax(axis=1)])
    own |= in_chunks(executor, "widest pairs", lambda chunk: _describe(problem, widest[chunk]), size, _CHUNK)
    own |= {"pairs": pairs, "partner": widest[:, 1]}
    worst = (errors := own["log_evidence_error"]).argmax()
    text = f"the two orders of integration agree on every ln Z to {errors[worst]:.1g}."
    if not (passed := bool(errors[worst] < _AGREEMENT)):
        names = " and ".join(problem.free[index] for index in pairs[worst])
        text = f"ln Z of {names} is uncertain by {errors[worst]:.2g}. Narrow the priors, or make a nested fit of them."
    verdict = Verdict((Check("quadrature", passed, text),), curve_marks(problem.parameters, own))
    return Result(problem, "pairwise", seed, verdict, arrays={f"pairwise/{k}": v for k, v in own.items()})


def _fit_pairs(problem: Problem, pairs: Array) -> Arrays:
    both = np.hstack([pairs, pairs[:, ::-1]]).reshape(-1, 2)
    found = Planes(problem, both).marginals()
    bounds, from_edge, flags = [], [], []
    for line, (index, _) in enumerate(both):
        marginal = GridMarginal(*found.density(line))
        marks = prior_marks(marginal, problem.prior, index)
        marks += [] if UNCONSTRAINED in marks else shape_marks(marginal)
        bounds.append([marginal.central(level) for level in _LEVELS])
        sided = [one_sided(problem.parameters, problem.free[index], marginal, marks, level) for level in _LEVELS]
        from_edge.append([limit or central for limit, central in zip(sided, bounds[-1], strict=True)])
        flags.append([mark in marks for mark in PAIR_MARKS])
    log_integrals = found.log_integral.reshape(-1, 2)
    return {
        "bounds": np.reshape(bounds, (-1, 2, 2, 2)),
        "quoted": np.reshape(from_edge, (-1, 2, 2, 2)),
        "marks": np.reshape(flags, (len(pairs), 2, -1)),
        "log_evidence": log_integrals.mean(axis=1) + problem.prior.log_normalisation[pairs].sum(axis=1),
        "log_evidence_error": np.ptp(log_integrals, axis=1) + (0 if found.resolved else np.inf),
    }


def _describe(problem: Problem, pairs: Array) -> Arrays:
    """The marginal and the best fit of the first of each pair."""
    planes = Planes(problem, pairs)
    found = planes.marginals()
    curves, best = [found.density(line) for line in range(len(pairs))], []
    for plane, curve in enumerate(curves):
        points = planes.spread(plane, curve, 500)
        rows = planes.points(np.full(len(points), plane), *points.T)
        starts = points[np.argsort(problem.chi2(rows) + problem.prior.chi2(rows))[:3]]
        minima, values = planes.descend(np.full(len(starts), plane), *starts.T)
        best.append(minima[values.argmin(), 0])
    return packed(curves) | {"best_fit": np.array(best)}
