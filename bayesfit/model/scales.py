"""Without running, a coefficient has one value, and so can be defined at only one scale."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from bayesfit.errors import InputError
from bayesfit.model.bases import efts_of
from bayesfit.model.data import Dataset
from bayesfit.model.parameters import Parameters

# Relative. Files round a mass differently, and running over 1% changes a coefficient by about 0.1% at most.
_SAME_SCALE = 0.01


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
