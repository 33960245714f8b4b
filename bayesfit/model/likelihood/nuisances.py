"""Errors that a term cannot hold become nuisance parameters: unit Gaussians that shift the predictions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from bayesfit.errors import located
from bayesfit.model.likelihood.observation import Observation
from bayesfit.model.likelihood.term import kind
from bayesfit.model.likelihood.uncertainty import Uncertainty, covariance_of

Observed = TypeVar("Observed", bound=Observation)


class Shifts(NamedTuple):
    """How far one sigma of each of these nuisance parameters moves each point: `table` is (names, points)."""

    names: tuple[str, ...]
    table: sparse.csr_array

    @classmethod
    def side_by_side(cls, parts: Sequence["Shifts"]) -> "Shifts":
        """For the points of all the parts, end to end. A name is one parameter in all of them."""
        place = {name: index for index, name in enumerate(dict.fromkeys(n for part in parts for n in part.names))}
        entries, start = [np.zeros((3, 0))], 0
        for names, table in parts:
            if names:
                own = table.tocoo()
                entries.append(
                    np.array([np.array([place[name] for name in names])[own.row], start + own.col, own.data])
                )
            start += table.shape[1]
        rows, points, values = np.hstack(entries)
        return cls(
            tuple(place), sparse.csr_array((values, (rows.astype(int), points.astype(int))), (len(place), start))
        )


def split_nuisances(observations: Sequence[Observed]) -> tuple[list[Observed], Shifts]:
    """Each observation with the errors that stay with it, and the shifts of all their points.

    A shared systematic that is a nuisance parameter of one observation is the same parameter in all the others.
    """
    takers = {each.name for each in observations if kind(each.likelihood).errors_are_nuisances}
    if not takers:
        return list(observations), Shifts((), sparse.csr_array((0, sum(len(each.values) for each in observations))))
    shared = {part.name for each in observations if each.name in takers for part in _moving(each) if part.shared}
    remaining, shifts = [], []
    for each in observations:
        common = [part for part in _moving(each) if part.shared and part.name in shared]
        sources = {f"nuisance:{part.name}": [sparse.csr_array(part.sources())] for part in common}
        if each.name in takers:
            with located(f"dataset {each.name!r}"):
                sources |= _own_sources(each, [part for part in _moving(each) if not part.shared])
        shifts.append(_numbered(sources, len(each.values)))
        stays = () if each.name in takers else tuple(part for part in each.uncertainties if part not in common)
        remaining.append(replace(each, uncertainties=stays))
    return remaining, Shifts.side_by_side(shifts)


def _moving(observation: Observation) -> list[Uncertainty]:
    return [part for part in observation.uncertainties if part.origin != "statistical" and part.variances.any()]


def _own_sources(observation: Observation, parts: list[Uncertainty]) -> dict[str, list[sparse.csr_array]]:
    """Each point needs only one independent error, and all points no more correlated ones than their number."""
    size, prefix = len(observation.values), f"nuisance:{observation.name}"
    independent = [part for part in parts if _is_independent(part)]
    correlated = [part for part in parts if part not in independent]
    sources = defaultdict(list)
    if independent:
        sigmas = np.sqrt(sum(part.variances for part in independent))
        name = independent[0].name if len(independent) == 1 else "independent"
        sources[f"{prefix}:{name}"].append(sparse.diags_array(sigmas, format="csr")[np.flatnonzero(sigmas)])
    if sum(len(part.sources()) for part in correlated) > size:
        correlated = [Uncertainty("correlated", "systematic", matrix=covariance_of(correlated, size))]
    for part in correlated:
        rows = part.sources()
        sources[f"{prefix}:{part.name}"].append(sparse.csr_array(rows[rows.any(axis=1)]))
    return sources


def _numbered(sources: dict[str, list[sparse.csr_array]], size: int) -> Shifts:
    """The rows of an error that has several are told apart by their numbers."""
    names, tables = [], [sparse.csr_array((0, size))]
    for name, own in sources.items():
        count = sum(table.shape[0] for table in own)
        names += [name] if count == 1 else [f"{name}:{index}" for index in range(count)]
        tables += own
    return Shifts(tuple(names), sparse.vstack(tables, format="csr"))


def _is_independent(part: Uncertainty) -> bool:
    if part.matrix is None:
        return part.sigmas is not None
    return len(part.matrix.nonzero()[0]) == np.count_nonzero(part.variances) and min(part.variances) >= 0
