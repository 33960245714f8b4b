"""A covariance or correlation matrix as CSV."""

import numpy as np

from bayesfit.errors import InputError
from bayesfit.readers.formats.csv.spreadsheet import cell_number, decimal_mark, is_number, is_numbering, read_rows
from bayesfit.readers.measurement import Measurement, distinct
from bayesfit.readers.printed.matrices import Matrix


def parse_matrix(text: str, name: str, measurement: Measurement, correlation: bool, decimal: str | None) -> Matrix:
    """A square of numbers or one triangle. With the bins' names above it or beside it, in any order.

    The file's `name`, and the lines above the numbers, are its title.
    """
    size, bins = len(measurement.values), measurement.keys
    rows, separator = read_rows(text, lambda cells: any(is_number(cell) or cell in bins for cell in cells))
    width = max((len(row.cells) for row in rows), default=0)
    grid = np.array([[row.cell(index) for index in range(width)] for row in rows], dtype=str).reshape(len(rows), width)
    grid = grid[:, (grid != "").any(axis=0)]
    top, left = grid.shape[0] - size, grid.shape[1] - size
    if not {top, left} <= {0, 1}:
        raise InputError(f"has {len(grid)} rows of {grid.shape[1]} cells, but there are {size} bins.")
    # Names on one side stand for the other side too.
    column_order = _order(grid[0, left:].tolist(), bins) if top else None
    row_order = _order(grid[top:, 0].tolist(), bins) if left else column_order or list(range(size))
    column_order = column_order or row_order
    mark = decimal_mark(grid[top:, left:].ravel().tolist(), separator, decimal)
    entries = np.full((size, size), np.nan)
    for (i, j), cell in np.ndenumerate(grid[top:, left:]):
        if cell:
            place = f"line {rows[top + i].line}, entry {j + 1}"
            entries[row_order[i], column_order[j]] = cell_number(str(cell), mark, place)
    title = " ".join([name, *text.splitlines()[: rows[0].line - 1]])
    return Matrix.printed(entries, bins or measurement.labels, correlation, title)


def _order(labels: list[str], bins: tuple[str, ...]) -> list[int]:
    names = list(distinct(labels, "its row or column of labels"))
    if sorted(names) == sorted(bins):
        return [bins.index(name) for name in names]
    if is_numbering(names):
        return list(range(len(names)))
    raise InputError(
        f"its labels, {', '.join(names[:8])}, are not the names in the table's column `bin`. "
        "Make them the same, or give the numbers alone."
    )
