"""From a config's `[data]` table to datasets: choose them, read them, and cut them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesfit.arrays import Array
from bayesfit.config.data import Data, DatasetEntry, Rename
from bayesfit.config.schema import Config
from bayesfit.errors import InputError, located, suggest
from bayesfit.files import Files
from bayesfit.model.data import Dataset
from bayesfit.model.polynomial import Polynomial
from bayesfit.readers.axes import Axes
from bayesfit.readers.formats import Reader
from bayesfit.readers.parts import combine


def read_datasets(config: Config, files: Files) -> list[Dataset]:
    """Every dataset that is not excluded and keeps a point, in config order."""
    datasets = []
    correlated: dict[str, str] = {}  # observables, with the dataset whose theory errors reach them
    for entry in chosen(config.data):
        with located(f"dataset {entry.name!r}"):
            measurement, theory = Reader(entry, config, files).read()
            dataset = combine(entry.name, measurement, theory.table, config.data.t0)
            keep = kept(dataset, entry.drop_bins, config.data.cutoff)
            dataset = dataset if len(keep) == len(dataset.values) else dataset.select(keep)
            if axes := Axes.needed(measurement, theory.table, keep):
                dataset = axes.along(dataset)
            dataset = dataset if config.model.quadratic else dataset.linearised()
            prediction = _renamed(dataset.prediction, entry.rename)
            datasets.append(replace(dataset, prediction=prediction, group=entry.group or ""))
            correlated |= dict.fromkeys(theory.correlated, entry.name)
    for dataset in datasets:
        for label in sorted(correlated.keys() & dataset.bins):
            raise InputError(
                f"theory_correlations links {label!r} of dataset {dataset.name!r} with dataset "
                f"{correlated[label]!r}. Make them one dataset, with both files under `theory`."
            )
    if not (datasets := [dataset for dataset in datasets if len(dataset.values)]):
        raise InputError("data: no point is left. Relax exclude, drop_bins or cutoff.")
    return datasets


def chosen(data: Data) -> list[DatasetEntry]:
    """The entries that `exclude` leaves."""
    for name, count in Counter(entry.name for entry in data.datasets).most_common(1):
        if count > 1:
            raise InputError(f"data.datasets lists {name!r} {count} times. Keep one.")
    with located("data.exclude"):
        excluded = matching(data.datasets, data.exclude)
    return [entry for entry in data.datasets if entry.name not in excluded]


def matching(entries: Sequence[DatasetEntry], patterns: Sequence[str]) -> set[str]:
    """The datasets that these names, groups and patterns stand for."""
    for pattern in (p for p in patterns if not any(entry.matches(p) for entry in entries)):
        known = dict.fromkeys(name for entry in entries for name in (entry.name, entry.group) if name)
        raise InputError(f"{pattern!r} matches no dataset or group. {suggest(pattern, known)}")
    return {entry.name for entry in entries if any(map(entry.matches, patterns))}


def _renamed(prediction: Polynomial, rename: dict[str, Rename]) -> Polynomial:
    if not rename:
        return prediction
    for name in sorted(rename.keys() - set(prediction.names)):
        raise InputError(f"rename: the table has no operator {name!r}. {suggest(name, prediction.names)}")
    targets = [rename.get(name, Rename(name=name)) for name in prediction.names]
    names = list(dict.fromkeys(target.name for target in targets))
    matrix = [[target.factor * (target.name == name) for name in names] for target in targets]
    return prediction.substitute(names, np.array(matrix))


def kept(dataset: Dataset, drop_bins: list[int], cutoff: float | None) -> Array:
    """The indices of the points that the cuts leave."""
    keep = np.ones(len(dataset.values), dtype=bool)
    for index in drop_bins:
        if not 0 <= index < len(keep):
            raise InputError(f"drop_bins has {index}, but the bins are counted from 0 to {len(keep) - 1}.")
        keep[index] = False
    if cutoff is not None:
        if (scales := dataset.point_scales) is None:
            raise InputError("data.cutoff needs the points' scales. Add `scales` to the theory table.")
        keep &= scales < cutoff
    for point in np.flatnonzero(keep & np.isnan(dataset.values))[:1]:
        raise InputError(f"bin {point} has no measured value. Leave it out with drop_bins = [{point}].")
    return np.flatnonzero(keep)
