"""Each free coefficient's posterior and evidence with all others as in the SM."""

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.execution.executor import Executor, in_chunks
from bayesfit.methods.shared.separate_fits import separate_fits
from bayesfit.methods.shared.separate_result import described, integration_check, judged, separate_result
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result

_CHUNK = 64


def fit(problem: Problem, seed: int, executor: Executor) -> Result:
    """Z_i is the integral of prior(c_i) exp(-chi2 / 2) over c_i and any nuisance parameters."""
    problem.require_whole()
    members = np.arange(problem.coefficient_count)[:, None]

    def fit_lines(chunk: Array) -> Arrays:
        fits = separate_fits(problem, members[chunk], seed)
        log_evidence, error = fits.log_evidences
        return judged(fits) | described(fits) | {"log_evidence": log_evidence, "log_evidence_error": error}

    own = in_chunks(executor, "individual fits", fit_lines, len(members), 1 if problem.parameters.nuisances else _CHUNK)
    check = integration_check(
        problem, members, own.pop("doubts"), "every posterior is integrated over its whole prior."
    )
    return separate_result(problem, seed, own, own.pop("marks"), check)
