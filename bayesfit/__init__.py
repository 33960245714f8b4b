"""Bayesian fits of effective-field-theory Wilson coefficients."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayesfit.errors import InputError
from bayesfit.version import __version__

if TYPE_CHECKING:
    from bayesfit.api import load, merge, run
    from bayesfit.model.problem import Problem
    from bayesfit.posterior import Posterior

__all__ = ["InputError", "Posterior", "Problem", "__version__", "load", "merge", "run"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `bayesfit --help` does not wait for NumPy.
    if name in __all__:
        return getattr(import_module("bayesfit.api"), name)
    raise AttributeError(f"module 'bayesfit' has no attribute {name!r}")
