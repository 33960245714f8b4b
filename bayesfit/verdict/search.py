"""The check that every method makes of its search for minima."""

import numpy as np

from bayesfit.inference.minimise.beyond import rivals_beyond
from bayesfit.inference.minimise.solutions import Solutions
from bayesfit.model.problem import Problem
from bayesfit.result.verdict import Check


def search_check(complete: bool, starts: int, minima: int) -> Check:
    found = f"{starts:,} starts found {minima:,} {'minimum' if minima == 1 else 'minima'}"
    if complete:
        return Check("solutions", True, f"{found}, and the later half no new solution that matters.")
    return Check(
        "solutions",
        False,
        f"{found}, and the search stopped before it had run out of new solutions. "
        "Raise fit.starts, or narrow the priors to the solutions that you mean.",
    )


def solutions_check(solutions: Solutions) -> Check:
    return search_check(solutions.complete, solutions.starts, len(solutions.found))


def beyond_limits(problem: Problem, solutions: Solutions) -> list[str]:
    """The free parameters whose limits shut out a competing solution."""
    return np.compress(rivals_beyond(problem, solutions), problem.free).tolist()
