"""What an analysis can say of each kind of result, and what it leaves out."""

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
