"""HEPData tables of measurements, in the layout of its YAML files."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.config.data import DatasetEntry
from bayesfit.errors import InputError, located
from bayesfit.parsed import items, mapping, number, numbers, required
from bayesfit.readers.formats.csv.spreadsheet import upper_limit
from bayesfit.readers.measurement import Measurement
from bayesfit.readers.printed.digits import rounding
from bayesfit.readers.printed.error_bars import Error, names, quadrature
from bayesfit.readers.printed.error_labels import Label
from bayesfit.readers.printed.totals import itemised, nested
from bayesfit.readers.printed.up_and_down import paired
from bayesfit.spelling import comparable, plain

Bin = tuple[Any, ...]  # what a row's independent variables say: low and high, or a value, for each


@dataclass(frozen=True)
class Column:
    """A dependent variable. A missing value is NaN, and so is an upper limit where there is none."""

    name: str
    units: str
    qualifiers: str
    values: Array
    upper_limits: Array
    errors: tuple[Error, ...]


def parse_measurement(content: Mapping[str, Any], entry: DatasetEntry) -> Measurement:
    sm_key = None if isinstance(entry.sm, list) else entry.sm
    column = read_column(content, entry.column, "column", besides=sm_key)
    variables = independent_variables(content, len(column.values))
    labels = tuple(", ".join(" to ".join(map(_text, own)) for own in row) for row in zip(*variables, strict=True))
    binned = [index for index, bins in enumerate(variables) if all(len(own) == 2 for own in bins)]
    measurement = Measurement(
        entry.name,
        column.values,
        errors=column.errors,
        bins=labels if len(set(labels)) == len(labels) else (),
        edges=tuple(np.array(variables[index], dtype=float) for index in binned),
        axes=tuple(_title(content["independent_variables"][index].get("header")) for index in binned),
        units=column.units,
        rounding=rounding(column.values, least_digits=3),
    )
    if entry.likelihood != "poisson" and not entry.covariance:
        errors, sources = paired(column.errors, entry.pairs, entry.errors)
        listed = names(errors) if entry.errors is None else [sources.get(name, name) for name in entry.errors]
        used = [error for error in errors if error.name in listed]
        bare = np.isfinite(column.values) & (quadrature(error.size for error in used) == 0)
        measurement = replace(measurement, unusable=dict.fromkeys(np.flatnonzero(bare).tolist(), "has no errors"))
    if np.isfinite(column.upper_limits).any():
        if entry.level is None:
            raise InputError("has upper limits, whose confidence level is not known. Give it, as in `level = 0.95`.")
        measurement = measurement.with_upper_limits(column.upper_limits, np.array(entry.level))
    if sm_key is None:
        return measurement
    sm = read_column(content, sm_key, "sm")
    values = np.where(np.isnan(measurement.values), 1.0, sm.values)  # such a bin must be dropped in any case
    with located("sm"):
        errors, _ = paired(sm.errors, entry.pairs)
        sizes = np.zeros(len(values)) + quadrature(error.size for error in itemised(nested(errors)))
    return replace(measurement, sm=numbers(values, "sm", len(column.values)), sm_errors=sizes)


def read_column(content: Mapping[str, Any], choice: str | int | None, key: str, besides: Any = None) -> Column:
    """The dependent variable with this index, or this text in its name. With no choice there must be only one."""
    variables = items(content, "dependent_variables")
    headers = [str(required(mapping(variable, "header"), "name")) for variable in variables]

    def matches(wanted: str | int) -> list[int]:
        exact = [index for index, name in enumerate(headers) if wanted in (index, name)]
        return exact or [index for index, name in enumerate(headers) if isinstance(wanted, str) and wanted in name]

    if choice is None:
        found = [index for index in range(len(headers)) if besides is None or index not in matches(besides)]
    else:
        found = matches(choice)
    if len(found) != 1:
        known = "; ".join(f"{index}: {name}" for index, name in enumerate(headers))
        given = "is not set" if choice is None else f"= {choice!r}"
        raise InputError(f"`{key}` {given}, which leaves {len(found)} columns. Choose one by number or name: {known}.")
    with located(f"dependent_variables[{found[0]}]"):
        return _column(variables[found[0]])


def independent_variables(content: Mapping[str, Any], size: int) -> list[list[Bin]]:
    variables = []
    for index, variable in enumerate(items(content, "independent_variables", least=0)):
        with located(f"independent_variables[{index}]"):
            if len(rows := items(variable, "values")) != size:
                raise InputError(f"has {len(rows)} rows, but the dependent variable has {size}.")
            variables.append([_bin(row) for row in rows])
    return variables


def _title(header: Any) -> str:
    if not isinstance(header, dict):
        return ""
    name = str(header.get("name", ""))
    return f"{name} [{header['units']}]" if header.get("units") else name


def _bin(row: Any) -> Bin:
    if not isinstance(row, dict) or "low" not in row:
        return (required(row, "value"),)
    edges = required(row, "low"), required(row, "high")
    # An open bin ends at infinity. Whole numbers stay so, to be named as they are written.
    return tuple(edge if type(edge) is int else number(edge, "low and high", infinite=True) for edge in edges)


def _column(variable: Mapping[str, Any]) -> Column:
    rows = items(variable, "values")
    values, upper_limits = np.full((2, len(rows)), np.nan)
    printed: dict[str, Array] = {}  # for each label: its two sides as printed, then the unit of each
    for index, row in enumerate(rows):
        with located(f"values[{index}]"):
            if _missing(value := required(row, "value")):
                continue
            if isinstance(value, str) and (limit := upper_limit(value)):
                upper_limits[index] = number(limit, "value")
                if upper_limits[index] <= 0:
                    raise InputError(f"the upper limit {value} should be positive.")
                continue
            values[index] = number(value, "value")
            given = items(row, "errors") if row.get("errors") else []
            sides = [_sides(error, values[index]) for error in given]
            for label, own in zip(_labels(given), sides, strict=True):
                printed.setdefault(label, np.zeros((4, len(rows))))[:, index] = own
    errors = tuple(_error(Label.of(label), own) for label, own in _respelled(printed).items())
    header = variable["header"]
    qualifiers = str(variable.get("qualifiers") or "")
    return Column(str(header["name"]), str(header.get("units") or ""), qualifiers, values, upper_limits, errors)


def _labels(errors: list[Mapping[str, Any]]) -> list[str]:
    """Those of one bin. A label that repeats is numbered as in HEPData's downloads: `sys_1`, `sys_2`."""
    labels = [str(error.get("label") or "error").strip() for error in errors]
    counts = Counter(labels)
    seen: Counter[str] = Counter()
    numbered = []
    for label in labels:
        seen[label] += 1
        numbered.append(f"{label}_{seen[label]}" if counts[label] > 1 else label)
    if len(set(numbered)) < len(numbered):
        raise InputError(f"its errors cannot be told apart: {', '.join(numbered)}. Give each its own label.")
    return numbered


