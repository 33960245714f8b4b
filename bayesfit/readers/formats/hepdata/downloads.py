"""What HEPData offers for download, brought to the layout of its YAML tables: JSON, and a whole submission."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from bayesfit.errors import InputError, suggest
from bayesfit.parsed import items, number, required

Content = dict[str, Any]


def is_json(content: Mapping[str, Any]) -> bool:
    return {"headers", "values"} <= content.keys()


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
        name, span = str(required(header, "name")), number(header.get("colspan", 1), "colspan")
        if not 1 <= span <= len(items(rows[0], "y")):
            raise InputError(f"the header {name!r} spans {span:g} columns, which the table does not have.")
        headers += [header_of(name)] * int(span)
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


def header_of(heading: str) -> dict[str, str]:
    with_units = re.fullmatch(r"(.*) \[([^[]*)\]", heading)
    return {"name": with_units[1], "units": with_units[2]} if with_units else {"name": heading}
