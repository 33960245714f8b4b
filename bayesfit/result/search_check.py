"""The check that every method makes of its search for minima."""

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
