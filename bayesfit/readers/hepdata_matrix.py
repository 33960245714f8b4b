"""HEPData tables that hold a covariance or a correlation matrix, in any row order."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.config.data import DatasetEntry
from bayesfit.errors import InputError, suggest
from bayesfit.readers.hepdata import Bin, independent_variables, read_column
from bayesfit.readers.parts import Measurement, distinct
from bayesfit.readers.uncertainties import mirrored

# A number or a fraction of pi. A dash after a digit or pi joins the ends of a range, and is no sign.
_NUMBER = re.compile(r"((?<![\di])-)?(?=\.?\d|\\?pi)(\d*\.?\d*(?:e[-+]?\d+)?) ?(\\?pi(?: ?/ ?([1-9]\d*))?)?")
_HEADERS = {"correlation": r"corr|\brho\b", "covariance": r"cov|\bvar\b"}


def parse_matrix(
    content: Mapping[str, Any], table: Mapping[str, Any], measurement: Measurement, dataset: DatasetEntry
) -> Array:
    """The matrix in `content`, in the order of the bins of the measurement's `table`."""
    column, size = read_column(content, dataset.matrix_column, "matrix_column"), len(measurement.values)
    said = [kind for kind, pattern in _HEADERS.items() if re.search(pattern, column.name, re.IGNORECASE)]
    if len(said) == 1 and (said[0] == "correlation") != bool(dataset.correlation):
        raise InputError(f"its header, {column.name!r}, says that it is a {said[0]}. Give it as `{said[0]}`.")
    variables = independent_variables(content, len(column.values))
    if not variables or len(variables) % 2:
        raise InputError(f"a matrix needs the same variables for rows and for columns, but has {len(variables)}.")
    rows, columns = (_joined(half) for half in (variables[: len(variables) // 2], variables[len(variables) // 2 :]))
    place = _places(list(dict.fromkeys(rows + columns)), _joined(independent_variables(table, size)), size, dataset)
    limits.fits_in_memory(4 * size**2, "The covariance")
    matrix = np.full((size, size), np.nan)
    for row, other, value in zip(rows, columns, column.values, strict=True):
        if not np.isnan(matrix[place[row], place[other]]):
            raise InputError(f"the entry for {_text(row)} and {_text(other)} appears twice. Keep one.")
        matrix[place[row], place[other]] = value
    labels = measurement.labels or list(map(str, range(size)))
    return mirrored(matrix, labels, np.isfinite(measurement.values), bool(dataset.correlation))


def _places(keys: list[Bin], bins: list[Bin], size: int, dataset: DatasetEntry) -> dict[Bin, int]:
    """Which bin each key of the matrix means. The order of its rows says nothing, and is never used."""
    if dataset.matrix_bins:
        listed = distinct(dataset.matrix_bins, "matrix_bins")
        if len(listed) != size:
            raise InputError(f"matrix_bins has {len(listed)} entries, but there are {size} bins.")
        for text in (text for text in map(_text, keys) if text not in listed):
            raise InputError(f"matrix_bins lacks {text!r}. {suggest(text, listed)}")
        return {key: listed.index(_text(key)) for key in keys}
    if len(set(bins)) == size and set(keys) <= set(bins):
        return {key: bins.index(key) for key in keys}
    own, stated = [_numbers(key) for key in keys], [_numbers(key) for key in bins]
    found = [[i for i, b in enumerate(stated) if a and len(a) == len(b) and np.allclose(a, b, 1e-3, 0)] for a in own]
    if all(len(hits) == 1 for hits in found) and len({hits[0] for hits in found}) == len(keys):
        return {key: hits[0] for key, hits in zip(keys, found, strict=True)}
    for first in (0, 1):  # the bins may be numbered
        if sorted(own) == [[first + index] for index in range(size)]:
            return {key: int(number) - first for key, [number] in zip(keys, own, strict=True)}
    raise InputError(
        "its bins cannot be matched with the measurement's. List them in the measurement's order as "
        f"`matrix_bins`, from: {', '.join(repr(_text(key)) for key in keys)}."
    )


def _joined(variables: Sequence[Sequence[Bin]]) -> list[Bin]:
    """For each row, what all the variables say."""
    parts = zip(*variables, strict=True)
    return [tuple(v if isinstance(v, int | float) else str(v) for part in row for v in part) for row in parts]


def _numbers(key: Bin) -> list[float]:
    """The numbers in a bin's description, such as `[150,200],[0,\\pi/6]`."""
    return [
        float(sign + (digits or "1")) * (np.pi / int(divisor or 1) if pi else 1)
        for sign, digits, pi, divisor in _NUMBER.findall(", ".join(map(str, key)))
    ]


def _text(key: Bin) -> str:
    return " ".join(map(str, key))
