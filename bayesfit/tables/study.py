"""The table of a study's bounds."""

from collections.abc import Sequence

from bayesfit.studies.summary_file import COLUMNS, Row, bound_in
from bayesfit.studies.variations import Fit
from bayesfit.tables.table import Table


def summary_table(finished: Sequence[tuple[Fit, list[Row]]], axes: Sequence[str]) -> Table:
    """As CSV it is summary.csv. Each row has its own fit's verdict, so the table has no caveats."""
    lines, read = [], []
    for fit, rows in finished:
        for row in rows:
            lines.append([fit.name, *(row[column] for column in COLUMNS[1:]), *map(fit.options.get, axes)])
            verdict = ". ".join(filter(None, ["good" if row["trusted"] else "failed", row["caveats"]]))
            read.append([fit.name, row["name"], bound_in(row), row["method"], verdict])
    title = "95% bounds of every fit"
    reading = Table.of(title, ["fit", "name", "bound", "method", "verdict"], read, about=None)
    return Table.of(title, [*COLUMNS, *(f"vary.{axis}" for axis in axes)], lines, about=None).read_as(reading)
