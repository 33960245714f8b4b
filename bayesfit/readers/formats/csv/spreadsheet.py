"""Cells and numbers of a CSV file, however a spreadsheet saved it."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from bayesfit.errors import InputError
from bayesfit.spelling import plain

NOTES = ("comment", "comments", "note", "notes", "remark", "remarks")  # headings of columns that are not read
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A|\d)")  # not a spreadsheet's #DIV/0!, nor a bin named #1
_LIMIT = re.compile(r"(?:<=?|\N{LESS-THAN OR EQUAL TO})\s*(\S.*)")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, index: int) -> str:
        """Spreadsheets leave out the empty cells at the end of a row."""
        return self.cells[index] if index < len(self.cells) else ""


def read_rows(text: str, is_first: Callable[[list[str]], bool]) -> tuple[list[Row], str]:
    """The rows from the first that `is_first` accepts, less empty ones and comments, and the separator."""
    found = []
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        try:
            rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise InputError(f"line {reader.line_num} is not valid CSV: {error}.") from None
        rows = [row for row in rows if any(row.cells) and not _COMMENT.match(row.cells[0])]
        start = next((index for index, row in enumerate(rows) if is_first(row.cells)), len(rows))
        found.append((rows[start:], separator))
    # With decimal commas a comma splits the rows too, so it is the separator only if no other will do.
    others = [(rows, separator) for rows, separator in found[1:] if rows and len(rows[0].cells) > 1]
    return others[0] if others else found[0]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(plain(cell)))


def is_numbering(cells: list[str]) -> bool:
    """Whether they only count the rows, from 0 or from 1, as pandas and R write."""
    return any(cells == [str(index + first) for index in range(len(cells))] for first in (0, 1))


def decimal_mark(cells: Iterable[str], separator: str, stated: str | None) -> str:
    """One mark for the whole file. It is not guessed where it could be separating thousands."""
    if stated:
        return stated
    numeric = [plain(cell) for cell in cells if is_number(cell)]
    marked = {mark: [cell for cell in numeric if mark in cell] for mark in ".,"}
    if all(marked.values()):
        raise InputError(
            f"it has both {marked['.'][0]} and {marked[','][0]}. Use one decimal mark, and no thousands separators."
        )
    mark = "," if marked[","] else "."
    if marked[mark] and all(map(_THOUSANDS.fullmatch, marked[mark])) and (mark == "," or separator == ";"):
        raise InputError(
            f'in {marked[mark][0]}, "{mark}" may mark decimals or thousands. '
            f'Set `decimal = "{mark}"` for the dataset, or save the file with no thousands separators.'
        )
    return mark


def upper_limit(cell: str) -> str | None:
    """The number in a cell such as `<3.5`."""
    found = _LIMIT.fullmatch(cell.strip())
    return found[1] if found else None


def cell_number(cell: str, mark: str, place: str, infinite: bool = False) -> float:
    if infinite and _INFINITY.fullmatch(plain(cell)):
        return float(plain(cell))
    if not cell:
        raise InputError(f"{place} is empty. Give a number, even if it is 0.")
    other = "," if mark == "." else "."
    if not is_number(cell) or other in cell or not np.isfinite(value := float(plain(cell).replace(",", "."))):
        raise InputError(
            f"{place} has {cell!r}. Write a plain number such as 1234{mark}5, with no unit, % or thousands separator."
        )
    return value
