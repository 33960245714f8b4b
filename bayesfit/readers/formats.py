"""Tell a file's format by its suffix and keys, and read a dataset entry's measurement and theory."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.config.data import DatasetEntry
from bayesfit.config.schema import Config
from bayesfit.errors import InputError, located
from bayesfit.files import Files
from bayesfit.model.data import Dataset
from bayesfit.parsed import numbers
from bayesfit.readers import eft2obs, hepdata, hepdata_matrix, popxf, smefit, table, uncertainties
from bayesfit.readers.parts import Measurement, Theory, concatenate, distinct, matched

CSV = {".csv", ".tsv", ".txt"}
# Keys of a dataset entry that only some formats take.
MEASUREMENT_KEYS = {"column", "matrix_column", "matrix_bins", "times_bin_width", *uncertainties.KEYS}
_FORMAT_KEYS = {"order", "units", "theory_correlations", "decimal", "sm", *MEASUREMENT_KEYS}


class Reader:
    """Reads one entry of `data.datasets`, and refuses keys that mean nothing for its files."""

    def __init__(self, entry: DatasetEntry, config: Config, files: Files) -> None:
        self.entry, self.config, self.files = entry, config, files
        self.used: set[str] = set()
        choice = config.data.theory_covariance
        self.theory_errors = choice if choice is False or entry.theory_covariance is None else entry.theory_covariance

    @property
    def measurement_path(self) -> Path:
        return self.entry.measurement or self._in_folder(self.config.data.measurements, "measurements", ".yaml")

    @property
    def theory_paths(self) -> list[Path]:
        """Unless others are named, a CSV measurement with an SM column is its own theory."""
        path = self.measurement_path
        if not self.entry.theory and path.suffix.lower() in CSV and "SM" in self._table(path).columns:
            return [path]
        return self.entry.theory or [self._in_folder(self.config.data.theory, "theory", ".json")]

    def read(self) -> tuple[Measurement, Theory]:
        """The measurement, and the theory with its table matched to it."""
        entry, measurement = self.entry, self._measurement(self.measurement_path)
        size = len(measurement.values)
        theory = self._theory(size)
        if entry.bins:
            if len(entry.bins) != size or not theory.table.bins:
                raise InputError(f"`bins` needs a name for each of the {size} points, and a theory that names its own.")
            measurement = replace(measurement, bins=distinct(entry.bins, "bins"))
        if not theory.relative:
            self.used.discard("sm")
        elif isinstance(entry.sm, list):
            self.used.add("sm")
            measurement = replace(measurement, sm=numbers(entry.sm, "sm", size))
        if self.theory_errors is False:
            measurement = replace(measurement, sm_errors=None)
        for key in sorted((_FORMAT_KEYS & entry.model_fields_set) - self.used):
            raise InputError(f"`{key}` has no meaning for this dataset's files. Remove it.")
        theory = replace(theory, table=matched(measurement, theory))
        if entry.times_bin_width is None:
            _check_widths(measurement, theory.table)
        return measurement, theory

    def _measurement(self, path: Path) -> Measurement:
        if path.suffix.lower() in CSV:
            parsed = self._table(path)
            with located(path):
                measurement, errors, shared = parsed.measurement()
            return self._with_errors(measurement, errors, {}, shared)
        content = self._content(path)
        with located(path):
            if "bf" in content:
                return eft2obs.parse_measurement(content)
            if "dependent_variables" not in content:
                return smefit.parse_measurement(content)
            measurement, errors = hepdata.parse_measurement(content, self.entry)
        self.used |= {"column", "times_bin_width", "sm"}
        measurement = self._with_errors(measurement, errors, content, {})
        return _times_widths(measurement) if self.entry.times_bin_width else measurement

    def _with_errors(
        self, measurement: Measurement, errors: dict[str, Array], content: dict[str, Any], shared: dict[str, str]
    ) -> Measurement:
        entry, matrices = self.entry, []
        self.used |= uncertainties.KEYS
        for path in [entry.correlation] if entry.correlation else entry.covariance:
            if path.suffix.lower() in CSV:
                self.used.add("decimal")
                text = self.files.text(path)
                with located(path):
                    matrices.append(table.parse_matrix(text, measurement, bool(entry.correlation), entry.decimal))
            else:
                self.used |= {"matrix_column", "matrix_bins"}
                own = self._content(path)
                with located(path):
                    matrices.append(hepdata_matrix.parse_matrix(own, content, measurement, entry))
        with located(self.measurement_path):
            matrix = np.sum(matrices, axis=0) if matrices else None
            return uncertainties.with_errors(measurement, errors, matrix, entry, shared)

    def _theory(self, size: int) -> Theory:
        entry, config, theories, errors = self.entry, self.config, [], []
        for path in (paths := self.theory_paths):
            content = self._table(path) if path.suffix.lower() in CSV else self._content(path)
            with located(path):
                if isinstance(content, table.Table):
                    theories.append(content.theory(self.theory_errors is not False))
                elif "metadata" in content and "data" in content:
                    self.used |= {"units", "theory_correlations"}
                    theories.append(popxf.parse_theory(content, entry.units))
                    errors.append(popxf.parse_errors(content))
                elif "best_sm" not in content and content.keys() & {"terms", "bins"}:
                    theories.append(eft2obs.parse_theory(content))
                else:
                    self.used.add("order")
                    options = entry.order or config.data.order, self.theory_errors, config.model.multiplicative
                    theories.append(smefit.parse_theory(content, size if len(paths) == 1 else None, *options))
        theory = concatenate(theories)
        if errors and self.theory_errors is not False:
            correlations = self.files.json(entry.theory_correlations) if entry.theory_correlations else None
            return popxf.with_errors(theory, errors, correlations)
        return theory

    def _table(self, path: Path) -> table.Table:
        self.used.add("decimal")
        text = self.files.text(path)
        with located(path):
            return table.parse_table(text, self.entry.decimal)

    def _content(self, path: Path) -> dict[str, Any]:
        if path.suffix.lower() in (".xls", ".xlsx", ".ods"):
            raise InputError(f"{path} is a workbook. Save the sheet as CSV UTF-8.")
        return self.files.json(path) if path.suffix.lower() == ".json" else self.files.yaml(path)

    def _in_folder(self, folder: Path | None, key: str, suffix: str) -> Path:
        if folder is None:
            raise InputError(f"data.{key} is missing. Name the folder that holds {self.entry.name}{suffix}.")
        return folder / f"{self.entry.name}{suffix}"


def _widths(measurement: Measurement) -> Array:
    return np.prod([high - low for low, high in map(np.transpose, measurement.edges)], axis=0)


def _times_widths(measurement: Measurement) -> Measurement:
    if not measurement.edges:
        raise InputError("times_bin_width needs bins with `low` and `high`, and this table has none.")
    widths, covariance = _widths(measurement), measurement.covariance
    scaled = ("values", "statistical", "systematics", "sm", "sm_errors")
    changes = {key: value * widths for key in scaled if (value := getattr(measurement, key)) is not None}
    return replace(
        measurement, covariance=None if covariance is None else covariance * np.outer(widths, widths), **changes
    )


def _check_widths(measurement: Measurement, theory: Dataset) -> None:
    """Refuse data per unit of bin width beside a theory that is plainly per bin."""
    if not measurement.edges:
        return
    with np.errstate(all="ignore"):
        ratios = np.abs(theory.values / measurement.values)
        logs = np.abs(np.log([ratios, ratios / _widths(measurement)]))
    if (usable := np.isfinite(logs).all(axis=0)).any():
        as_given, integrated = np.median(logs[:, usable], axis=1)
        if as_given > max(np.log(1.5), 2 * integrated):
            raise InputError(
                "the data seem to be divided by the bin width, and the SM prediction not. "
                "Set `times_bin_width = true`, or false if they are right as they are."
            )
