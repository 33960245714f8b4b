"""From an entry of `data.datasets` to a `Dataset`: its measurement, joined with its prediction."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayesfit.arrays import Array
from bayesfit.config.data import DatasetEntry
from bayesfit.config.schema import Config
from bayesfit.errors import InputError, located
from bayesfit.files import Files
from bayesfit.model.dataset import Dataset
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.parsed import numbers
from bayesfit.readers.assembly import formulas
from bayesfit.readers.assembly.parser import FORMAT_KEYS, Parser
from bayesfit.readers.assembly.principal_axes import Axes
from bayesfit.readers.assembly.singular import is_normalised
from bayesfit.readers.measurement import Measurement, distinct
from bayesfit.readers.theory import Theory, aligned, places

_ADD_SM = "Add `sm` to the dataset: a list with a value for each bin, or the name of a HEPData column."


class Reader:
    """`read` gives the dataset with all its bins, and `cut` then makes it ready to fit with some of them.

    Once it is read, `measurement` and `theory` are what it was joined from.
    """

    measurement: Measurement
    theory: Theory

    def __init__(self, entry: DatasetEntry, config: Config, files: Files) -> None:
        self.entry, self.config = entry, config
        self._parser = Parser(entry, config, files)

    @property
    def measurement_path(self) -> Path:
        return self.entry.measurement or self._in_folder(self.config.data.measurements, "measurements", ".yaml")

    @property
    def theory_paths(self) -> list[Path]:
        """Unless others are named, a CSV measurement with an SM column is its own theory."""
        given = self.entry.theory
        if isinstance(given, dict):
            return [path for paths in given.values() for path in paths]
        if not given and self._parser.has_prediction(self.measurement_path):
            return [self.measurement_path]
        return given or [self._in_folder(self.config.data.theory, "theory", ".json")]

    @property
    def relative(self) -> bool:
        return self.theory.relative

    def read(self) -> Dataset:
        entry = self.entry
        self.measurement = measurement = self._measurement()
        self.theory = theory = self._theory(measurement)
        unused = sorted((FORMAT_KEYS & entry.model_fields_set) - self._parser.used)
        if unused:
            raise InputError(f"`{unused[0]}` has no meaning for this dataset's files. Remove it.")
        table, parts = theory.table, measurement.uncertainties
        _require_finite(table)
        if entry.times_bin_width is None and not entry.normalise:
            _require_same_widths(measurement, table)
        if entry.likelihood == "poisson":
            _require_counts(measurement)
        if self.config.data.t0:
            parts = tuple(_moved(part, measurement.values, table.values) for part in parts)
        return replace(
            table,
            name=entry.name,
            values=measurement.values,
            uncertainties=(*parts, *table.uncertainties),
            likelihood=entry.likelihood,
            asymmetric=entry.asymmetric or self.config.data.asymmetric,
            negative_counts=entry.negative_counts or self.config.data.negative_counts,
            upper_limits=measurement.upper_limits,
            bins=measurement.bins or table.bins or measurement.keys,
            edges=measurement.edges or table.edges,
            axes=measurement.axes,
            units=measurement.units,
            luminosity=measurement.luminosity,
            notes=measurement.notes + table.notes,
        )

    def cut(self, whole: Dataset, keep: Array) -> Dataset:
        """With only these bins. Whether a covariance is singular depends on which they are."""
        reasons = self.measurement.unusable | dict.fromkeys(np.flatnonzero(np.isnan(whole.values)), "has no value")
        unusable = [point for point in keep.tolist() if point in reasons]
        if unusable:
            dropped = sorted({*self.entry.drop_bins, *unusable})
            raise InputError(f"bin {unusable[0]} {reasons[unusable[0]]}. Leave it out with drop_bins = {dropped}.")
        dataset = whole if len(keep) == len(whole.values) else whole.select(keep)
        if dataset.likelihood == "gaussian" and is_normalised(self.measurement, keep):
            _require_same_normalisation(dataset)
            note = "its bins add up to a fixed number, so the normalisation is projected out: one point fewer counts."
            return replace(dataset, unmeasured=dataset.values, notes=(*dataset.notes, note))
        axes = Axes.needed(dataset)
        return axes.along(dataset) if axes else dataset

    def _measurement(self) -> Measurement:
        entry = self.entry
        measurement = self._parser.measurement(self.measurement_path)
        size = len(measurement.values)
        if entry.times_bin_width:
            measurement = measurement.times_widths()
        if entry.bins:
            if len(entry.bins) != size:
                raise InputError(f"`bins` needs a name for each of the {size} points, but has {len(entry.bins)}.")
            measurement = replace(measurement, keys=distinct(entry.bins, "bins"))
        if isinstance(entry.sm, list):
            self._parser.used.add("sm")
            measurement = replace(measurement, sm=numbers(entry.sm, "sm", size))
        return replace(measurement, sm_errors=None) if self._parser.theory_errors is False else measurement

    def _theory(self, measurement: Measurement) -> Theory:
        """For the measured points, in their order and their units."""
        entry = self.entry
        if isinstance(entry.theory, dict):
            tables = {name: self._parser.theory(paths, None) for name, paths in entry.theory.items()}
            for name, bins in entry.table_bins.items():
                with located(f"table_bins.{name}"):
                    tables[name] = _with_bins(tables[name], bins)
            theory = formulas.of_tables(str(entry.formula), tables, measurement)
        else:
            tables = {"": self._parser.theory(self.theory_paths, len(measurement.values))}
            theory = aligned(tables[""], measurement)
        if entry.bins and not any(own.table.bins for own in tables.values()):
            raise InputError("`bins` needs a theory that names its own bins. Remove it.")
        if not theory.relative:
            self._parser.used.discard("sm")
        elif measurement.sm is not None:
            theory = formulas.times_sm(theory, measurement)
        elif entry.formula and not entry.normalise:
            _require_ratios(measurement, theory.table)
        else:
            raise InputError(f"the theory is relative to the SM, which the measurement does not give. {_ADD_SM}")
        return formulas.normalised(theory, measurement) if entry.normalise else theory

    def _in_folder(self, folder: Path | None, key: str, suffix: str) -> Path:
        if folder is None:
            raise InputError(f"data.{key} is missing. Name the folder that holds {self.entry.name}{suffix}.")
        return folder / f"{self.entry.name}{suffix}"


def read_prediction(
    paths: Sequence[Path], bins: Sequence[str], units: str | None, order: str | None, config: Config, files: Files
) -> Dataset:
    """The named `bins` of theory files, or all of them. Its values are the SM's, and its errors the theory's."""
    entry = DatasetEntry.model_validate({"name": "", "units": units, "order": order})
    table = Parser(entry, config, files).theory(paths, None).table
    return table.select(places(distinct(bins, "bins"), table)) if bins else table


def _with_bins(theory: Theory, bins: Sequence[str]) -> Theory:
    """These bins of a table, which then meet the measured points by position."""
    if not theory.table.bins:
        raise InputError("this table does not name its bins. Remove it.")
    return replace(theory, table=replace(theory.table.select(places(bins, theory.table)), bins=(), edges=()))


def _moved(part: Uncertainty, measured: Array, sm: Array) -> Uncertainty:
    """A multiplicative error as a share of the SM, and not of the measured value, which would bias the fit."""
    if not part.multiplicative:
        return part
    # A shift of a value measured as zero is no share of it, and stays as it is.
    return part.scaled(np.divide(sm, measured, out=np.ones(len(sm)), where=measured != 0))


def _require_finite(table: Dataset) -> None:
    if not table.formulas or table.expressions:
        return
    undefined = np.flatnonzero(~np.isfinite(table.values))
    if len(undefined):
        raise InputError(f"the prediction for bin {undefined[0]} is not a finite number at the SM. Correct `formula`.")


def _require_counts(measurement: Measurement) -> None:
    if measurement.upper_limits is not None:
        raise InputError('an upper limit is no count. Put it in a dataset without likelihood = "poisson".')


def _require_ratios(measurement: Measurement, table: Dataset) -> None:
    """A formula of relative tables predicts signal strengths, unless `sm` gives it units."""
    variances = sum((part.variances for part in measurement.uncertainties), np.zeros(len(table.values)))
    distances = np.abs(measurement.values - table.values)
    if np.mean(distances > np.maximum(5 * np.sqrt(variances), np.abs(table.values) / 2)) > 0.5:
        raise InputError(f"the formula predicts ratios to the SM, but the data are far from 1. {_ADD_SM}")


def _require_same_normalisation(dataset: Dataset) -> None:
    """With the normalisation projected out, a prediction of another size would distort the shape's errors."""
    ratio = np.abs(dataset.sm).sum() / np.abs(dataset.values).sum()
    if not dataset.expressions and not 0.7 < ratio < 1.4:
        raise InputError(
            f"the data are a normalised spectrum, but the SM prediction is {ratio:.3g} times their size. "
            "Set `normalise = true`, which divides it by its total."
        )


def _require_same_widths(measurement: Measurement, table: Dataset) -> None:
    """Refuse data per unit of bin width beside a theory that is plainly per bin."""
    if (widths := measurement.widths) is None:
        return
    with np.errstate(all="ignore"):
        ratios = np.abs(table.values / measurement.values)
        logs = np.abs(np.log([ratios, ratios / widths]))
    if (usable := np.isfinite(logs).all(axis=0)).any():
        as_given, integrated = np.median(logs[:, usable], axis=1)
        if as_given > max(np.log(1.5), 2 * integrated):
            raise InputError(
                "the data seem to be divided by the bin width, and the SM prediction not. "
                "Set `times_bin_width = true`, or false if they are right as they are."
            )
