"""Which coefficients and datasets to show, where there are too many and the user named none."""

from collections.abc import Sequence
from contextlib import suppress

from bayesfit.analysis.highlights import by_tension, correlated_pairs
from bayesfit.errors import NoMeaning
from bayesfit.plots.fits import DrawnFit, having
from bayesfit.result.verdict import SEVERAL_SOLUTIONS
from bayesfit.tables.cells import Name
from bayesfit.tables.names import Names, chosen

_MANY = 64


def shown_names(fits: Sequence[DrawnFit], names: Names) -> list[Name]:
    """By default all. But a long list, as of a flavour symmetry's copies, loses the linear combinations of the rest."""
    found = chosen((fit.result for fit in fits), names)
    if names or len(found) <= _MANY:
        return found
    every = [fit.result.problem.parameters for fit in fits]
    kept = {name for own in every for name in (*own.free, *own.nonlinear)}
    return [name for name in found if name.text in kept]


def telling(fits: Sequence[DrawnFit], count: int, only_free: bool = False) -> list[str]:
    """At most `count` coefficients: those with several solutions, then the most strongly correlated pairs."""
    names = [name.text for name in shown_names(fits, None)]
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


def tense_datasets(fits: Sequence[DrawnFit]) -> list[str]:
    """Those of the first fit with tables, with the furthest from the SM first."""
    return by_tension(next(iter(having(fits, lambda fit: fit.chi2).values())))
