"""Run the method that a problem's settings name, and add what every result has."""

from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.config.methods import METHODS
from bayesfit.execution.executor import Executor
from bayesfit.methods.best_point import best_point
from bayesfit.methods.shared.gaussian_result import nearly_flat_names
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result
from bayesfit.result.verdict import CUT_BY_PRIOR, NEARLY_FLAT, Verdict
from bayesfit.verdict.goodness import goodness_check
from bayesfit.verdict.negative_directions import driven_to_limits, negative_checks
from bayesfit.verdict.validity import Validity, undefined_checks, validity_checks
from bayesfit.verdict.wall_marks import POINTS, posterior_marks
from bayesfit.version import __version__

_LIBRARIES = ("numpy", "scipy", "numba", "ultranest", "h5py")


def fit(problem: Problem, seed: int, executor: Executor, **options: Any) -> Result:
    module = import_module(METHODS[problem.settings.method].module)
    return finished(module.fit(problem, seed, executor, **options))


def finished(result: Result) -> Result:
    """With the best fit, the checks that do not depend on the method, and the libraries' versions."""
    problem, best = result.problem, best_point(result)
    arrays = dict(result.arrays)
    if problem.stored_part is problem:  # merged files have lost their Python terms
        arrays[f"{result.method}/best_point"] = best
        if problem.python_terms:
            arrays[f"{result.method}/best_chi2"] = np.array(problem.chi2(best)[0])
        if problem.python_terms and result.samples is not None:
            arrays["external_chi2"] = problem.objective.python_chi2(result.distribution.points)
    verdict = _judged_jointly(result, best) if result.distribution.joint else result.verdict
    verdict = verdict.with_checks(*undefined_checks(problem))
    if problem.likelihood.degrees_of_freedom:
        verdict = verdict.with_checks(goodness_check(problem, best, result.distribution.joint))
    versions = {"bayesfit": __version__} | {name: version(name) for name in _LIBRARIES}
    return replace(result, verdict=verdict, arrays=arrays, versions=versions)


def _judged_jointly(result: Result, best: Array) -> Verdict:
    """Separate fits and mass scans have many sets of points, and judge those themselves."""
    problem, verdict = result.problem, result.verdict
    points = best[None] if result.samples is None else result.distribution.points[:POINTS]
    everything, cut = np.ones(len(problem.free), dtype=bool), np.isin(problem.free, verdict.marked(CUT_BY_PRIOR))
    verdict = verdict.with_checks(
        *negative_checks(problem, driven_to_limits(problem, everything, points, cut)),
        *validity_checks(problem, [Validity.of_posterior(problem, points)], "the posterior"),
    )
    verdict = verdict.with_marks(posterior_marks(problem, points, result.distribution.names))
    return verdict.with_mark(NEARLY_FLAT, nearly_flat_names(problem))
