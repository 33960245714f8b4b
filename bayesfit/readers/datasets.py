"""From a config's `[data]` table to datasets: choose them, read them, and cut them."""

from collections import Counter
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from bayesfit.config.data import Data, DatasetEntry, Rename
from bayesfit.config.schema import Config
from bayesfit.errors import InputError, located, suggest
from bayesfit.files import Files
from bayesfit.model.data import Dataset
from bayesfit.model.polynomial import Polynomial
from bayesfit.readers import smefit


def read_datasets(config: Config, files: Files) -> list[Dataset]:
    """Every dataset that is not excluded and keeps a point, in config order."""
    datasets = []
    for entry in _chosen(config.data):
        with located(f"dataset {entry.name!r}"):
            dataset = _read(entry, config, files)
            prediction = dataset.prediction if config.model.quadratic else dataset.prediction.linearised()
            dataset = replace(dataset, prediction=_renamed(prediction, entry.rename), group=entry.group or "")
            datasets.append(_cut(dataset, entry.drop_bins, config.data.cutoff))
    if not (datasets := [dataset for dataset in datasets if len(dataset.values)]):
        raise InputError("data: no point is left. Relax exclude, drop_bins or cutoff.")
    return datasets


def _chosen(data: Data) -> list[DatasetEntry]:
    for name, count in Counter(entry.name for entry in data.datasets).most_common(1):
        if count > 1:
            raise InputError(f"data.datasets lists {name!r} {count} times. Keep one.")
    excluded = set()
    for pattern in data.exclude:
        matches = {e.name for e in data.datasets if pattern in (e.name, e.group) or fnmatchcase(e.name, pattern)}
        if not matches:
            known = dict.fromkeys(name for e in data.datasets for name in (e.name, e.group) if name)
            raise InputError(f"data.exclude: {pattern!r} matches no dataset or group. {suggest(pattern, known)}")
        excluded |= matches
    return [entry for entry in data.datasets if entry.name not in excluded]


def _read(entry: DatasetEntry, config: Config, files: Files) -> Dataset:
    data = config.data
    path = entry.measurement or _in_folder(data.measurements, "measurements", f"{entry.name}.yaml")
    content = files.yaml(path)
    with located(path):
        measurement = smefit.parse_measurement(content)
    [path] = entry.theory or [_in_folder(data.theory, "theory", f"{entry.name}.json")]
    content = files.json(path)
    covariance = data.theory_covariance
    if covariance is not False and entry.theory_covariance is not None:
        covariance = entry.theory_covariance
    with located(path):
        size, order = len(measurement.values), entry.order or data.order
        theory = smefit.parse_theory(content, size, order, covariance, config.model.multiplicative)
    return smefit.combine(entry.name, measurement, theory, data.t0)


def _in_folder(folder: Path | None, key: str, name: str) -> Path:
    if folder is None:
        raise InputError(f"data.{key} is missing. Name the folder that holds {name}.")
    return folder / name


def _renamed(prediction: Polynomial, rename: dict[str, Rename]) -> Polynomial:
    if not rename:
        return prediction
    for name in sorted(rename.keys() - set(prediction.names)):
        raise InputError(f"rename: the table has no operator {name!r}. {suggest(name, prediction.names)}")
    targets = [rename.get(name, Rename(name=name)) for name in prediction.names]
    names = list(dict.fromkeys(target.name for target in targets))
    matrix = [[target.factor * (target.name == name) for name in names] for target in targets]
    return prediction.substitute(names, np.array(matrix))


def _cut(dataset: Dataset, drop_bins: list[int], cutoff: float | None) -> Dataset:
    keep = np.ones(len(dataset.values), dtype=bool)
    for index in drop_bins:
        if not 0 <= index < len(keep):
            raise InputError(f"drop_bins has {index}, but the bins are counted from 0 to {len(keep) - 1}.")
        keep[index] = False
    if cutoff is not None:
        if dataset.scales is None:
            raise InputError("data.cutoff needs the points' scales. Add `scales` to the theory table.")
        keep &= dataset.scales < cutoff
    return dataset if keep.all() else dataset.select(np.flatnonzero(keep))
