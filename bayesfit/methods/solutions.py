"""What a search for minima adds to a verdict."""

import numpy as np

from bayesfit.model.problem import Problem
from bayesfit.numerics.beyond import rivals_beyond
from bayesfit.numerics.solutions import Solutions
from bayesfit.result.search_check import search_check
from bayesfit.result.verdict import Check


def solutions_check(solutions: Solutions) -> Check:
    return search_check(solutions.complete, solutions.starts, len(solutions.found))


def beyond_limits(problem: Problem, solutions: Solutions) -> list[str]:
    """The free parameters whose limits shut out a competing solution."""
    return np.compress(rivals_beyond(problem, solutions), problem.free).tolist()