def _respelled(printed: dict[str, Array]) -> dict[str, Array]:
    """Tables typed by hand spell a label in several ways. Two spellings within one bin are different errors."""
    merged: dict[str, Array] = {}
    spellings: dict[str, str] = {}
    for label, own in printed.items():
        usual = spellings.setdefault(comparable(label), label)
        given = own[:2].any(axis=0)
        if usual in merged and not merged[usual][:2, given].any():
            merged[usual][:, given] = own[:, given]
        else:
            merged[label] = own
    return merged


def _error(label: Label, printed: Array) -> Error:
    (plus, minus), units = printed[:2], printed[2:]
    if label.statistical:  # it cannot go one way only, so a sign that says so was left out
        minus = np.where(plus * minus > 0, -minus, minus)
    return Error.printed(label, plus, minus, units)


def _sides(error: Any, value: float) -> tuple[float, float, float, float]:
    """Plus and minus, and the unit of each."""
    if not isinstance(error, dict) or not {"symerror", "asymerror"} & error.keys():
        raise InputError(f"an error needs symerror or asymerror, but is {error!r}.")
    if "symerror" in error:
        size, unit = _side(error["symerror"], "symerror", value)
        return size, -size, unit, unit
    sides = mapping(error, "asymerror")
    plus, plus_unit = _side(required(sides, "plus"), "plus", value)
    minus, minus_unit = _side(required(sides, "minus"), "minus", value)
    return plus, minus, plus_unit, minus_unit


def _side(given: Any, key: str, value: float) -> tuple[float, float]:
    if _missing(given):
        return 0.0, 1.0
    if isinstance(given, str) and given.strip().endswith("%"):
        return number(given.strip()[:-1], key), value / 100
    return number(given, key), 1.0


def _missing(value: Any) -> bool:
    return value is None or (isinstance(value, str) and plain(value).strip() in ("", "-"))


def _text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
