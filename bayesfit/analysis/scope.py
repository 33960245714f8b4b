"""What an analysis can say of each kind of result, and what it leaves out."""

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.errors import InputError
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result

SEPARATE = {"individual": "one coefficient", "pairwise": "two coefficients"}


class NoMeaning(InputError):
    """The analysis has no meaning for this kind of result. The message says why."""


def require_joint(result: Result, what: str) -> None:
    if varied := SEPARATE.get(result.method):
        raise NoMeaning(
            f"{result.method} fits vary {varied} at a time, with the others at zero, so they have no {what}. "
            "Make a nested or a linear fit for that."
        )


def gaussian(result: Result) -> Arrays | None:
    """The `best_fit`, `sigma` and `covariance` of a linear or iterative fit, in the order of `result.names`.

    A coefficient with a part in a flat direction has an infinite sigma, and NaN for its covariances.
    """
    return result.group(result.method) if result.method in ("linear", "iterative") else None


def free_samples(result: Result) -> Array:
    if result.samples is None:
        raise NoMeaning(f"this {result.method} fit has no joint distribution, and so no samples.")
    return result.samples[:, : len(result.problem.free)]


def checked_level(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"the level is {level:g}, but must lie between 0 and 1, such as 0.95.")
    return level


def left_out(problem: Problem) -> tuple[str, ...]:
    """A sentence on the users' terms of chi2, for analyses that use the datasets alone."""
    names = ", ".join(term.name for term in problem.external)
    return (f"This leaves out the extra likelihood terms: {names}.",) if names else ()


def shifted_sm(problem: Problem) -> tuple[str, ...]:
    """A sentence if the origin of the fit is not the SM, because coefficients do not vanish there."""
    parameters = problem.parameters
    linear = [name for name in parameters.coefficients if name not in parameters.nonlinear]
    [values] = parameters.values(np.zeros((1, len(problem.free))), linear)
    kept = ", ".join(f"{n} = {v:g}" for n, v in zip(linear, values, strict=True) if v and np.isfinite(v))
    return (f"SM here means that the fitted coefficients are zero, with {kept}.",) if kept else ()
