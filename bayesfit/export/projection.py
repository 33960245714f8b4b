"""Pseudo-data at the SM or at an injected point, written as measurement files with a config that fits them."""

import secrets
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import tomli_w
from scipy import sparse

from bayesfit.arrays import Array
from bayesfit.building.datasets import chosen, kept, matching
from bayesfit.building.problem import Inputs
from bayesfit.config.data import DatasetEntry
from bayesfit.config.load import config_text, load_config
from bayesfit.config.schema import Coefficient, Config
from bayesfit.errors import InputError, located, suggest
from bayesfit.export.writing import write_files, yaml_text
from bayesfit.files import Files
from bayesfit.model.data import Measurements
from bayesfit.readers.axes import Axes
from bayesfit.readers.formats import CSV, MEASUREMENT_KEYS, Reader
from bayesfit.readers.parts import Measurement, Theory, combine
from bayesfit.tables.table import Table

CONFIG = "projection.toml"


@dataclass(frozen=True)
class Scaling:
    """How errors change. `luminosity` is in the files' unit, 1/fb; the others are factors.

    `total` is for datasets that do not set their statistical errors apart. `only` holds names, patterns or groups.
    """

    luminosity: float | None = None
    luminosity_factor: float | None = None
    systematics: float = 1.0
    total: float = 1.0
    only: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.luminosity is not None and self.luminosity_factor is not None:
            raise InputError("give either --luminosity or --luminosity-factor.")
        for key in ("luminosity", "luminosity_factor", "systematics", "total"):
            value = getattr(self, key)
            if value is not None and not (0 < value < np.inf or (key == "systematics" and value == 0)):
                raise InputError(f"--{key.replace('_', '-')} is {value:g}, but must be a positive number.")

    def factors(self, entry: DatasetEntry, measurement: Measurement) -> tuple[float, float, str]:
        """For the luminosity and for all errors but the statistical, with the reason if they are not as asked."""
        if self.only and not any(map(entry.matches, self.only)):
            return 1.0, 1.0, "not among --only"
        if self.luminosity and not measurement.luminosity:
            return 1.0, 1.0, "states no luminosity"
        if measurement.covariance is not None or not measurement.statistical.any():
            return 1.0, self.total, "no separate statistical errors, so --total applies"
        gain = self.luminosity / measurement.luminosity if self.luminosity and measurement.luminosity else None
        return gain or self.luminosity_factor or 1.0, self.systematics, ""


def project(
    config: str | Path,
    folder: str | Path,
    inject: Mapping[str, float] | None = None,
    scaling: Scaling | None = None,
    *,
    noise: bool = False,
    seed: int | None = None,
    overrides: Iterable[str] = (),
    overwrite: bool = False,
) -> Table:
    """Write a file for each dataset, and `projection.toml`. Return what was done to each dataset's errors."""
    files, folder, scaling = Files(), Path(folder), scaling or Scaling()
    fit = load_config(Path(config), overrides, files)
    with located(config):
        entries = chosen(fit.data)
        with located("--only"):
            matching(entries, scaling.only)
        parts = [_Part.read(entry, fit, files) for entry in entries]
        truths = _predictions(fit, files, parts, inject) if inject else [part.theory.table.values for part in parts]
        factors = [scaling.factors(part.entry, part.measurement) for part in parts]
        parts = [part.at(truth, *own[:2]) for part, truth, own in zip(parts, truths, factors, strict=True)]
        point = ", ".join(f"{name} = {value:g}" for name, value in (inject or {}).items()) or "the SM"
        description = f"Pseudo-data at {point}, with no noise."
        if noise:
            seed = next(given for given in (seed, fit.fit.seed, secrets.randbits(31)) if given is not None)
            # Not the stream that a fit with the same seed draws from.
            parts = _with_noise(parts, fit, np.random.default_rng([seed, 2**16]))
            description = f"Pseudo-data at {point}, with noise from seed {seed}."
    contents = {folder / part.file: yaml_text(part.content(description), compact=True).encode() for part in parts}
    contents[folder / CONFIG] = f"# {description}\n\n{_config(fit, parts)}".encode()
    for path in {path.resolve() for path in contents} & {Path(path).resolve() for path in files.hashes}:
        raise InputError(f"{path} is an input of this projection. Choose another folder.")
    write_files(contents, overwrite)
    rows = [
        (part.entry.name, gain**-0.5, others, why) for part, (gain, others, why) in zip(parts, factors, strict=True)
    ]
    notes = [f"The extra likelihood terms stay as they are: {', '.join(fit.extra)}."] * bool(fit.extra)
    return Table.of(description, ("dataset", "statistical errors x", "other errors x", "remark"), rows, notes)


