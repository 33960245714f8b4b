"""What to show when there is too much, and the user named nothing."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from bayesfit.analysis.scope import NoMeaning
from bayesfit.plots.fits import Fit, chosen, having
from bayesfit.result.verdict import SEVERAL_SOLUTIONS, UNCONSTRAINED

_ALIKE = 0.7  # a coefficient this correlated with one already shown would repeat its panels


def telling(fits: Sequence[Fit], count: int, only_free: bool = False) -> list[str]:
    """At most `count` coefficients: those with several solutions, then the most strongly correlated pairs."""
    names = [n for n in chosen(fits, None) if not only_free or any(n in fit.result.problem.free for fit in fits)]
    if len(names) <= count:
        return names
    ranked = [name for fit in fits for name in fit.result.verdict.marked(SEVERAL_SOLUTIONS)][: count // 3]
    with suppress(NoMeaning):
        found = having(fits, lambda fit: fit.correlations)
        fit = next((fit for fit in found if fit.result.method == "nested"), next(iter(found)))
        free = fit.result.problem.free
        strength = np.nan_to_num(np.abs(found[fit].matrix))
        pairs = np.transpose(np.triu_indices(len(free), 1))
        taken: list[int] = []
        for pair in pairs[np.argsort(-strength[*pairs.T], kind="stable")]:
            if strength[np.ix_(pair, taken)].max(initial=0) < _ALIKE:
                taken += pair.tolist()
        ranked += [free[index] for index in taken]

    def missing(name: str) -> int:
        return sum(name not in fit.result.names or UNCONSTRAINED in fit.marks(name) for fit in fits)

    best = sorted((name for name in dict.fromkeys(ranked + names) if name in names), key=missing)[:count]
    return [name for name in names if name in best]


def tense_datasets(fits: Sequence[Fit]) -> list[str]:
    """Datasets of several points first, and among them those whose chi2 in the SM is furthest above expectation."""
    chi2 = next(iter(having(fits, lambda fit: fit.chi2).values()))
    excess = (chi2.sm - chi2.points) / np.sqrt(2 * chi2.points)
    return [chi2.labels[index] for index in np.lexsort([-excess, chi2.points == 1])]
