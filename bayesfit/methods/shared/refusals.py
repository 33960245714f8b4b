"""What a method needs of a problem."""

from bayesfit.errors import InputError
from bayesfit.model.problem import Problem


def refuse_python_terms(problem: Problem, reason: str) -> None:
    if problem.python_terms:
        names = ", ".join(term.name for term in problem.python_terms)
        raise InputError(
            f"fit.method = {problem.settings.method!r} cannot honour the extra likelihood terms ({names}): {reason}. "
            "Use the nested or the individual method, or give the terms as data."
        )
