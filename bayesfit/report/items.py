"""Make each part of the report, and write its files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bayesfit.errors import NoMeaning
from bayesfit.files import atomic
from bayesfit.plots.fits import DrawnFit
from bayesfit.plots.label_cache import Parsed
from bayesfit.plots.saving import save
from bayesfit.report.sections import Part
from bayesfit.tables.table import Table

PIXELS = 135  # to an inch of a figure, which makes its text as large as the page's


@dataclass
class Item:
    """A part as the page shows it: a figure of some `size`, a `table`, or the reason that it is `missing`."""

    part: Part
    stem: str
    fit: DrawnFit | None = None  # whose it is, among several
    size: list[int] = field(default_factory=list)
    table: Table | None = None
    missing: str = ""


def written(part: Part, fits: Sequence[DrawnFit], folder: Path, parsed: Parsed) -> Iterator[Item]:
    for number, fit in enumerate([None] if part.joint else fits, 1):
        item = Item(part, part.key)
        if fit and len(fits) > 1:
            item.stem += f"-{number}-{re.sub(r'[^A-Za-z0-9]+', '-', fit.name)[:40]}".rstrip("-")
            item.fit = fit
        try:
            made = part.make(fit or fits)
        except NoMeaning as reason:
            item.missing = str(reason)
        else:
            if isinstance(made, Table):
                item.table = made.reading or made
                for suffix, text in (("csv", made.with_caveats_in_rows().csv()), ("tex", made.latex())):
                    write_text(folder / "tables" / f"{item.stem}.{suffix}", text)
            else:
                item.size = [round(PIXELS * inches) for inches in made.get_size_inches()]
                save(made, *(folder / "figures" / f"{item.stem}.{suffix}" for suffix in ("svg", "pdf")), parsed=parsed)
        yield item


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
