"""Errors that a term cannot hold become nuisance parameters: unit Gaussians that shift the predictions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from bayesfit.arrays import Arrays
from bayesfit.errors import located
from bayesfit.likelihood.kinds import kind
from bayesfit.likelihood.observation import Observation
from bayesfit.likelihood.uncertainty import Uncertainty, covariance_of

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
    size = len(observation.values)
    sources = [(part.name, row) for part in parts for row in part.sources() if row.any()]
    if len(sources) > size:  # as many parameters as there are points can do the same
        whole = Uncertainty("errors", "systematic", matrix=covariance_of(parts, size))
        sources = [(whole.name, row) for row in whole.sources()]
    names = [name for name, _ in sources]
    shifts = {}
    for index, (name, row) in enumerate(sources):
        label = name if names.count(name) == 1 else f"{name}:{names[:index].count(name)}"
        shifts[f"nuisance:{observation.name}:{label}"] = row
    return shifts
