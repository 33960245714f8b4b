"""What a method needs of a problem."""

from bayesfit.errors import InputError
from bayesfit.model.problem import Problem


def refuse_external(problem: Problem, reason: str) -> None:
    if names := ", ".join(term.name for term in problem.external):
        raise InputError(
            f"fit.method = {problem.settings.method!r} cannot honour the extra likelihood terms ({names}): {reason}. "
            "Use the nested or the individual method, or give the terms as data."
        )


def require_live_terms(problem: Problem) -> None:
    if names := ", ".join(term.name for term in problem.external if term.function is None):
        raise InputError(f"a result file cannot hold the extra likelihood terms ({names}). Fit the config instead.")
