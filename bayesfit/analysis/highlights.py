"""Which coefficients and datasets deserve a look first."""

from collections.abc import Sequence

import numpy as np

from bayesfit.analysis.correlations import Correlations
from bayesfit.analysis.goodness import Chi2
from bayesfit.arrays import Array

_ALIKE = 0.7  # a coefficient this correlated with one already taken would only repeat it


def correlated_pairs(correlations: Correlations, names: Sequence[str]) -> list[str]:
    """Pairs of the names, one after another, from the most strongly correlated down."""
    places = [correlations.names.index(name) for name in names]
    strength = np.nan_to_num(np.abs(correlations.matrix[np.ix_(places, places)]))
    first, second = np.triu_indices(len(names), 1)
    taken: list[int] = []
    repeats = np.zeros(len(names), dtype=bool)
    for index in np.argsort(-strength[first, second], kind="stable"):
        pair = [first[index], second[index]]
        if not repeats[pair].any():
            taken += pair
            repeats |= (strength[pair] >= _ALIKE).any(axis=0)
    return [names[index] for index in taken]


def by_tension(chi2: Chi2) -> list[str]:
    """Parts of several points first, and among them those whose chi2 in the SM is furthest above expectation."""
    excess = (chi2.sm - chi2.points) / np.sqrt(2 * np.maximum(chi2.points, 1))
    return [chi2.labels[index] for index in np.lexsort([-excess, chi2.points <= 1])]


def main_shares(labels: list[str], shares: Array, least: float) -> tuple[list[str], Array]:
    """Merge the columns of `shares`, one for each label, that nowhere reach `least`."""
    minor = np.count_nonzero(np.abs(shares) >= least, axis=0) == 0
    if minor.sum() < 2:
        return labels, shares
    kept = [label for label, small in zip(labels, minor, strict=True) if not small]
    together = shares[:, minor].sum(axis=1)
    return [*kept, f"the other {minor.sum()} together"], np.column_stack([shares[:, ~minor], together])
