"""HEPData's CSV downloads, brought to the layout of its YAML tables."""

import csv
import re
from dataclasses import dataclass, field

from bayesfit.errors import InputError
from bayesfit.readers.formats.hepdata.downloads import Content, header_of
from bayesfit.spelling import plain

_REMARK = re.compile(r'"?#:')
_METADATA = re.compile(r'"?#: (keyword .*?|table_doi|name|description|data_\w+):')


def is_csv(text: str) -> bool:
    return bool(re.search(r'(^|[\r\n])"?#: (table_doi|name|data_file):', text[:10_000]))


def parse_csv(text: str) -> Content:
    """It has a block for each dependent variable: remarks that begin with `#:`, headings, and a row for each bin.

    The older, packed layout has all the dependent variables side by side in one block.
    """
    lines = text.splitlines()
    names = [found[1] for line in lines if (found := re.match(r'"?#: name: (.*)', line))]
    # The description before this line is free text, of any number of lines.
    start = max((index for index, line in enumerate(lines) if re.match(r'"?#: (data_file|name):', line)), default=0)
    remarks = [line for line in lines[start:] if _REMARK.match(line)]
    lines = [line for line in lines[start:] if not _REMARK.match(line)]
    separator = max(",;\t", key=lambda own: sum(own in line for line in lines))  # a spreadsheet may have saved it
    blocks: list[list[list[str]]] = []
    for row in filter(any, _rows(lines, separator)):
        if not blocks or _is_headings(row, blocks[0][0]):
            blocks.append([])
        blocks[-1].append(row)
    if not blocks:
        raise InputError("has HEPData's remarks, but no table.")
    # A qualifier, such as the energy, has a cell above each dependent variable.
    qualifiers = _rows([line for line in remarks if not _METADATA.match(line)], separator)
    qualified = max((sum(map(bool, row[1:])) for row in qualifiers), default=0) if len(blocks) == 1 else 0
    independent, dependent = zip(*(_block(rows, qualified) for rows in blocks), strict=True)
    if any(own != independent[0] for own in independent):
        raise InputError("its blocks have different bins. Use the file as HEPData wrote it.")
    return {
        "name": names[0] if names else "",
        "independent_variables": independent[0],
        "dependent_variables": [variable for variables in dependent for variable in variables],
    }


def _rows(lines: list[str], separator: str) -> list[list[str]]:
    try:
        return [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator)]
    except csv.Error as error:
        raise InputError(f"is not valid CSV: {error}.") from None


def _is_headings(row: list[str], first: list[str]) -> bool:
    """Each block's headings begin as the `first` do, if there is an independent variable."""
    if len(_without_errors(first)) > 1 and first[0]:
        return row[0] == first[0]
    last = [cell for cell in row if cell][-1]
    return not re.fullmatch(r"[-+<\d.,\s%eE]+", plain(last)) or last in "eE"  # a bin ends in a number or a dash


def _without_errors(headings: list[str]) -> list[str]:
    return [heading for heading in headings if heading and not heading.endswith((" +", " -"))]


def _block(rows: list[list[str]], qualified: int) -> tuple[list[Content], list[Content]]:
    """The independent variables, and the dependent ones. At least the last `qualified` are dependent."""
    # A spreadsheet may have added empty columns. A column of values may have no name, though.
    width = max(index + 1 for row in rows for index, cell in enumerate(row) if cell)
    headings, *rows = rows
    if not rows or any(len(row) < width for row in (headings, *rows)):
        raise InputError(
            f"the line {','.join(headings)[:80]!r} should be headings, above rows that have a cell for each. "
            "Use the file as HEPData wrote it."
        )
    variables = _variables(headings[:width])
    first = _first_dependent(variables, qualified)
    independent = [_independent(variable, rows) for variable in variables[:first]]
    return independent, [_dependent(variable, rows) for variable in variables[first:]]


@dataclass
class _Variable:
    """A column, with those after it that belong to it: its edges, or the `+` and `-` of each of its errors."""

    heading: str
    column: int
    has_edges: bool = False
    labels: list[str] = field(default_factory=list)


def _variables(headings: list[str]) -> list[_Variable]:
    variables: list[_Variable] = []
    index = 0
    while index < len(headings):
        heading, following = headings[index], headings[index + 1 : index + 3]
        if variables and heading.endswith(" +") and list(map(plain, following[:1])) == [plain(heading[:-1] + "-")]:
            variables[-1].labels.append(heading[:-2])
            index += 2
        elif plain(heading).endswith((" +", " -")):
            raise InputError("each error needs the columns `LABEL +` and `LABEL -`, after its column of values.")
        else:
            has_edges = following == [f"{heading} LOW".strip(), f"{heading} HIGH".strip()]
            variables.append(_Variable(heading, index, has_edges))
            index += 3 if has_edges else 1
    if variables[-1].has_edges:
        raise InputError("has bins, but no column of values after them. Use the file as HEPData wrote it.")
    return variables


def _first_dependent(variables: list[_Variable], qualified: int) -> int:
    """The last one, unless errors or qualifiers show that the block is packed."""
    last = len(variables) - 1
    first = next((index for index, variable in enumerate(variables) if variable.labels), last)
    after_edges = max((index + 1 for index, variable in enumerate(variables) if variable.has_edges), default=1)
    if qualified > 1:
        return min(first, max(after_edges, len(variables) - qualified))
    return min(first, after_edges) if first < last else last


def _independent(variable: _Variable, rows: list[list[str]]) -> Content:
    start = variable.column
    bins = [_range(*row[start : start + 3]) if variable.has_edges else {"value": row[start]} for row in rows]
    return {"header": header_of(variable.heading), "values": bins}


def _dependent(variable: _Variable, rows: list[list[str]]) -> Content:
    values = []
    for row in rows:
        value, *sides = row[variable.column :]
        errors = [
            {"label": label, "asymerror": {"plus": plus, "minus": minus}}
            for label, plus, minus in zip(variable.labels, sides[::2], sides[1::2], strict=False)
        ]
        values.append({"value": value, "errors": errors})
    return {"header": header_of(variable.heading), "values": values}


def _range(value: str, low: str, high: str) -> dict[str, str]:
    """Among ranges, a bin that has only a value repeats it as both its edges."""
    return {"value": value} if low == high else {"low": low, "high": high}
