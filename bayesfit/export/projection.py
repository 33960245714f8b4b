"""Pseudo-data at the SM or at an injected point, written as measurement files with a config that fits them."""

import secrets
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import tomli_w

from bayesfit.arrays import Array, Arrays
from bayesfit.building.data_entries import Read, as_configured, chosen, kept, matching
from bayesfit.building.inputs import Inputs
from bayesfit.building.projected import projected
from bayesfit.config.data import DatasetEntry, Projected
from bayesfit.config.load import Overrides, config_text, load_config
from bayesfit.config.schema import Config
from bayesfit.errors import InputError, located
from bayesfit.export.measurement_file import measurement_content
from bayesfit.export.projected_values import truths, with_noise
from bayesfit.export.saving import write_files, yaml_text
from bayesfit.files import Files
from bayesfit.model.dataset import Dataset
from bayesfit.model.likelihood.term import kind
from bayesfit.model.likelihood.terms.asymmetric import is_asymmetric
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.readers.assembly.parser import CSV, MEASUREMENT_KEYS
from bayesfit.readers.assembly.principal_axes import Axes
from bayesfit.readers.theory import THEORY
from bayesfit.tables.table import Table

CONFIG = "projection.toml"
_COLUMNS = "dataset", "statistical errors x", "other errors x", "remark"


@dataclass(frozen=True)
class Factors:
    """For the luminosity and for all errors but the statistical, with the reason if they are not as asked."""

    gain: float = 1.0
    others: float = 1.0
    remark: str = ""

    def keys(self, values: Array, exposure: float = 1.0) -> Projected:
        return Projected(values=values.tolist(), statistical=self.gain**-0.5, systematic=self.others, exposure=exposure)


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

    def factors(self, dataset: Dataset, statistical_apart: bool) -> Factors:
        if self.only and not any(map(dataset.matches, self.only)):
            return Factors(remark="not among --only")
        if self.luminosity and not dataset.luminosity:
            return Factors(remark="states no luminosity")
        if not statistical_apart:
            return Factors(1.0, self.total, "no separate statistical errors, so --total applies")
        gain = self.luminosity / dataset.luminosity if self.luminosity and dataset.luminosity else None
        return Factors(gain or self.luminosity_factor or 1.0, self.systematics)


def project(
    config: str | Path,
    folder: str | Path,
    inject: Mapping[str, float] | None = None,
    scaling: Scaling | None = None,
    *,
    noise: bool = False,
    seed: int | None = None,
    overrides: Overrides = (),
    overwrite: bool = False,
) -> Table:
    """Write the pseudo-data, and `projection.toml`. Return what was done to each dataset's errors."""
    files, folder, scaling = Files(), Path(folder), scaling or Scaling()
    fit = load_config(Path(config), overrides, files)
    point = ", ".join(f"{name} = {value:g}" for name, value in (inject or {}).items()) or "the SM"
    description = f"Pseudo-data at {point}, with no noise."
    with located(config):
        inputs = Inputs.of(fit, files)
        parts = _parts(inputs, inject or {}, scaling)
        if noise:
            seed = next(given for given in (seed, fit.fit.seed, secrets.randbits(31)) if given is not None)
            rng = np.random.default_rng([seed, 2**16])  # not the stream that a fit with the same seed draws from
            drawn = with_noise([fitted for part in parts for fitted in part.fitted()], rng)
            parts = [part.with_values(drawn) for part in parts]
            description = f"Pseudo-data at {point}, with noise from seed {seed}."
    contents = {folder / name: text.encode() for part in parts for name, text in part.files(description).items()}
    contents[folder / CONFIG] = f"# {description}\n\n{_config(fit, parts)}".encode()
    write_files(contents, overwrite, list(files.hashes))
    rows = [(part.dataset.name, part.factors.gain**-0.5, part.factors.others, part.factors.remark) for part in parts]
    moved = {part.dataset.name for part in parts}
    unmoved = [*(name for name in fit.extra if name not in moved), *(e.name for e in fit.data.datasets if e.result)]
    notes = [f"These stay as they are: {', '.join(unmoved)}."] if unmoved else []
    return Table.of(description, _COLUMNS, rows, notes, about=None)


