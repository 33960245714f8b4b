"""Two bases of an EFT give the same names to different coefficients, so tables in both cannot be joined by name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from bayesfit.errors import InputError
from bayesfit.model.dataset import Dataset
from bayesfit.model.parameters import Parameters
from bayesfit.model.smefit_basis import smefit_definitions

_BETWEEN = "; "
# Relative. Files round a mass differently, and running over 1% changes a coefficient by about 0.1% at most.
_SAME_SCALE = 0.01


def one_basis(names: Iterable[str]) -> str:
    """For `Dataset.basis`, from names such as "SMEFT Warsaw up". There may be one for each EFT.

    An EFT's name alone stands for a custom basis of it, which has its own names and so goes with any other.
    """
    by_eft: dict[str, str] = {}
    for name in sorted(set(names)):
        eft, _, basis = name.partition(" ")
        if by_eft.get(eft, eft) != eft:
            raise InputError(
                f"the bases {by_eft[eft]} and {name} are mixed, and the same name need not mean the same in both. "
                "Use predictions in one basis. If their difference does not matter here, say so with "
                f'`basis = "{by_eft[eft].partition(" ")[2]}"` for each dataset that is in {basis}.'
            )
        by_eft[eft] = name
    return _BETWEEN.join(by_eft.values())


def bases_of(datasets: Iterable[Dataset]) -> set[str]:
    return {name for dataset in datasets for name in dataset.basis.split(_BETWEEN) if name}


def efts_of(datasets: Iterable[Dataset]) -> set[str]:
    return {name.partition(" ")[0] for name in bases_of(datasets)}


def refuse_two_names(datasets: Sequence[Dataset], parameters: Parameters) -> None:
    """A coefficient must not miss a table that has its operator under the name of the other built-in basis."""
    in_warsaw = _holders([dataset for dataset in datasets if "SMEFT Warsaw" in dataset.basis])
    if not in_warsaw:
        return
    holders, (to_warsaw, from_warsaw) = _holders(datasets), smefit_definitions()
    twins = defaultdict(list)
    for name in sorted(holders.keys() & to_warsaw.keys()):
        twins[name] = [term for term in to_warsaw[name] if term in in_warsaw]
        for term in from_warsaw[name].keys() & in_warsaw.keys():
            twins[term].append(name)
    for name, others in twins.items():
        free = parameters.ancestors([name])
        if free and others and free.isdisjoint(parameters.ancestors(others)):
            raise InputError(
                f"{name} of dataset {holders[name]!r} also acts on dataset {holders[others[0]]!r}, which is in "
                f"another basis and has {others[0]} for it. Bases are not translated: use tables in one, `rename` "
                f"their operators, or give {others[0]} an expression of {name}."
            )


def _holders(datasets: Sequence[Dataset]) -> dict[str, str]:
    """For each operator, a dataset that has it."""
    return {name: d.name for d in datasets for name in d.provenance.operators or d.prediction.used}


def are_one_scale(scales: Sequence[float]) -> bool:
    return max(scales) <= (1 + _SAME_SCALE) * min(scales)


def with_stated_scales(table: Dataset, parameters: Parameters) -> Dataset:
    """With a record of the scales at which its files define each coefficient that can differ from zero."""
    if table.file_scales is None or not table.file_scales.any():
        return table
    row, i, j, _ = table.prediction.entries()
    row_scales = table.file_scales[row]
    stated = []
    for index, name in enumerate(table.prediction.names, 1):
        if name in parameters.coefficients and parameters.fixed.get(name) != 0:
            scales = np.unique(row_scales[(i == index) | (j == index)])
            stated += [(name, scale) for scale in scales.tolist() if scale]
    return replace(table, provenance=replace(table.provenance, scales=tuple(stated)))


def require_one_scale(datasets: Iterable[Dataset]) -> None:
    """Refuse a name that files define at two scales, or in two EFTs. A file that names no EFT may hold constants."""
    uses = defaultdict(list)
    for dataset in datasets:
        for name, scale in dataset.provenance.scales if dataset.basis else ():
            uses[name.removeprefix("Im_")].append((scale, dataset))
    for name, own in uses.items():
        own.sort(key=lambda use: use[0])
        (low, first), (high, last) = own[0], own[-1]
        for _, other in own:
            if efts_of([first]).isdisjoint(efts_of([other])):
                raise InputError(
                    f"{name} is a coefficient of {first.basis} in {first.name!r}, but of {other.basis} in "
                    f"{other.name!r}. Give one of them another name, with `rename`."
                )
        if not are_one_scale([low, high]):
            raise InputError(
                f"{name} is defined at {low:g} GeV in {first.name!r}, but at {high:g} GeV in {last.name!r}, and "
                "it differs between scales. In the SMEFT, add [model.running]. Or use predictions at one scale, or "
                "give the two different names, with `rename`."
            )
