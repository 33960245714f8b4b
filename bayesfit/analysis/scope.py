"""What an analysis can say of each kind of result, and what it leaves out."""

from bayesfit.errors import InputError, NoMeaning
from bayesfit.model.problem import Problem

__all__ = ["NoMeaning", "checked_level", "left_out"]


def checked_level(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"the level is {level:g}, but must lie between 0 and 1, such as 0.95.")
    return level


def left_out(problem: Problem) -> tuple[str, ...]:
    """A sentence on the users' terms of chi2, for analyses that use the datasets alone."""
    names = ", ".join(term.name for term in problem.python_terms)
    return (f"This leaves out the extra likelihood terms: {names}.",) if names else ()
