"""A study's summary.csv, read back, and the axes along which its fits differ."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bayesfit.analysis.quoted import Quoted
from bayesfit.config.methods import METHODS
from bayesfit.errors import InputError, suggest
from bayesfit.studies.summary_file import SUMMARY, read_rows


class HasFolder(Protocol):
    folder: Path


Studied = str | Path | HasFolder  # a study's folder, or what `bayesfit.study` returned


@dataclass(eq=False)
class Member:
    """One fit. `options` has its choice on each axis. Fits of one `family` differ in their options alone."""

    name: str
    method: str
    trusted: bool
    caveats: str
    options: dict[str, str]
    family: str = ""
    bounds: dict[str, Quoted] = field(default_factory=dict)

    @property
    def is_mass_scan(self) -> bool:
        return self.method not in METHODS


def read_summary(study: Studied) -> list[Member]:
    path = (Path(study) if isinstance(study, str | Path) else study.folder) / SUMMARY
    if not path.is_file():
        raise InputError(f"there is no {path}. Give the folder of a finished `bayesfit study`.")
    members: dict[str, Member] = {}
    for row, bound in read_rows(path):
        if row["fit"] not in members:
            members[row["fit"]] = _member(row)
        members[row["fit"]].bounds[row["name"]] = bound
    if not members:
        raise InputError(f"{path} lists no finished fit.")
    _name_the_axes([member for member in members.values() if not member.options])
    return list(members.values())


def words(name: str) -> list[str]:
    return re.split(r"[_-]", name)


def axes_of(members: Iterable[Member]) -> dict[str, list[str]]:
    """The axes on which these fits differ, each with its options. Those from names are sorted, with numbers by size."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for member in members:
        for axis, option in member.options.items():
            found[axis][option] = None
    axes = {axis: list(options) for axis, options in found.items() if len(options) > 1}
    return {axis: sorted(own, key=natural) if axis.startswith("word ") else own for axis, own in axes.items()}


def natural(text: str) -> list[tuple[float, str]]:
    """A key by which Mod_2 sorts before Mod_10."""
    return [(float(number or "inf"), rest) for number, rest in re.findall(r"(\d+(?:\.\d+)?)|(\D+)", text)]


def selected(members: Sequence[Member], where: Sequence[str]) -> list[Member]:
    """The fits that have these options, or these words in their names. Of two on one axis, either will do."""
    wanted: dict[str, set[str]] = defaultdict(set)
    for option in [where] if isinstance(where, str) else where:
        owners = [axis for member in members for axis, own in member.options.items() if own == option]
        if not owners and not any(option in words(member.name) for member in members):
            known = dict.fromkeys(word for member in members for word in _tags(member))
            raise InputError(f"no fit has the option {option!r}. {suggest(option, known)}")
        wanted[owners[0] if owners else option].add(option)
    found = [member for member in members if all(own & _tags(member) for own in wanted.values())]
    if not found:
        raise InputError(f"no fit has all of {', '.join(where)}.")
    return found


def axis_named(members: Sequence[Member], name: str) -> str:
    """An axis is known by its name, or by any of its options."""
    axes = axes_of(members)
    found = [name] if name in axes else [axis for axis, options in axes.items() if name in options]
    if not found:
        listed = "; ".join(f"{axis} ({', '.join(options[:6])})" for axis, options in axes.items())
        raise InputError(f"these fits do not differ in {name!r}. Their axes are: {listed or 'none'}.")
    return found[0]


def _tags(member: Member) -> set[str]:
    return {*member.options.values(), *words(member.name)}


def _member(row: dict[str, str]) -> Member:
    options = {key.removeprefix("vary."): own for key, own in row.items() if key and key.startswith("vary.") and own}
    stem = row["fit"].removesuffix("-".join(options.values())).rstrip("-")
    if options and stem and stem != row["fit"]:
        options = {"config": stem} | options
    return Member(
        row["fit"], row["method"], row["trusted"] == "True", row.get("caveats", ""), options, " ".join(options)
    )


def _name_the_axes(members: list[Member]) -> None:
    """Fits whose names differ in one word are of one family, and each word in which a family differs is an axis."""
    if not members:
        return
    first: dict[tuple, int] = {}
    edges = []
    for index, member in enumerate(members):
        own = words(member.name)
        for place in range(len(own)):
            key = member.is_mass_scan, tuple(own[:place]), tuple(own[place + 1 :])
            edges.append((index, first.setdefault(key, index)))
    count, labels = connected_components(sparse.coo_array((np.ones(len(edges)), np.transpose(edges))), directed=False)
    for label in range(count):
        family = [members[index] for index in np.flatnonzero(labels == label)]
        columns = list(zip(*(words(member.name) for member in family), strict=True))
        varied = [place for place, column in enumerate(columns) if len(set(column)) > 1]
        pattern = "_".join("*" if place in varied else column[0] for place, column in enumerate(columns))
        for member in family:
            member.family = pattern
            member.options = {f"word {place + 1}": words(member.name)[place] for place in varied}
