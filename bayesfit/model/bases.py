"""Two bases of an EFT give the same names to different coefficients, so tables in both cannot be joined by name."""

from collections.abc import Iterable

from bayesfit.errors import InputError
from bayesfit.model.data import Dataset

_BETWEEN = "; "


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