@dataclass(frozen=True)
class _Part:
    """One dataset, with all its bins: the files stay valid whatever a config cuts."""

    entry: DatasetEntry
    measurement: Measurement
    theory: Theory
    paths: list[Path]

    @classmethod
    def read(cls, entry: DatasetEntry, config: Config, files: Files) -> "_Part":
        with located(f"dataset {entry.name!r}"):
            reader = Reader(entry, config, files)
            return cls(entry, *reader.read(), reader.theory_paths)

    @property
    def file(self) -> str:
        return f"{quote(self.entry.name, safe=' +')}.yaml"

    def axes(self, keep: Array) -> Axes | None:
        return Axes.needed(self.measurement, self.theory.table, keep)

    def in_bins(self, values: Array, keep: Array) -> Array:
        """From the points that a fit of these bins has."""
        return axes.in_bins(values) if (axes := self.axes(keep)) else values

    def at(self, truth: Array, gain: float, others: float) -> "_Part":
        """Multiplicative systematics move to the truth and stay there, so that the noise has the fit's covariance."""
        old = self.measurement
        theoretical = np.array([name.startswith("THEORY") for name in old.names], dtype=bool)
        new = replace(
            old,
            values=truth,
            statistical=old.statistical / np.sqrt(gain),
            systematics=old.shifts_at(truth) * np.where(theoretical, 1, others)[:, None],
            multiplicative=np.zeros_like(old.multiplicative),
            covariance=None if old.covariance is None else old.covariance * others**2,
            luminosity=old.luminosity and old.luminosity * gain,
        )
        return replace(self, measurement=new)

    def content(self, description: str) -> dict[str, Any]:
        """As a SMEFiT measurement file."""
        own = self.measurement
        rows = list(zip(own.names, own.systematics, strict=True))
        if own.covariance is not None:
            rows += [("CORR", shift) for shift in _shifts(own.covariance)]
        if own.sm_errors is not None:
            rows.append(("THEORYUNCORR", own.sm_errors))
        rows = rows or [("UNCORR", np.zeros(len(own.values)))]
        return {
            "dataset_name": self.entry.name,
            "description": description,
            **({"luminosity": own.luminosity} if own.luminosity else {}),
            "num_data": len(own.values),
            "num_sys": len(rows),
            "data_central": _collapsed(own.values.tolist()),
            "statistical_error": _collapsed(own.statistical.tolist()),
            "systematics": [_collapsed(shift.tolist()) for _, shift in rows],
            "sys_names": _collapsed([name for name, _ in rows]),
            "sys_type": _collapsed(["ADD"] * len(rows)),
        }

    def config_entry(self) -> dict[str, Any]:
        """What the old measurement said of the SM and of the bins' names moves into the config."""
        gone = MEASUREMENT_KEYS | {"sm"} | (set() if any(p.suffix.lower() in CSV for p in self.paths) else {"decimal"})
        keys = self.entry.model_dump(mode="json", exclude=gone, exclude_unset=True, exclude_none=True)
        keys |= {"measurement": self.file, "theory": [str(path.resolve()) for path in self.paths]}
        if self.measurement.bins and self.theory.table.bins:
            keys["bins"] = list(self.measurement.bins)
        return keys | ({"sm": self.theory.table.values.tolist()} if self.theory.relative else {})


