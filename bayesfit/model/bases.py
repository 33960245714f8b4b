"""Two bases of an EFT give the same names to different coefficients, so tables in both cannot be joined by name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from bayesfit.errors import InputError
from bayesfit.model.data import Dataset
from bayesfit.model.parameters import Parameters
from bayesfit.model.smefit_basis import smefit_definitions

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
