"""Each free coefficient's posterior and evidence with all others as in the SM, by quadrature."""

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.execution.chunks import in_chunks
from bayesfit.execution.executor import Executor
from bayesfit.methods.demands import require_live_terms
from bayesfit.methods.separate import coefficient_count, separate_result, solutions_beyond
from bayesfit.model.problem import Problem
from bayesfit.numerics.subspace import Planes
from bayesfit.result.curves import packed
from bayesfit.result.result import Result
from bayesfit.result.verdict import Check

_CHUNK = 64
_TOLERANCE = 1e-10


def fit(problem: Problem, seed: int, executor: Executor) -> Result:
    """Z_i is the integral of prior(c_i) exp(-chi2 / 2) over c_i and any nuisance parameters."""
    require_live_terms(problem)
    own = in_chunks(executor, "individual fits", lambda i: _fit_lines(problem, i), coefficient_count(problem), _CHUNK)
    best = np.array([own.pop("least").argmin()])
    line, value = Planes.of_lines(problem, best), own["best_fit"][best]
    [own["best_point"]] = line.with_best_nuisances(line.points(np.zeros(1, dtype=int), value, value))
    if own.pop("resolved").all():
        check = Check("quadrature", True, "every posterior is integrated over its whole prior.")
    else:
        check = Check("quadrature", False, "chi2 is too rough to integrate. Narrow the priors.")
    return separate_result(problem, seed, own, check)


def _fit_lines(problem: Problem, indices: Array) -> Arrays:
    planes, lines = Planes.of_lines(problem, indices), range(len(indices))
    found = planes.marginals(_TOLERANCE)
    best = np.array([found.lowest(line)[0] for line in lines])
    return packed([found.density(line, 64) for line in lines]) | {
        "best_fit": best,
        # Of the data alone, as each line has another prior.
        "least": found.least - ((best - problem.prior.mean[indices]) / problem.prior.sigma[indices]) ** 2,
        "log_evidence": found.log_integral + problem.prior.log_normalisation[indices],
        "resolved": np.full(len(indices), found.resolved),
        "beyond": solutions_beyond(planes),
    }