@dataclass(frozen=True)
class _Measured:
    """A dataset of `[data]` with all its bins, so that the pseudo-data stay valid whatever a config cuts."""

    entry: DatasetEntry
    read: Read
    keep: Array
    dataset: Dataset
    factors: Factors

    @classmethod
    def at(cls, truth: Array, entry: DatasetEntry, read: Read, config: Config, scaling: Scaling) -> "_Measured":
        old = as_configured(read.whole, entry)
        own = _measurement_errors(old)
        apart = any(part.origin == "statistical" for part in own)
        mixed = any(part.matrix is not None and part.origin != "statistical" for part in own)
        factors = scaling.factors(old, kind(old.likelihood).counts_events or (apart and not mixed))
        part = cls(entry, read, kept(old, entry.drop_bins, entry.cutoff or config.data.cutoff), old, factors)
        if part.fits_a_file:
            # Multiplicative systematics move to the truth and stay there, so that the noise has the fit's covariance.
            base = old.sm if config.data.t0 else old.values
            ratio = np.divide(truth, base, out=np.ones(len(truth)), where=(base != 0) & (old.values != 0))
            errors = [error.scaled(ratio) if error.multiplicative else error for error in old.uncertainties]
            old = replace(old, uncertainties=tuple(replace(error, multiplicative=False) for error in errors))
        new = projected(old, part.keys(truth * part.exposure))
        return replace(part, dataset=replace(new, luminosity=old.luminosity and old.luminosity * factors.gain))

    @property
    def fits_a_file(self) -> bool:
        """Whether SMEFiT's format can say all of it. If not, the config gives its values, beside the old file."""
        old = self.read.whole
        plain = old.likelihood == "gaussian" and old.upper_limits is None and not is_asymmetric(old)
        if not plain or self.entry.formula or self.entry.normalise or self.entry.projected:
            return False
        return not len(self.keep) or self.read.reader.cut(old, self.keep).unmeasured is None

    @property
    def exposure(self) -> float:
        return self.factors.gain if kind(self.dataset.likelihood).counts_events else 1.0

    def keys(self, values: Array) -> Projected:
        return self.factors.keys(values, self.exposure)

    def fitted(self) -> list[Dataset]:
        return [self.read.reader.cut(self.dataset, self.keep)] if len(self.keep) else []

    def with_values(self, drawn: Arrays) -> "_Measured":
        if not len(self.keep):
            return self
        values, axes = self.dataset.values.copy(), Axes.needed(self.dataset.select(self.keep))
        if axes and self.fitted()[0].unmeasured is None:
            values[self.keep] += axes.in_bins(drawn[self.dataset.name] - self.fitted()[0].values)
        else:
            values[self.keep] = drawn[self.dataset.name]
        return replace(self, dataset=replace(self.dataset, values=values))

    def files(self, description: str) -> dict[str, str]:
        if not self.fits_a_file:
            return {}
        errors, reader = _measurement_errors(self.dataset), self.read.reader
        if reader.relative and reader.measurement.sm_errors is not None:
            errors.append(Uncertainty("SM", "theory", sigmas=reader.measurement.sm_errors))
        content = measurement_content(self.dataset, errors, description)
        return {_file_name(self.dataset): yaml_text(content, compact=True)}

    def update(self, content: dict[str, Any]) -> None:
        keys = self.entry.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        content["data"]["datasets"].append(self._with_file(keys) if self.fits_a_file else self._with_values(keys))

    def _with_values(self, keys: dict[str, Any]) -> dict[str, Any]:
        return keys | {"projected": _on_top(keys.get("projected", {}), self.keys(self.dataset.values))}

    def _with_file(self, keys: dict[str, Any]) -> dict[str, Any]:
        """What the old measurement said of the SM and of the bins' names moves into the config."""
        reader = self.read.reader
        csv = any(path.suffix.lower() in CSV for path in reader.theory_paths)
        gone = MEASUREMENT_KEYS | {"sm"} | (set() if csv else {"decimal", "ignore_columns"})
        keys = {key: value for key, value in keys.items() if key not in gone}
        keys["measurement"] = _file_name(self.dataset)
        keys["theory"] = [str(path.resolve()) for path in reader.theory_paths]
        named = {*(self.entry.errors or ()), *self.entry.correlated, *(self.entry.matrix_errors or ())}
        if reader.measurement_path in reader.theory_paths and named:
            keys["ignore_columns"] = sorted({*self.entry.ignore_columns, *named})
        if reader.measurement.keys and reader.theory.table.bins:
            keys["bins"] = list(reader.measurement.keys)
        if reader.relative:
            keys["sm"] = reader.theory.table.values.tolist()
        return keys


