"""Bayesian fits of effective-field-theory Wilson coefficients."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayesfit.errors import InputError
from bayesfit.version import __version__

if TYPE_CHECKING:
    from bayesfit.api.fitting import load, merge, run
    from bayesfit.api.posterior import Posterior
    from bayesfit.api.problem import Problem
    from bayesfit.api.runcards import import_runcard
    from bayesfit.api.study import study
    from bayesfit.studies.masses.scan import mass_scan

__all__ = [
    "InputError",
    "Posterior",
    "Problem",
    "__version__",
    "import_runcard",
    "load",
    "mass_scan",
    "merge",
    "run",
    "study",
]

# Imported on first use, so that `bayesfit --help` does not wait for NumPy.
_HOMES = dict.fromkeys(["load", "merge", "run"], "api.fitting") | {
    "Posterior": "api.posterior",
    "Problem": "api.problem",
    "import_runcard": "api.runcards",
    "mass_scan": "studies.masses.scan",
    "study": "api.study",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bayesfit' has no attribute {name!r}")
    return getattr(import_module(f"bayesfit.{_HOMES[name]}"), name)
