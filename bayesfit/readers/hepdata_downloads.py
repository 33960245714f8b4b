"""What HEPData offers for download, brought to the layout of its YAML tables: JSON, CSV, and a whole submission."""

import csv
import re
from collections.abc import Mapping, Sequence
from typing import Any

from bayesfit.errors import InputError, suggest
from bayesfit.parsed import entry, items, number

Content = dict[str, Any]
_REMARK = re.compile(r'"?#:')


def is_json(content: Mapping[str, Any]) -> bool:
    return {"headers", "values"} <= content.keys()


def is_csv(text: str) -> bool:
    return bool(re.search(r'(^|[\r\n])"?#: (table_doi|name|data_file):', text[:10_000]))


def is_submission(documents: Sequence[Any]) -> bool:
    return any(isinstance(own, dict) and "data_file" in own for own in documents) or len(documents) > 1


def from_submission(documents: Sequence[Any], name: str | None, key: str) -> Content:
    """The document that describes a table. It holds the table itself, or else names its `data_file`."""
    tables = {str(own["name"]): own for own in documents if isinstance(own, dict) and "name" in own}
    if name is None and len(tables) == 1:
        [name] = tables
    if name is None:
        raise InputError(f"is a submission of {len(tables)} tables. Name one as `{key}`. {suggest('', tables)}")
    if name not in tables:
        raise InputError(f"has no table {name!r}. {suggest(name, tables)}")
    return tables[name]


def from_json(content: Mapping[str, Any]) -> Content:
    """It has a row for each bin, with `x` and `y`. A header spans the columns that share it."""
    rows, headers = items(content, "values"), []
    for header in items(content, "headers"):
        name, span = str(entry(header, "name")), number(header.get("colspan", 1), "colspan")
        if not 1 <= span <= len(items(rows[0], "y")):
            raise InputError(f"the header {name!r} spans {span:g} columns, which the table does not have.")
        headers += [_header(name)] * int(span)
    cells = [items(row, "x", least=0) + items(row, "y") for row in rows]
    short = [index for index, row in enumerate(cells) if len(row) != len(headers)]
    if short:
        raise InputError(f"values[{short[0]}] has {len(cells[short[0]])} cells, but there are {len(headers)} headers.")
    columns = [
        {"header": header, "values": list(values)}
        for header, values in zip(headers, zip(*cells, strict=True), strict=True)
    ]
    count = len(rows[0]["x"])
    # A table with no independent variable is given an empty one.
    independent = [column for column in columns[:count] if any(own != {"value": ""} for own in column["values"])]
    return {
        "name": content.get("name", ""),
        "independent_variables": independent,
        "dependent_variables": columns[count:],
    }


def from_csv(text: str) -> Content:
    """It has a block for each dependent variable: remarks that begin with `#:`, headings, and a row for each bin."""
    lines = text.splitlines()
    names = [found[1] for line in lines if (found := re.match(r'"?#: name: (.*)', line))]
    # The description before this line is free text, of any number of lines.
    start = max((index for index, line in enumerate(lines) if re.match(r'"?#: (data_file|name):', line)), default=0)
    lines = [line for line in lines[start:] if not _REMARK.match(line)]
    separator = max(",;\t", key=lambda own: sum(own in line for line in lines))  # a spreadsheet may have saved it
    try:
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator)]
    except csv.Error as error:
        raise InputError(f"is not valid CSV: {error}.") from None
    blocks: list[list[list[str]]] = []
    for row in filter(any, rows):
        if not blocks or _is_headings(row):
            blocks.append([])
        blocks[-1].append(row)
    if not blocks:
        raise InputError("has HEPData's remarks, but no table.")
    independent, dependent = zip(*map(_block, blocks), strict=True)
    if any(own != independent[0] for own in independent):
        raise InputError("its blocks have different bins. Use the file as HEPData wrote it.")
    name = names[0] if names else ""
    return {"name": name, "independent_variables": independent[0], "dependent_variables": list(dependent)}


def _is_headings(row: list[str]) -> bool:
    """A bin's row ends in a number, or in a dash for none."""
    last = [cell for cell in row if cell][-1]
    return not re.fullmatch(r"[-+<\d.,\s%eE]+", last) or last in "eE"


def _block(rows: list[list[str]]) -> tuple[list[Content], Content]:
    """The independent variables, then the value, then the two sides of each error."""
    headings, *rows = rows
    while not headings[-1]:
        headings.pop()
    if not rows or any(len(row) < len(headings) or any(row[len(headings) :]) for row in rows):
        raise InputError(
            f"the line {','.join(headings)[:80]!r} should be headings, above rows of {len(headings)} cells that end "
            "in numbers. Use the file as HEPData wrote it."
        )
    end = len(headings)
    while end > 2 and headings[end - 2].endswith(" +") and headings[end - 1] == headings[end - 2][:-1] + "-":
        end -= 2
    if any(heading.endswith((" +", " -")) for heading in headings[:end]):
        raise InputError("each error needs the columns `LABEL +` and `LABEL -`, after the one column of values.")
    values = []
    for row in rows:
        errors = [
            {"label": headings[index][:-2], "asymerror": {"plus": row[index], "minus": row[index + 1]}}
            for index in range(end, len(headings), 2)
        ]
        values.append({"value": row[end - 1], "errors": errors})
    independent, index = [], 0
    while index < end - 1:
        heading = headings[index]
        if headings[index + 1 : index + 3] == [f"{heading} LOW", f"{heading} HIGH"]:
            bins = [_range(*row[index : index + 3]) for row in rows]
            index += 3
        else:
            bins = [{"value": row[index]} for row in rows]
            index += 1
        independent.append({"header": _header(heading), "values": bins})
    return independent, {"header": _header(headings[end - 1]), "values": values}


def _range(value: str, low: str, high: str) -> dict[str, str]:
    """Among ranges, a bin that has only a value repeats it as both its edges."""
    return {"value": value} if low == high else {"low": low, "high": high}


def _header(heading: str) -> dict[str, str]:
    with_units = re.fullmatch(r"(.*) \[([^[]*)\]", heading)
    return {"name": with_units[1], "units": with_units[2]} if with_units else {"name": heading}
