"""The operators of WCxf's bases that have dimension 5. All others have dimension 6."""

import re
from collections.abc import Mapping, Sequence

from bayesfit.config.schema import Coefficient
from bayesfit.model.conventions import efts_of
from bayesfit.model.dataset import Dataset

_WEINBERG = re.compile(r"(Im_)?llphiphi_\d\d")
# In the bases JMS, flavio and formflavor. Other bases put a mass into the operator.
_WET_DIPOLE = re.compile(r"(Im_)?(([eud]|nu)gamma_\d\d|[ud]G_\d\d|Cgamma_[a-z]+|C[AG][LR]_[a-z]{2})")


def dimension_in(eft: str, name: str) -> int:
    """A name can be in two EFTs: `dG_23` has dimension 6 in the SMEFT, and 5 in the WET."""
    is_dipole = eft.startswith("WET") and _WET_DIPOLE.fullmatch(name)
    return 5 if is_dipole or _WEINBERG.fullmatch(name) else 6


def with_dimensions(coefficients: Mapping[str, Coefficient], datasets: Sequence[Dataset]) -> dict[str, Coefficient]:
    """With the dimension that the datasets' bases give a coefficient, unless it has its own."""
    names = [name for dataset in datasets for name in _of_dimension_5(dataset, coefficients)]
    return {**coefficients, **{name: coefficients[name].model_copy(update={"dimension": 5}) for name in names}}


def known_orders(table: Dataset, coefficients: Mapping[str, Coefficient]) -> dict[str, int]:
    """Their orders in 1 / Lambda. A dipole of the WET has order 2, as it comes from the SMEFT as v / Lambda^2."""
    return {name: 1 if _WEINBERG.fullmatch(name) else 2 for name in _of_dimension_5(table, coefficients)}


def _of_dimension_5(dataset: Dataset, coefficients: Mapping[str, Coefficient]) -> list[str]:
    """The coefficients that state no dimension, and have 5 in an EFT that the dataset names."""
    operators = dataset.provenance.operators or dataset.prediction.names
    unstated = [name for name in operators if name in coefficients and coefficients[name].dimension is None]
    return [name for eft in efts_of([dataset]) for name in unstated if dimension_in(eft, name) == 5]
