"""The nested fit: independent runs, with the prior normalised over what its inequalities allow."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bayesfit.execution.executor import Executor
from bayesfit.methods.shared.allowed_region import AllowedRegion
from bayesfit.methods.shared.independent_runs import make_runs
from bayesfit.methods.shared.merging import merge_runs
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result
from bayesfit.result.verdict import Check


def fit(problem: Problem, seed: int, executor: Executor, only: Iterable[int] | None = None) -> Result:
    """Make all the runs, or `only` those with these indices, and merge them."""
    log_share, runs = AllowedRegion.of(problem.parameters).log_share, make_runs(problem, seed, executor, only)
    for run in runs:  # their prior fills the whole box
        run |= {key: run[key] - log_share for key in ("log_likelihood", "log_likelihood_birth")}
        run["bridge"] = run["bridge"] - [log_share, 0]
    return with_allowed_share(merge_runs(problem, runs))


def with_allowed_share(result: Result) -> Result:
    """With the error that the inequalities' share of the priors adds to ln Z, and the check of that share."""
    if not result.problem.inequalities:
        return result
    assert result.log_evidence_error is not None
    region = AllowedRegion.of(result.problem.parameters)
    finding = (
        f"the inequalities allow {np.exp(region.log_share):.3g} of the priors, which is known to {region.error:.1%}"
    )
    verdict = result.verdict.with_checks(Check.of("inequalities", not region.doubt, finding, region.doubt))
    return replace(result, verdict=verdict, log_evidence_error=float(np.hypot(result.log_evidence_error, region.error)))
