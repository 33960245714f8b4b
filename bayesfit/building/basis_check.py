"""Refuse tables that are not in the fit's basis. Their operators would be taken as zero, and bound nothing."""

from collections.abc import Sequence

from bayesfit.basis.definitions import Basis
from bayesfit.basis.running.equations import warsaw_names
from bayesfit.config.schema import Config
from bayesfit.errors import InputError, located
from bayesfit.model.conventions import bases_of, efts_of, one_basis, refuse_two_names
from bayesfit.model.dataset import Dataset
from bayesfit.model.parameters import Parameters
from bayesfit.model.smefit_basis import smefit_definitions


def require_one_basis(
    tables: Sequence[Dataset], earlier: Sequence[Dataset], config: Config, parameters: Parameters, basis: Basis | None
) -> None:
    """The `tables` are in operators, renamed and rotated. The `earlier` datasets are those of finished fits."""
    named = bases_of([*tables, *earlier])
    if basis is None:
        one_basis(named)
        refuse_two_names([*tables, *earlier], parameters)
        return
    operators = {name for table in tables for name in table.prediction.used}
    if any(basis.is_as_in_warsaw(name) for name in operators):
        named.add("SMEFT Warsaw")
    one_basis(named)
    for table in tables:
        with located(f"dataset {table.name!r}"):
            _require_smeft(table)
            _require_running_basis(table, config, parameters, basis)
    for dataset in earlier:
        reached = dataset.provenance.operators
        if dataset.provenance.start and reached is not None and not basis.to_warsaw.keys() <= set(reached):
            raise InputError(f"dataset {dataset.name!r} was run in another basis than this fit's. Give both the same.")


def _require_smeft(table: Dataset) -> None:
    if other := min(efts_of([table]) - {"SMEFT"}, default=None):
        raise InputError(
            f"it is in the {other}, and the running is in the SMEFT, with no matching. "
            "Remove the dataset, or [model.running]."
        )


def _require_running_basis(table: Dataset, config: Config, parameters: Parameters, basis: Basis) -> None:
    """A table may have some operators beyond the basis, such as those of dimension 8, but must not be in another."""
    assert config.model.running
    choice, used = config.model.running.outside_basis, table.prediction.used
    outside = [name for name in used if name not in basis.from_warsaw]
    if not outside or (choice == "drop" and len(outside) < len(used)):
        return
    # The config may say what becomes of an operator: it is zero, or it enters as it is.
    unrun = set(parameters.coefficients) if choice == "unrun" else parameters.of_nuisances_alone
    lost = [name for name in outside if name not in unrun and parameters.fixed.get(name) != 0]
    warsaw = set(warsaw_names())
    unlisted = [name for name in lost if name not in parameters.coefficients]
    foreign = [name for name in lost if name in smefit_definitions()[1] or name in warsaw]
    if len(unlisted) == len(used) or _is_translated(table, config):
        foreign = foreign or unlisted
    if not foreign:
        return
    shown = ", ".join(foreign[:5]) + (" and others" if len(foreign) > 5 else "")
    remedy = "list it under [coefficients] as { value = 0.0 }"
    if len(outside) < len(used):
        remedy += ', or set model.running.outside_basis = "drop"'
    raise InputError(
        f"it is in another basis than the running's, {config.model.running.basis}, which does not define {shown}. "
        "Bases are not translated: set model.running.basis to the table's, or `rename` its operators. "
        f"If one is meant to be zero at every scale, {remedy}."
    )


def _is_translated(table: Dataset, config: Config) -> bool:
    """Whether its file is known to be in a basis other than Warsaw's own, or the config renames its operators."""
    renamed = any(entry.rename for entry in config.data.datasets if entry.name == table.name)
    return renamed or any(" Warsaw" not in name for name in bases_of([table]))
