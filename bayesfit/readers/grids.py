"""Tables of numbers for the extra terms of a likelihood: delta chi2 on a grid, and a precision matrix."""

from pathlib import Path

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError, located
from bayesfit.files import Files
from bayesfit.readers.spreadsheet import Row, decimal_mark, is_number, number, read_rows


def read_curve(path: Path, files: Files) -> tuple[tuple[str, ...], list[Array], Array]:
    """The names of one or two quantities, the ascending values of each, and chi2 with an axis for each."""
    text = files.text(path)
    with located(path):
        rows, separator = read_rows(text, lambda cells: "chi2" in map(str.lower, cells))
        if not rows:
            raise InputError("needs a row of headings: one or two quantities, then `chi2`.")
        header, *rows = rows
        used = [index for index, cell in enumerate(header.cells) if cell and cell.lower() != "comment"]
        used.sort(key=lambda index: header.cells[index].lower() == "chi2")
        *names, _ = (header.cells[index] for index in used)
        if len(names) not in (1, 2) or len({name.lower() for name in names} - {"chi2"}) < len(names):
            raise InputError(f"should have one or two quantities beside `chi2`, but has: {', '.join(names) or 'none'}.")
        beyond = [row.line for row in rows if any(row.cells[len(header.cells) :])]
        if beyond:
            raise InputError(f"line {beyond[0]} has more cells than there are headings.")
        *points, chi2 = _numbers(rows, used, separator).T
        axes, places = zip(*(np.unique(values, return_inverse=True) for values in points), strict=True)
        _require_grid(names, axes, places, rows)
        grid = np.empty([len(axis) for axis in axes])
        grid[places] = chi2
        return tuple(names), list(axes), grid


def read_precision(path: Path, files: Files, size: int) -> Array:
    """A square of numbers, separated by spaces or as in CSV."""
    text = files.text(path)
    with located(path):
        rows, separator = read_rows(text, lambda cells: any(map(is_number, " ".join(cells).split())))
        rows = [Row(row.line, " ".join(row.cells).split()) for row in rows]
        wrong = [row for row in rows if len(row.cells) != size]
        if wrong:
            raise InputError(f"line {wrong[0].line} has {len(wrong[0].cells)} numbers, but there are {size} operators.")
        if len(rows) != size:
            raise InputError(f"has {len(rows)} rows, but there are {size} operators.")
        return _numbers(rows, list(range(size)), separator)


def _numbers(rows: list[Row], columns: list[int], separator: str) -> Array:
    mark = decimal_mark((row.cell(index) for row in rows for index in columns), separator, None)
    cells = [
        [number(row.cell(index), mark, f"line {row.line}, column {index + 1}") for index in columns] for row in rows
    ]
    return np.reshape(cells, (len(rows), len(columns)))


def _require_grid(names: list[str], axes: tuple[Array, ...], places: tuple[Array, ...], rows: list[Row]) -> None:
    shape = [len(axis) for axis in axes]
    if min(shape) < 3:
        raise InputError(f"has {min(shape)} values of {names[np.argmin(shape)]}, but a curve needs at least 3.")
    cells, first = np.unique(np.ravel_multi_index(places, shape), return_index=True)
    if len(cells) < len(rows):
        again = np.setdiff1d(np.arange(len(rows)), first)[0]
        raise InputError(f"line {rows[again].line} repeats the point of an earlier line. Keep one.")
    if len(cells) < np.prod(shape):
        gap = np.unravel_index(np.setdiff1d(np.arange(len(cells) + 1), cells)[0], shape)
        point = ", ".join(f"{name} = {axis[index]:g}" for name, axis, index in zip(names, axes, gap, strict=True))
        raise InputError(f"has no row for {point}. Give chi2 at every point of a rectangular grid.")
