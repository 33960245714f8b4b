"""Run the method that a problem's settings name, and add what every result has."""

from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np

from bayesfit.config.methods import METHODS
from bayesfit.execution.executor import Executor
from bayesfit.methods.gaussian import nearly_flat_names
from bayesfit.methods.goodness import goodness_check
from bayesfit.methods.reaches import at_table_edges, negative_checks, undefined_checks
from bayesfit.model.problem import Problem
from bayesfit.result.best_point import best_point
from bayesfit.result.result import Result
from bayesfit.result.verdict import AT_CURVE_EDGE, NEARLY_FLAT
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
    verdict = result.verdict.with_checks(*undefined_checks(problem), *negative_checks(result))
    if problem.likelihood.degrees_of_freedom:
        verdict = verdict.with_checks(goodness_check(problem, best, result.distribution.joint))
    verdict = verdict.with_mark(AT_CURVE_EDGE, at_table_edges(result))
    if result.distribution.joint:
        verdict = verdict.with_mark(NEARLY_FLAT, nearly_flat_names(problem))
    versions = {"bayesfit": __version__} | {name: version(name) for name in _LIBRARIES}
    return replace(result, verdict=verdict, arrays=arrays, versions=versions)
