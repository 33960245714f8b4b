"""Goes once the iterative fit uses the search."""

from typing import Any

from bayesfit.numerics.search import find_solutions, unlimited  # noqa: F401
from bayesfit.numerics.starts import scattered  # noqa: F401


def distinct_minima(problem: Any, starts: Any, rng: Any, limits: Any = None) -> Any:
    return find_solutions(problem, rng, starts, limits).lowest_first
