"""An earlier fit's likelihood, as datasets of a new one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from bayesfit.config.data import DatasetEntry
from bayesfit.config.schema import Coefficient
from bayesfit.errors import InputError, located
from bayesfit.files import Files
from bayesfit.model.dataset import Dataset
from bayesfit.model.joining import merged_coefficients
from bayesfit.model.parameters import Parameters
from bayesfit.result.hdf5 import read_result


@dataclass(frozen=True)
class Earlier:
    """One dataset of the result that an `entry` names, in the variables of that fit's `parameters`."""

    entry: DatasetEntry
    dataset: Dataset
    parameters: Parameters

    @property
    def name(self) -> str:
        return self.dataset.name

    @property
    def group(self) -> str:
        return self.dataset.group

    def matches(self, pattern: str) -> bool:
        return self.dataset.matches(pattern) or self.entry.matches(pattern)


def read_earlier(entry: DatasetEntry, files: Files) -> list[Earlier]:
    assert entry.result is not None
    with located(f"dataset {entry.name!r}"):
        if keys := sorted(entry.model_fields_set - {"name", "result", "group"}):
            raise InputError(f"a result is used as it was fitted, so `{keys[0]}` has no meaning for it. Remove it.")
        result = read_result(entry.result)
        result.distribution.require_own_problem("likelihood to reuse")
        problem = result.problem
        if problem.python_terms:
            raise InputError(
                f"{entry.result} could not hold the Python term {problem.python_terms[0].name!r}, and so lacks a "
                "part of its likelihood. Extend that fit's config instead."
            )
    files.digest(entry.result)
    parameters = problem.parameters.with_errors(())
    return [Earlier(entry, replace(each, group=entry.group or each.group), parameters) for each in problem.datasets]


def nuisances_of(earlier: Sequence[Earlier], defined: Collection[str]) -> dict[str, Coefficient]:
    """Those that the earlier fits declared, and that are not `defined` anew. Left out, they would be frozen at zero."""
    found: dict[str, Coefficient] = {}
    for each in earlier:
        used = each.parameters.ancestors(each.dataset.prediction.used)
        names = [name for name in each.parameters.declared if name in used and name not in defined]
        found = merged_coefficients(found, {name: each.parameters.given[name] for name in names})
    return found