def _predictions(config: Config, files: Files, parts: list[_Part], inject: Mapping[str, float]) -> list[Array]:
    """The fit's own prediction, with its running and its expressions, but for every bin."""
    coefficients = dict(config.coefficients)
    for name, value in inject.items():
        if not np.isfinite(value):
            raise InputError(f"--inject {name}={value} is no finite number.")
        if name in coefficients and coefficients[name].expression:
            raise InputError(f"--inject: {name} is {coefficients[name].expression}. Inject what it follows from.")
        if name not in coefficients or not coefficients[name].free:
            coefficients[name] = Coefficient.model_validate({"value": float(value)})
    missing = [np.isnan(part.measurement.values) for part in parts]
    drops = [{"drop_bins": np.flatnonzero(own).tolist()} for own in missing]
    entries = [part.entry.model_copy(update=drop) for part, drop in zip(parts, drops, strict=True)]
    data = config.data.model_copy(update={"datasets": entries, "exclude": [], "cutoff": None})
    inputs = Inputs.of(config.model_copy(update={"data": data, "coefficients": coefficients}), files)
    for name in sorted(inject.keys() - inputs.known):
        raise InputError(f"--inject: {name!r} is in no table and no expression. {suggest(name, sorted(inputs.known))}")
    # Bins are often dropped because they make the covariance singular, and it plays no part here.
    tables = [replace(t, covariance=sparse.eye_array(len(t.values), format="csr")) for t in inputs.tables]
    problem = replace(inputs, tables=tables).problem(inputs.parameters)
    with np.errstate(all="ignore"):
        [values] = problem.predict([inject.get(name, 0.0) for name in problem.free])
    if not np.isfinite(values).all():
        zero = ", ".join(name for name in problem.free if name not in inject) or "none"
        raise InputError(f"the prediction is not finite at the injected point. Free coefficients left at zero: {zero}.")
    truths = [part.theory.table.values.copy() for part in parts]
    for part, truth, own in zip(parts, truths, missing, strict=True):
        truth[~own] = part.in_bins(values[problem.data.rows.get(part.entry.name, [])], np.flatnonzero(~own))
    return truths


def _with_noise(parts: list[_Part], config: Config, rng: np.random.Generator) -> list[_Part]:
    """Drawn from the covariance that the fit will use: the theory's too, and across datasets."""
    datasets, keeps = [], []
    for part in parts:
        dataset = combine(part.entry.name, part.measurement, part.theory.table, t0=False)
        keeps.append(keep := kept(dataset, part.entry.drop_bins, config.data.cutoff))
        datasets.append(axes.along(dataset.select(keep)) if (axes := part.axes(keep)) else dataset.select(keep))
    data = Measurements.join(datasets)
    noise, noisy = data.whitening.colour(rng.normal(size=len(data.values))), []
    for part, keep in zip(parts, keeps, strict=True):
        values = part.measurement.values.copy()
        values[keep] += part.in_bins(noise[data.rows[part.entry.name]], keep)
        noisy.append(replace(part, measurement=replace(part.measurement, values=values)))
    return noisy


def _config(config: Config, parts: list[_Part]) -> str:
    content = tomllib.loads(config_text(config))
    content.pop("output", None)  # the real fit's result must stay
    data = {key: value for key, value in content["data"].items() if key not in ("measurements", "theory", "exclude")}
    return tomli_w.dumps(content | {"data": data | {"datasets": [part.config_entry() for part in parts]}})


def _collapsed(values: list[Any]) -> Any:
    """SMEFiT needs a scalar where there is one value."""
    return values[0] if len(values) == 1 else values


def _shifts(covariance: Array) -> Array:
    """Rows whose outer products add up to a covariance, which may be singular."""
    errors = np.sqrt(np.abs(covariance.diagonal()))
    scale = np.where(errors > 0, errors, 1)
    variances, directions = np.linalg.eigh((covariance + covariance.T) / 2 / np.outer(scale, scale))
    if variances[0] < -1e-9:
        raise InputError("a dataset's covariance has a negative eigenvalue, so no measurement file can hold it.")
    return (directions * np.sqrt(np.maximum(variances, 0))).T * errors
