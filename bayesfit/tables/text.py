"""A table as aligned text."""

import textwrap

from bayesfit.tables.cells import shown
from bayesfit.tables.layout import Layout


def as_text(table: Layout) -> str:
    """Columns are as wide as they need to be. The caveats come before the numbers."""
    headings = [[shown(column) for column in table.columns]]
    if table.spans:
        headings.insert(0, [span.text if span else "" for span in table.spans])
    body = [[shown(cell) for cell in row] for row in table.rows]
    widths = [max(map(len, column)) for column in zip(*headings, *body, strict=True)]
    rule = ["-" * width for width in widths]
    specs = [f">{width}" if numeric else f"<{width}" for numeric, width in zip(table.numeric, widths, strict=True)]
    lines = ["  ".join(map(format, line, specs)).rstrip() for line in (*headings, rule, *body)]
    notes = map(_wrapped, table.notes + table.advice)
    return "\n".join([table.title, *map(_wrapped, table.caveats), *lines, *notes]) + "\n"


def _wrapped(note: str) -> str:
    return textwrap.fill(note, 120, break_long_words=False, break_on_hyphens=False)
