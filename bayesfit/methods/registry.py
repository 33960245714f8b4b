"""Run the method that a problem's settings name."""

from importlib import import_module
from importlib.metadata import version
from typing import Any

from bayesfit.config.methods import METHODS
from bayesfit.execution.executor import Executor
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result
from bayesfit.version import __version__

_LIBRARIES = ("numpy", "scipy", "numba", "ultranest", "h5py")


def fit(problem: Problem, seed: int, executor: Executor, **options: Any) -> Result:
    module = import_module(METHODS[problem.settings.method].module)
    return finished(module.fit(problem, seed, executor, **options))


def finished(result: Result) -> Result:
    """Add what every result records."""
    result.versions = {"bayesfit": __version__} | {name: version(name) for name in _LIBRARIES}
    if result.samples is not None and any(term.function for term in result.problem.external):
        result.arrays["external_chi2"] = result.problem.external_chi2(result.samples[:, : len(result.problem.free)])
    return result
