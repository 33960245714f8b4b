"""Tell a file's format by its suffix and its keys, and hand it to that format's parser."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bayesfit.config.data import DatasetEntry
from bayesfit.config.schema import Config
from bayesfit.errors import InputError, located
from bayesfit.files import Files, as_mapping
from bayesfit.parsed import required
from bayesfit.readers.assembly import budget
from bayesfit.readers.formats import eft2obs, scaling_equations, smefit
from bayesfit.readers.formats.csv import matrix as csv_matrix
from bayesfit.readers.formats.csv.bin_table import CsvTable, parse_table
from bayesfit.readers.formats.csv.operator_columns import require_operators
from bayesfit.readers.formats.hepdata import csv_download, downloads
from bayesfit.readers.formats.hepdata import data_table as hepdata
from bayesfit.readers.formats.hepdata import matrix as hepdata_matrix
from bayesfit.readers.formats.popxf import observables as popxf
from bayesfit.readers.formats.popxf.theory_errors import with_errors
from bayesfit.readers.measurement import Measurement
from bayesfit.readers.printed.error_bars import names
from bayesfit.readers.printed.matrices import Matrix
from bayesfit.readers.theory import Theory, concatenate

CSV = {".csv", ".tsv", ".txt"}
# Keys of a dataset entry that only some formats take.
_HEPDATA_KEYS = {"table", "column", "times_bin_width", "level", "matrix_table", "matrix_column", "matrix_bins"}
MEASUREMENT_KEYS = {"ratios", *_HEPDATA_KEYS, *budget.KEYS}
_THEORY_KEYS = {"order", "units", "basis", "theory_correlations"}
FORMAT_KEYS = {"decimal", "ignore_columns", "sm", "pairs", *_THEORY_KEYS, *MEASUREMENT_KEYS}


class Parser:
    """Reads the files of one dataset. `used` collects the keys of its entry that had a meaning for them."""

    def __init__(self, entry: DatasetEntry, config: Config, files: Files) -> None:
        self.entry, self.config, self.files = entry, config, files
        self.used: set[str] = set()
        self._tables: dict[Path, CsvTable] = {}
        choice = config.data.theory_covariance
        self.theory_errors = choice if choice is False or entry.theory_covariance is None else entry.theory_covariance
        if entry.likelihood == "poisson" and entry.errors == []:
            self.theory_errors = False

    def has_prediction(self, path: Path) -> bool:
        """Whether a measurement's file is a CSV table that is its own theory."""
        return self._is_table(path) and "SM" in self._table(path).columns

    def measurement(self, path: Path) -> Measurement:
        entry, content = self.entry, None
        if self._is_table(path):
            table = self._table(path)
            self.used |= {"times_bin_width", "level"}
            with located(path):
                measurement = table.measurement(entry.name, entry.level)
                require_operators(table.terms, names(measurement.errors), entry, self.config, self.files)
        else:
            content = self._content(path, entry.table, "table")
            with located(path):
                if "bf" in content:
                    self.used |= {"ratios", "errors"}
                    return eft2obs.parse_measurement(content, entry)
                if "dependent_variables" not in content:
                    self.used |= {"errors", "pairs"}
                    return smefit.parse_measurement(content, entry)
                self.used |= {"column", "times_bin_width", "level", "sm"}
                measurement = hepdata.parse_measurement(content, entry)
        self.used |= {"pairs", *budget.KEYS}
        matrix = self._matrix(measurement, content)
        with located(path):
            return budget.with_budget(measurement, matrix, entry)

    def theory(self, paths: Sequence[Path], size: int | None) -> Theory:
        """The points of these files, one after the other. `size` is their number, if that is known."""
        entry, config, theories, of_popxf = self.entry, self.config, [], {}
        for path in paths:
            if path.suffix.lower() in CSV:
                table = self._table(path)
                with located(path):
                    if "data" not in table.columns:
                        require_operators(table.terms, None, entry, config, self.files)
                    theories.append(table.theory(self.theory_errors is not False))
                continue
            content = self._content(path, None, "table")
            with located(path):
                if "metadata" in content and "data" in content:
                    self.used |= {"units", "basis", "theory_correlations"}
                    theories.append(popxf.parse_theory(content, entry, config.coefficients))
                    of_popxf[path] = content
                elif "best_sm" not in content and content.keys() & {"terms", "bins"}:
                    theories.append(eft2obs.parse_theory(content))
                elif "best_sm" not in content and scaling_equations.has_equations(content):
                    theories.append(scaling_equations.parse_theory(content))
                else:
                    self.used.add("order")
                    options = entry.order or config.data.order, self.theory_errors, config.model.multiplicative
                    theories.append(smefit.parse_theory(content, size if len(paths) == 1 else None, *options))
        theory = concatenate(theories)
        if of_popxf and self.theory_errors is not False:
            return with_errors(theory, of_popxf, entry.theory_correlations, self.files)
        return theory

    def _matrix(self, measurement: Measurement, table: dict[str, Any] | None) -> Matrix | None:
        """The correlation matrix, or the sum of the covariances."""
        entry, total = self.entry, None
        paths = [entry.correlation] if entry.correlation else entry.covariance
        tables: Sequence[str | None] = entry.matrix_table or [None] * len(paths)
        if len(paths) == 1 and not entry.correlation:  # one submission may hold several covariances
            paths = paths * len(tables)
        if paths and len(paths) != len(tables):
            raise InputError(f"matrix_table has {len(tables)} names, but there are {len(paths)} files of matrices.")
        for path, name in zip(paths, tables, strict=False):
            if self._is_table(path):
                self.used.add("decimal")
                text = self.files.text(path)
                with located(path):
                    own = csv_matrix.parse_matrix(text, path.stem, measurement, bool(entry.correlation), entry.decimal)
            else:
                self.used |= {"matrix_column", "matrix_bins"}
                content = self._content(path, name, "matrix_table")
                with located(path):
                    own = hepdata_matrix.parse_matrix(content, table, measurement, entry)
            total = own if total is None else total + own
        return total

    def _is_table(self, path: Path) -> bool:
        """Whether it is CSV of our own form, and not HEPData's."""
        return path.suffix.lower() in CSV and not csv_download.is_csv(self.files.text(path))

    def _table(self, path: Path) -> CsvTable:
        entry = self.entry
        self.used |= {"decimal", "ignore_columns"}
        if path not in self._tables:
            text = self.files.text(path)
            named_errors = {*(entry.errors or ()), *entry.correlated, *(entry.matrix_errors or ())}
            with located(path):
                self._tables[path] = parse_table(text, entry.decimal, named_errors, entry.ignore_columns)
        return self._tables[path]

    def _content(self, path: Path, table: str | None, key: str) -> dict[str, Any]:
        """A file's keys and values. Of a HEPData submission, those of the `table` that the entry's `key` names."""
        suffix = path.suffix.lower()
        if suffix in (".xls", ".xlsx", ".ods"):
            raise InputError(f"{path} is a workbook. Save the sheet as CSV UTF-8.")
        if suffix in (".zip", ".gz", ".tgz", ".tar", ".xz"):
            raise InputError(f"{path} is an archive. Unpack it, and name a table's file or submission.yaml.")
        if suffix in CSV:
            text = self.files.text(path)
            with located(path):
                return csv_download.parse_csv(text)
        if suffix == ".json":
            content = self.files.json(path)
            with located(path):
                return downloads.from_json(content) if downloads.is_json(content) else content
        documents = self.files.yaml_documents(path)
        with located(path):
            if not downloads.is_submission(documents):
                return as_mapping(documents[0] if documents else None)
            self.used.add(key)
            described = downloads.from_submission(documents, table, key)
            if "dependent_variables" in described:
                return described
            return self.files.yaml(path.parent / str(required(described, "data_file"))) | {"name": described["name"]}
