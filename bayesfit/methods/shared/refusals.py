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


def require_live_terms(problem: Problem) -> None:
    lost = [term.name for term in problem.python_terms if term.function is None]
    if lost:
        raise InputError(
            f"a result file cannot hold the extra likelihood terms ({', '.join(lost)}). Fit the config instead."
        )
