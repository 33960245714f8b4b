"""Tables of numbers for the extra terms of a likelihood: delta chi2 on a grid, and a precision matrix."""

from pathlib import Path

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError, located
from bayesfit.files import Files
from bayesfit.readers.formats.csv.spreadsheet import NOTES, Row, cell_number, decimal_mark, is_number, read_rows

_NEAR_BEST = 1.0  # a first row that is less than one sigma above the lowest may be the best fit
_SAME_CHI2 = 0.01  # two fits at one point differ by less


def read_curve(path: Path, files: Files) -> tuple[tuple[str, ...], list[Array], Array]:
    """The names of one or two quantities, the ascending values of each, and chi2 with an axis for each."""
    text = files.text(path)
    with located(path):
        rows, separator = read_rows(text, lambda cells: "chi2" in map(str.lower, cells))
        if not rows:
            raise InputError("needs a row of headings: one or two quantities, then `chi2`.")
        header, *rows = rows
        used = [index for index, cell in enumerate(header.cells) if not _holds_notes(cell, index, rows)]
        used.sort(key=lambda index: header.cells[index].lower() == "chi2")
        *names, _ = (header.cells[index] for index in used)
        if len(names) not in (1, 2) or len({name.lower() for name in names} - {"chi2"}) < len(names):
            raise InputError(f"should have one or two quantities beside `chi2`, but has: {', '.join(names) or 'none'}.")
        beyond = [row.line for row in rows if any(row.cells[len(header.cells) :])]
        if beyond:
            raise InputError(f"line {beyond[0]} has more cells than there are headings.")
        table = _numbers(rows, used, separator)
        keep = _without_best_fit(table)
        rows = [row for row, kept in zip(rows, keep, strict=True) if kept]
        *points, chi2 = table[keep].T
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


def _holds_notes(heading: str, index: int, rows: list[Row]) -> bool:
    """By its heading, or as it has text or nothing in most rows. A few such cells are faults, and are refused."""
    mostly_text = sum(is_number(row.cell(index)) for row in rows) < len(rows) / 2
    return heading.lower() != "chi2" and (not heading or heading.lower() in NOTES or mostly_text)


def _without_best_fit(table: Array) -> Array:
    """Which rows are nodes. Combine starts a scan, and each job of a scan, with the best fit, which is on no grid."""
    points, chi2 = table[:, :-1], table[:, -1]
    keep = np.ones(len(table), dtype=bool)
    if not len(table):
        return keep
    # A scan may find a slightly lower point than the fit did.
    best = 0 if chi2[0] < chi2.min() + _NEAR_BEST else chi2.argmin()
    copies = (points == points[best]).all(axis=1)
    if np.ptp(chi2[copies]) > _SAME_CHI2:
        return keep
    alone = (points[~copies] != points[best]).all(axis=0).any()  # on its line of the grid
    keep[copies] = False
    keep[best] = points.shape[1] == 1 or not alone
    return keep


def _numbers(rows: list[Row], columns: list[int], separator: str) -> Array:
    mark = decimal_mark((row.cell(index) for row in rows for index in columns), separator, None)
    cells = [cell_number(row.cell(i), mark, f"line {row.line}, column {i + 1}") for row in rows for i in columns]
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
