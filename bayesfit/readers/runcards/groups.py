"""The groups of datasets and coefficients, from the database's summary, a runcard or a SMEFiT report card."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bayesfit.config.fields import listed
from bayesfit.errors import InputError, located
from bayesfit.files import Files
from bayesfit.readers.runcards.card import Card


@dataclass(frozen=True)
class Groups:
    """Each name with its group."""

    datasets: dict[str, str] = field(default_factory=dict)
    coefficients: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_report(cls, path: Path) -> "Groups":
        content = Files().yaml(path)
        with located(path):
            if not (content.get("data_info") or content.get("coeff_info")):
                raise InputError("has neither data_info nor coeff_info. Give a SMEFiT report card.")
            return cls(_members(content, "data_info"), _members(content, "coeff_info"))

    def completed(self, card: Card, in_database: dict[str, str]) -> "Groups":
        """A dataset that has no group here takes the card's, or else the database's."""
        in_card = {dataset.name: dataset.group for dataset in card.datasets}
        in_card |= {name: term.group for name, term in (card.external_chi2 or {}).items()}
        datasets = in_database | {name: group for name, group in in_card.items() if group} | self.datasets
        return Groups(datasets, self.coefficients)


def database_groups(database: Path) -> dict[str, str]:
    path = database / "data_summary.yaml"
    summary = Files().yaml(path) if path.is_file() else {}
    datasets = {}
    for group, members in summary.items():
        for member in listed(members):
            if isinstance(member, dict) and "name" in member:
                datasets[member["name"]] = str(group)
    return datasets


def _members(content: dict[str, Any], key: str) -> dict[str, str]:
    """A member is written as its name, and then a link or a label. One in several groups is in the first."""
    groups = content.get(key) or {}
    if not isinstance(groups, dict):
        raise InputError(f"{key} should have a list under each group's name.")
    found: dict[str, str] = {}
    for group, members in groups.items():
        for member in listed(members or []):
            name = member[0] if isinstance(member, list) and member else member
            if not isinstance(name, str):
                raise InputError(f"{key}.{group} has {member!r}. Write each member as [name, text].")
            found.setdefault(name, str(group))
    return found
