"""The likelihood, split by dataset or by group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError, suggest
from bayesfit.model.likelihood.observation import Observation
from bayesfit.model.likelihood.whole import Likelihood

By = Literal["dataset", "group"]


@dataclass(frozen=True)
class Partition:
    """`owner` is each point's index among the `labels`. In this `likelihood`, no systematic links two parts."""

    labels: tuple[str, ...]
    owner: Array
    likelihood: Likelihood
    notes: tuple[str, ...]

    @classmethod
    def of(cls, observations: Sequence[Observation], whole: Likelihood, by: By) -> "Partition":
        if by not in ("dataset", "group"):
            raise InputError(f"cannot split by {by!r}. {suggest(by, ['dataset', 'group'])}")
        parts = [each.name if by == "dataset" else each.group or "ungrouped" for each in observations]
        place = {label: index for index, label in enumerate(dict.fromkeys(parts))}
        owner = np.repeat([place[label] for label in parts], [len(each.values) for each in observations]).astype(int)
        if not any(np.ptp(owner[points]) for points in whole.points):
            return cls(tuple(place), owner, whole, ())
        note = f"Systematics correlate the {by}s. Each row uses its own covariance, so they do not sum to the total."
        return cls(tuple(place), owner, Likelihood.of(observations, parts), (note,))

    @property
    def points(self) -> Array:
        return np.bincount(self.owner)

    @property
    def degrees_of_freedom(self) -> Array:
        return self._by_part(np.array([term.degrees_of_freedom for term in self.likelihood.terms]))

    def chi2(self, t: Array) -> Array:
        """From predictions: (n, points) -> (n, labels)."""
        return self._by_part(self.likelihood.term_chi2(t).T).T

    def sum(self, values: Array) -> Array:
        """Add up the first axis, from points to parts."""
        totals = np.zeros((len(self.labels), *values.shape[1:]))
        np.add.at(totals, self.owner, values)
        return totals

    def _by_part(self, of_terms: Array) -> Array:
        totals = np.zeros((len(self.labels), *of_terms.shape[1:]), dtype=of_terms.dtype)
        np.add.at(totals, [self.owner[points[0]] for points in self.likelihood.points], of_terms)
        return totals
