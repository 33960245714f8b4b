"""Errors that a term cannot hold become nuisance parameters: unit Gaussians that shift the predictions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.errors import located
from bayesfit.model.likelihood.kinds import kind
from bayesfit.model.likelihood.observation import Observation
from bayesfit.model.likelihood.uncertainty import Uncertainty, covariance_of

Observed = TypeVar("Observed", bound=Observation)


def split_nuisances(observations: Sequence[Observed]) -> tuple[list[Observed], list[Arrays]]:
    """Each observation with the errors that stay with it, and its shift for each nuisance parameter.

    A shared systematic that is a nuisance parameter of one observation is the same parameter in all the others.
    """
    takers = {each.name for each in observations if kind(each.likelihood).errors_are_nuisances}
    if not takers:
        return list(observations), [{} for _ in observations]
    shared = {part.name for each in observations if each.name in takers for part in _moving(each) if part.shared}
    remaining, shifts = [], []
    for each in observations:
        common = [part for part in _moving(each) if part.shared and part.name in shared]
        shifts.append({f"nuisance:{part.name}": part.sources()[0] for part in common})
        if each.name in takers:
            with located(f"dataset {each.name!r}"):
                shifts[-1] |= _own_shifts(each, [part for part in _moving(each) if not part.shared])
        stays = () if each.name in takers else tuple(part for part in each.uncertainties if part not in common)
        remaining.append(replace(each, uncertainties=stays))
    return remaining, shifts


def _moving(observation: Observation) -> list[Uncertainty]:
    return [part for part in observation.uncertainties if part.origin != "statistical" and part.variances.any()]


def _own_shifts(observation: Observation, parts: list[Uncertainty]) -> Arrays:
    """Each point needs only one independent error, and all points no more correlated ones than their number."""
    size = len(observation.values)
    independent = [part for part in parts if _is_independent(part)]
    correlated = [part for part in parts if part not in independent]
    if independent:
        sigmas = np.sqrt(sum(part.variances for part in independent))
        independent = [
            Uncertainty(independent[0].name if len(independent) == 1 else "independent", "systematic", sigmas)
        ]
    if sum(len(part.sources()) for part in correlated) > size:
        correlated = [Uncertainty("correlated", "systematic", matrix=covariance_of(correlated, size))]
    sources: dict[str, list[Array]] = defaultdict(list)
    for part in (*independent, *correlated):
        sources[f"nuisance:{observation.name}:{part.name}"] += [row for row in part.sources() if row.any()]
    return {
        name if len(rows) == 1 else f"{name}:{index}": row
        for name, rows in sources.items()
        for index, row in enumerate(rows)
    }


def _is_independent(part: Uncertainty) -> bool:
    if part.matrix is None:
        return part.sigmas is not None
    return len(part.matrix.nonzero()[0]) == np.count_nonzero(part.variances) and min(part.variances) >= 0
