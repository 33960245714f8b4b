"""HEPData tables that hold a covariance or a correlation matrix, in any row order."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from bayesfit import limits
from bayesfit.config.data import DatasetEntry
from bayesfit.errors import InputError, suggest
from bayesfit.readers.formats.hepdata.data_table import Bin, independent_variables, read_column
from bayesfit.readers.measurement import Measurement, distinct
from bayesfit.readers.printed.matrices import Matrix
from bayesfit.spelling import plain

# A number, infinity or a fraction of pi. A dash after a digit or pi joins the ends of a range, and is no sign.
_NUMBER = re.compile(
    r"((?<![\di])-)?(?=\.?\d|\\?pi|\binf)(inf|\d*\.?\d*(?:e[-+]?\d+)?) ?(\\?pi(?: ?/ ?([1-9]\d*))?)?", re.IGNORECASE
)
_HEADERS = {"correlation": r"corr|\brho\b", "covariance": r"cov|\bvar\b"}
_VARIABLES = 6  # of a measurement's, which are tried in every combination


def parse_matrix(
    content: Mapping[str, Any], table: Mapping[str, Any] | None, measurement: Measurement, entry: DatasetEntry
) -> Matrix:
    """The matrix in `content`, in the order of the measurement's bins. `table` is that one's, if it is HEPData's."""
    column, size = read_column(content, entry.matrix_column, "matrix_column"), len(measurement.values)
    said = [kind for kind, pattern in _HEADERS.items() if re.search(pattern, column.name, re.IGNORECASE)]
    if len(said) == 1 and (said[0] == "correlation") != bool(entry.correlation):
        raise InputError(f"its header, {column.name!r}, says that it is a {said[0]}. Give it as `{said[0]}`.")
    variables = independent_variables(content, len(column.values))
    if not variables or len(variables) % 2:
        raise InputError(f"a matrix needs the same variables for rows and for columns, but has {len(variables)}.")
    half = len(variables) // 2
    rows, columns = _joined(variables[:half]), _joined(variables[half:])
    keys = list(dict.fromkeys(rows + columns))
    if entry.matrix_bins:
        place = _listed(keys, entry.matrix_bins, size)
    else:
        place = _matched(keys, independent_variables(table, size) if table else _variables(measurement), size)
    limits.fits_in_memory(8 * size**2, "The covariance")
    entries = np.full((size, size), np.nan)
    for row, other, value in zip(rows, columns, column.values, strict=True):
        if not np.isnan(entries[place[row], place[other]]):
            raise InputError(f"the entry for {_text(row)} and {_text(other)} appears twice. Keep one.")
        entries[place[row], place[other]] = value
    missing = np.isnan(measurement.values)
    entries[missing] = entries[:, missing] = np.nan
    title = f"{column.name} {column.qualifiers} {content.get('name', '')}"
    return Matrix.printed(entries, measurement.labels, bool(entry.correlation), title)


def _variables(measurement: Measurement) -> list[list[Bin]]:
    """What a measurement of another format says of its bins."""
    ranges = [list(map(tuple, edges.tolist())) for edges in measurement.edges]
    return [*ranges, [(key,) for key in measurement.keys]] if measurement.keys else ranges


def _listed(keys: list[Bin], given: list[str], size: int) -> dict[Bin, int]:
    listed = distinct(given, "matrix_bins")
    if len(listed) != size:
        raise InputError(f"matrix_bins has {len(listed)} entries, but there are {size} bins.")
    # Numbers are compared as numbers: the formats of one table write 100 and 100.0.
    place = {_spelled(text): index for index, text in enumerate(listed)}
    unknown = [_text(key) for key in keys if _spelled(_text(key)) not in place]
    if unknown:
        raise InputError(f"matrix_bins lacks {unknown[0]!r}. {suggest(unknown[0], listed)}")
    return {key: place[_spelled(_text(key))] for key in keys}


def _matched(keys: list[Bin], variables: list[list[Bin]], size: int) -> dict[Bin, int]:
    """Which bin each key of the matrix means. The order of its rows says nothing, and is never used."""
    own = [_numbers(key) for key in keys]
    # The measurement may have further variables, such as each bin's mean.
    for count in range(min(len(variables), _VARIABLES), 0, -1):
        for chosen in combinations(variables[:_VARIABLES], count):
            bins = _joined(chosen)
            if len(set(bins)) == size and set(keys) <= set(bins):
                return {key: bins.index(key) for key in keys}
            if found := _by_numbers(own, [_numbers(key) for key in bins]):
                return dict(zip(keys, found, strict=True))
    indices = [_index(numbers) for numbers in own]
    for first in (0, 1):
        if len(keys) == size and set(indices) == set(range(first, first + size)):
            return {key: int(index) - first for key, index in zip(keys, indices, strict=True)}
    raise InputError(
        "its bins cannot be matched with the measurement's. List them in the measurement's order as `matrix_bins`, "
        f"with any other name for a bin that the matrix lacks, from: {', '.join(repr(_text(key)) for key in keys)}."
    )


def _by_numbers(keys: list[list[float]], bins: list[list[float]]) -> list[int] | None:
    """For each key, the one bin that has its numbers."""
    if len({len(numbers) for numbers in (*keys, *bins)}) > 1 or not keys[0]:
        return None
    same = np.isclose(np.array(keys)[:, None], np.array(bins), 1e-3, 0).all(axis=2)
    return same.argmax(axis=1).tolist() if (same.sum(axis=1) == 1).all() and same.sum(axis=0).max() == 1 else None


def _index(numbers: list[float]) -> float:
    """A bin's number: written 1, or as a histogram's bin, 0.5 to 1.5 or 1 to 2. Otherwise NaN."""
    match numbers:
        case [index]:
            return index
        case [low, high] if high - low in (0, 1):
            return float(np.ceil(low))
    return np.nan


def _joined(variables: Sequence[Sequence[Bin]]) -> list[Bin]:
    """For each row, what all the variables say."""
    rows = zip(*variables, strict=True)
    return [tuple(own if isinstance(own, int | float) else str(own) for part in row for own in part) for row in rows]


def _numbers(key: Bin) -> list[float]:
    """The numbers in a bin's description, such as `[150,200],[0,\\pi/6]`."""
    return [
        float(sign + (digits or "1")) * (np.pi / int(divisor or 1) if pi else 1)
        for sign, digits, pi, divisor in _NUMBER.findall(plain(", ".join(map(str, key))))
    ]


def _text(key: Bin) -> str:
    return " ".join(map(str, key))


def _spelled(text: str) -> str:
    return re.sub(r"(?<=\d)\.0\b", "", plain(text))
