"""From a config's `[data]` table to datasets: choose them, read them, and cut them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from bayesfit.arrays import Array
from bayesfit.building.projected import projected
from bayesfit.config.data import Data, DatasetEntry, Rename
from bayesfit.config.schema import Config
from bayesfit.errors import InputError, located, suggest
from bayesfit.files import Files
from bayesfit.model.dataset import Dataset, Provenance
from bayesfit.model.polynomial import Polynomial
from bayesfit.readers.assembly.reader import Reader
from bayesfit.readers.printed.up_and_down import require_whole_pairs
from bayesfit.spelling import require_one_spelling

# What has been read, by all that the reading depended on. Many configs may share one.
Cache = dict[str, Any]
_AFTER_READING = {"group", "cutoff", "quadratic", "expand", "rename"}
_CHOICES = {"datasets", "include", "exclude", "cutoff"}


class Named(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def group(self) -> str | None: ...

    def matches(self, pattern: str) -> bool: ...


@dataclass(frozen=True)
class Read:
    """One entry as its files have it, with all its bins."""

    reader: Reader
    whole: Dataset
    hashes: dict[str, str]

    @classmethod
    def of(cls, entry: DatasetEntry, config: Config, files: Files, cache: Cache) -> "Read":
        settings = config.data.model_dump(exclude=_CHOICES), config.model.multiplicative
        # `units` converts each operator by the dimension of its coefficient.
        units = entry.units and (entry.rename, {name: own.dimension for name, own in config.coefficients.items()})
        key = repr((entry.model_dump(exclude=_AFTER_READING, exclude_unset=True), settings, units))
        if key not in cache:
            own = Files()
            reader = Reader(entry, config, own)
            whole = projected(reader.read(), entry.projected) if entry.projected else reader.read()
            provenance = Provenance(digest=own.hashes.get(str(reader.measurement_path), ""))
            cache[key] = cls(reader, replace(whole, provenance=provenance), own.hashes)
        files.hashes.update(cache[key].hashes)
        return cache[key]


def read_datasets(entries: Sequence[DatasetEntry], config: Config, files: Files, cache: Cache) -> list[Dataset]:
    """Those that keep a point, in order."""
    datasets = []
    correlated: dict[str, str] = {}  # observables, with the dataset whose theory errors reach them
    for entry in entries:
        with located(f"dataset {entry.name!r}"):
            read = Read.of(entry, config, files, cache)
            correlated |= dict.fromkeys(read.reader.theory.correlated, entry.name)
            keep = kept(read.whole, entry.drop_bins, entry.cutoff or config.data.cutoff)
            if len(keep):
                datasets.append(as_configured(read.reader.cut(read.whole, keep), entry))
    for dataset in datasets:
        if label := min(correlated.keys() & dataset.bins, default=None):
            raise InputError(
                f"theory_correlations links {label!r} of dataset {dataset.name!r} with dataset "
                f"{correlated[label]!r}. Make them one dataset, with both files under `theory`."
            )
    shared = [(dataset.name, part.name) for dataset in datasets for part in dataset.uncertainties if part.shared]
    require_one_spelling(shared)
    unpaired = {entry.name for entry in entries if entry.pairs is False}
    require_whole_pairs((dataset, name) for dataset, name in shared if dataset not in unpaired)
    return datasets


def as_configured(dataset: Dataset, entry: DatasetEntry) -> Dataset:
    """With the entry's group, and its names for operators."""
    return replace(dataset, prediction=_renamed(dataset.prediction, entry.rename), group=entry.group or "")


def read_left_out(entries: Iterable[DatasetEntry], config: Config, cache: Cache) -> list[Dataset]:
    """Datasets that are not fitted, only to see their operators. They may be left out for being unreadable."""
    datasets = []
    for entry in entries:
        with suppress(InputError):
            datasets.append(as_configured(Read.of(entry, config, Files(), cache).whole, entry))
    return datasets


def chosen(data: Data, candidates: Sequence[Named]) -> set[str]:
    """The names of those that `include` and `exclude` leave."""
    counts = Counter(entry.name for entry in data.datasets)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"data.datasets lists {repeated[0]!r} {counts[repeated[0]]} times. Keep one.")
    with located("data.include"):
        included = matching(candidates, data.include) if data.include else {each.name for each in candidates}
    with located("data.exclude"):
        return included - matching(candidates, data.exclude)


def matching(candidates: Sequence[Named], patterns: Sequence[str]) -> set[str]:
    """The datasets that these names, groups and patterns stand for."""
    if unmatched := [pattern for pattern in patterns if not any(each.matches(pattern) for each in candidates)]:
        known = dict.fromkeys(name for each in candidates for name in (each.name, each.group) if name)
        raise InputError(f"{unmatched[0]!r} matches no dataset or group. {suggest(unmatched[0], known)}")
    return {each.name for each in candidates if any(map(each.matches, patterns))}


def kept(dataset: Dataset, drop_bins: list[int], cutoff: float | None) -> Array:
    """The indices of the points that the cuts leave."""
    keep = np.ones(len(dataset.values), dtype=bool)
    if outside := [index for index in drop_bins if not 0 <= index < len(keep)]:
        raise InputError(f"drop_bins has {outside[0]}, but the bins are counted from 0 to {len(keep) - 1}.")
    keep[drop_bins] = False
    if cutoff is not None:
        if dataset.point_scales is None:
            raise InputError("a cutoff needs the points' scales. Add `scales` to the theory table.")
        keep &= dataset.point_scales < cutoff
    return np.flatnonzero(keep)


def _renamed(prediction: Polynomial, rename: dict[str, Rename]) -> Polynomial:
    if not rename:
        return prediction
    if unknown := min(rename.keys() - set(prediction.names), default=None):
        raise InputError(f"rename: the table has no operator {unknown!r}. {suggest(unknown, prediction.names)}")
    targets = [rename.get(name, Rename(name=name)) for name in prediction.names]
    names = list(dict.fromkeys(target.name for target in targets))
    matrix = [[target.factor if target.name == name else 0.0 for name in names] for target in targets]
    return prediction.substitute(names, np.array(matrix))
