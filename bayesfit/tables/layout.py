"""What people see of a table, whether as text, as HTML or as LaTeX."""

from dataclasses import dataclass

from bayesfit.tables.cells import Cell, Name, is_text


@dataclass(frozen=True)
class Layout:
    """The first column names the row.

    `caveats` are those of the fits that it is about. If `total`, the last row sums up the others. `spans` has, for
    each column, the name above its heading, if any.

    A paper has no use for `advice` to its author, and can do without the `spare` columns if they do not fit.
    """

    title: str
    columns: tuple[str | Name, ...]
    rows: tuple[tuple[Cell, ...], ...]
    notes: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    total: bool = False
    spans: tuple[Name | None, ...] = ()
    advice: tuple[str, ...] = ()
    spare: tuple[str, ...] = ()

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds no text."""
        return [not any(is_text(row[i]) for row in self.rows) for i in range(len(self.columns))]