@dataclass(frozen=True)
class _Extra:
    """A term of `[extra]` that has arrays of its own. Its lowest point moves to the truth."""

    dataset: Dataset
    factors: Factors

    @classmethod
    def at(cls, truth: Array, old: Dataset, scaling: Scaling) -> "_Extra":
        statistical = kind(old.likelihood).arrays_are_statistical
        factors = scaling.factors(old, statistical)
        if statistical:
            factors = replace(factors, others=1.0)
        return cls(projected(old, factors.keys(truth)), factors)

    def fitted(self) -> list[Dataset]:
        return [self.dataset]

    def with_values(self, drawn: Arrays) -> "_Extra":
        return replace(self, dataset=replace(self.dataset, values=drawn[self.dataset.name]))

    def files(self, description: str) -> dict[str, str]:
        return {}

    def update(self, content: dict[str, Any]) -> None:
        keys = content["extra"][self.dataset.name]
        keys["projected"] = _on_top(keys.get("projected", {}), self.factors.keys(self.dataset.values))


def _on_top(earlier: Mapping[str, Any], new: Projected) -> dict[str, Any]:
    """The factors of a projection multiply those of an earlier one."""
    keys = new.model_dump()
    return keys | {key: keys[key] * factor for key, factor in earlier.items() if key != "values"}


def _parts(inputs: Inputs, inject: Mapping[str, float], scaling: Scaling) -> list[_Measured | _Extra]:
    config = inputs.config
    entries = [entry for entry in config.data.datasets if not entry.result]
    names = chosen(config.data, [*entries, *inputs.earlier])
    entries = [entry for entry in entries if entry.name in names]
    extra = [each for each in (*inputs.tables, *inputs.direct) if each.name in config.extra and each.arrays]
    with located("--only"):
        matching([*entries, *extra], scaling.only)
    reads = [Read.of(entry, config, inputs.files, inputs.cache) for entry in entries]
    pairs = list(zip(entries, reads, strict=True))
    truth = truths(inputs, [as_configured(read.whole, entry) for entry, read in pairs], inject)
    measured = [_Measured.at(truth[entry.name], entry, read, config, scaling) for entry, read in pairs]
    return [*measured, *(_Extra.at(truth[each.name], each, scaling) for each in extra)]


def _measurement_errors(dataset: Dataset) -> list[Uncertainty]:
    """All but those that the theory files give."""
    return [part for part in dataset.uncertainties if (part.origin, part.name) != ("theory", THEORY)]


def _file_name(dataset: Dataset) -> str:
    return f"{quote(dataset.name, safe=' +')}.yaml"


def _config(config: Config, parts: Sequence[_Measured | _Extra]) -> str:
    content = tomllib.loads(config_text(config))
    content.pop("output", None)  # the real fit's result must stay
    data = content.setdefault("data", {})
    data["datasets"] = [entry for entry in data.get("datasets", []) if "result" in entry]
    if data["datasets"] and (config.data.include or config.data.exclude):
        raise InputError("a projection cannot keep include or exclude beside a `result`. List the datasets instead.")
    for key in ("include", "exclude"):
        data.pop(key, None)
    for part in parts:
        part.update(content)
    return tomli_w.dumps(content)
