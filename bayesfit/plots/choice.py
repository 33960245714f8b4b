"""What to show when there is too much, and the user named nothing."""

from collections.abc import Sequence
from contextlib import suppress

from bayesfit.analysis.highlights import by_tension, correlated_pairs
from bayesfit.errors import NoMeaning
from bayesfit.plots.fits import Fit, chosen, having
from bayesfit.result.verdict import SEVERAL_SOLUTIONS


def telling(fits: Sequence[Fit], count: int, only_free: bool = False) -> list[str]:
    """At most `count` coefficients: those with several solutions, then the most strongly correlated pairs."""
    names = [name.text for name in chosen(fits, None)]
    if only_free:
        names = [name for name in names if any(name in fit.result.problem.free for fit in fits)]
    if len(names) <= count:
        return names
    several = [name for fit in fits for name in fit.result.verdict.marked(SEVERAL_SOLUTIONS)]
    ranked = several[: count // 2 if only_free else count // 3]  # profiles have no use for pairs
    with suppress(NoMeaning):
        found = having(fits, lambda fit: fit.correlations)
        fit = next((fit for fit in found if fit.result.kind.has_runs), next(iter(found)))
        ranked += correlated_pairs(found[fit], [name for name in names if name in fit.result.problem.free])

    def missing(name: str) -> int:
        return sum(not fit.bound(name).intervals for fit in fits)

    best = sorted((name for name in dict.fromkeys(ranked + names) if name in names), key=missing)[:count]
    return [name for name in names if name in best]


def tense_datasets(fits: Sequence[Fit]) -> list[str]:
    """Those of the first fit with tables, with the furthest from the SM first."""
    return by_tension(next(iter(having(fits, lambda fit: fit.chi2).values())))
