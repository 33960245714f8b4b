"""A table as HTML, for notebooks and the report."""

import math
from collections.abc import Callable, Sequence
from html import escape
from itertools import groupby

from bayesfit.analysis.quoted import Quoted
from bayesfit.tables.cells import Cell, Name, interval_texts, plain, shown
from bayesfit.tables.layout import Layout

Naming = Callable[[Name], str]


def as_html(table: Layout) -> str:
    caveats = "".join(f"<p><b>{escape(caveat)}</b></p>" for caveat in table.caveats)
    notes = "".join(f"<p>{escape(note)}</p>" for note in table.notes + table.advice)
    content = table_content(table, lambda name: escape(name.text))
    return f"{caveats}<table><caption>{escape(table.title)}</caption>{content}</table>{notes}"


def table_content(table: Layout, naming: Naming) -> str:
    """What goes inside the `table` element. `naming` gives the HTML of a name."""
    head = ""
    if table.spans:
        spans = [(len(list(run)), naming(span) if span else "") for span, run in groupby(table.spans[1:])]
        head = _row(["<th></th>"] + [f'<th colspan="{count}" class="span">{text}</th>' for count, text in spans])
    headings = []
    for column, numeric in zip(table.columns, table.numeric, strict=True):
        text = naming(column) if isinstance(column, Name) else escape(column)
        headings.append(f'<th class="number">{text}</th>' if numeric else f"<th>{text}</th>")
    rows = [_row([_cell(cell, naming) for cell in row]) for row in table.rows]
    foot = f"<tfoot>{rows.pop()}</tfoot>" if table.total else ""
    return f"<thead>{head}{_row(headings)}</thead><tbody>{''.join(rows)}</tbody>{foot}"


def _row(cells: Sequence[str]) -> str:
    return f"<tr>{''.join(cells)}</tr>\n"


def _cell(cell: Cell, naming: Naming) -> str:
    if isinstance(cell, Name):
        return f"<td>{naming(cell)}</td>"
    if isinstance(cell, Quoted):
        return _bound(cell)
    value = plain(cell)
    if value is None or isinstance(value, str):
        return f"<td>{escape(value or '')}</td>"
    return f'<td data-value="{value}">{shown(cell)}</td>'


def _bound(quoted: Quoted) -> str:
    """Bounds sort by their width."""
    intervals = " &cup; ".join(f"<span>{escape(text)}</span>" for text in interval_texts(quoted))
    marks = f" <small>{escape(', '.join(quoted.marks))}</small>" if quoted.marks else ""
    value = f' data-value="{quoted.width}"' if math.isfinite(quoted.width) else ""
    return f'<td class="bound"{value}>{intervals}{marks}</td>'
