"""Bayesian fits of effective-field-theory Wilson coefficients."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayesfit.errors import InputError
from bayesfit.version import __version__

if TYPE_CHECKING:
    from bayesfit.api import load, merge, run
    from bayesfit.posterior import Posterior
    from bayesfit.problem import Problem
    from bayesfit.runcard.importing import import_runcard
    from bayesfit.studies.mass_scan import mass_scan
    from bayesfit.studying import study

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
_HOMES = dict.fromkeys(["load", "merge", "run"], "api") | {
    "Posterior": "posterior",
    "Problem": "problem",
    "import_runcard": "runcard.importing",
    "mass_scan": "studies.mass_scan",
    "study": "studying",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bayesfit' has no attribute {name!r}")
    return getattr(import_module(f"bayesfit.{_HOMES[name]}"), name)
