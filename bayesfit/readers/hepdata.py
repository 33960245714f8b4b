"""HEPData tables of measurements (YAML)."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.config.data import DatasetEntry
from bayesfit.errors import InputError, located
from bayesfit.parsed import entry, items, mapping, numbers
from bayesfit.readers.parts import Measurement

Bin = tuple[Any, ...]  # what a row's independent variables say: low and high, or a value, for each


@dataclass(frozen=True)
class Column:
    """A dependent variable. A missing value is NaN, and a missing error zero."""

    name: str
    values: Array
    errors: dict[str, Array]


def parse_measurement(content: Mapping[str, Any], dataset: DatasetEntry) -> tuple[Measurement, dict[str, Array]]:
    """The measurement with no errors yet, and its errors by label."""
    sm_key = None if isinstance(dataset.sm, list) else dataset.sm
    column = read_column(content, dataset.column, "column", besides=sm_key)
    variables = independent_variables(content, len(column.values))
    edges = [numbers(bins, "low and high", len(bins), 2) for bins in variables if all(len(b) == 2 for b in bins)]
    labels = tuple(", ".join(" to ".join(map(_text, b)) for b in row) for row in zip(*variables, strict=True))
    unique = len(set(labels)) == len(labels)
    measurement = Measurement.of(column.values, labels=labels if unique else (), edges=tuple(edges))
    if sm_key is not None:
        sm = read_column(content, sm_key, "sm")
        values = np.where(np.isnan(column.values), 1.0, sm.values)  # such a bin must be dropped in any case
        errors = np.sqrt(sum((error**2 for error in sm.errors.values()), np.zeros(len(values))))
        measurement = replace(measurement, sm=numbers(values, "sm", len(column.values)), sm_errors=errors)
    return measurement, column.errors


def read_column(content: Mapping[str, Any], choice: str | int | None, key: str, besides: Any = None) -> Column:
    """The dependent variable with this index, or this text in its name. With no choice there must be only one."""
    variables = items(content, "dependent_variables")
    names = [str(entry(mapping(variable, "header"), "name")) for variable in variables]

    def matches(wanted: str | int) -> list[int]:
        exact = [index for index, name in enumerate(names) if wanted in (index, name)]
        return exact or [index for index, name in enumerate(names) if isinstance(wanted, str) and wanted in name]

    if choice is None:
        found = [index for index in range(len(names)) if besides is None or index not in matches(besides)]
    else:
        found = matches(choice)
    if len(found) != 1:
        known = "; ".join(f"{index}: {name}" for index, name in enumerate(names))
        given = "is not set" if choice is None else f"= {choice!r}"
        raise InputError(f"`{key}` {given}, which leaves {len(found)} columns. Choose one by number or name: {known}.")
    with located(f"dependent_variables[{found[0]}]"):
        return _column(names[found[0]], items(variables[found[0]], "values"))


def independent_variables(content: Mapping[str, Any], size: int) -> list[list[Bin]]:
    variables = []
    for index, variable in enumerate(items(content, "independent_variables", least=0)):
        with located(f"independent_variables[{index}]"):
            if len(rows := items(variable, "values")) != size:
                raise InputError(f"has {len(rows)} rows, but the dependent variable has {size}.")
            ranged = [isinstance(row, dict) and "low" in row for row in rows]
            keys = [("low", "high") if has_range else ("value",) for has_range in ranged]
            variables.append([tuple(entry(row, k) for k in own) for row, own in zip(rows, keys, strict=True)])
    return variables


def _column(name: str, rows: list[Any]) -> Column:
    values = np.full(len(rows), np.nan)
    errors: dict[str, Array] = {}
    for index, row in enumerate(rows):
        with located(f"values[{index}]"):
            if _missing(value := entry(row, "value")):
                continue
            values[index] = numbers(value, "value")
            seen: Counter[str] = Counter()
            for error in items(row, "errors") if row.get("errors") else ():
                shift = _shift(error, values[index])
                label = str(error.get("label") or "error").strip()
                seen[label] += 1
                label += f" {seen[label]}" * (seen[label] > 1)
                errors.setdefault(label, np.zeros(len(rows)))[index] = shift
    return Column(name, values, errors)


def _shift(error: Any, value: float) -> float:
    """One signed number for an error: half the distance between opposite sides, or else the larger side."""

    def absolute(given: Any, key: str) -> float:
        if _missing(given):
            return 0.0
        if isinstance(given, str) and given.strip().endswith("%"):
            return float(numbers(given.strip()[:-1], key)) * abs(value) / 100
        return float(numbers(given, key))

    if not isinstance(error, dict) or not {"symerror", "asymerror"} & error.keys():
        raise InputError(f"an error needs symerror or asymerror, but is {error!r}.")
    if "symerror" in error:
        return absolute(error["symerror"], "symerror")
    plus, minus = (absolute(entry(mapping(error, "asymerror"), side), side) for side in ("plus", "minus"))
    return (plus - minus) / 2 if plus * minus < 0 else max(plus, -minus, key=abs)


def _missing(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip() in ("", "-"))


def _text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
