"""The articles of a page, each a figure or a table, and their files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from bayesfit.errors import NoMeaning
from bayesfit.files import atomic
from bayesfit.plots.fits import DrawnFit
from bayesfit.plots.label_cache import Parsed
from bayesfit.plots.saving import save
from bayesfit.report.sections import Topic
from bayesfit.tables.table import Table

_PIXELS = 135  # to an inch of a figure, which makes its text as large as the page's


@dataclass
class Article:
    """A topic as the page shows it: a figure of some `size`, a `table`, or the reason that it is `missing`."""

    topic: Topic
    stem: str
    fit: DrawnFit | None = None  # whose it is, among several
    size: list[int] = field(default_factory=list)
    table: Table | None = None
    missing: str = ""


def write_articles(topic: Topic, fits: Sequence[DrawnFit], folder: Path, parsed: Parsed) -> Iterator[Article]:
    for number, fit in enumerate([None] if topic.joint else fits, 1):
        article = Article(topic, topic.key)
        if fit and len(fits) > 1:
            article.stem += f"-{number}-{re.sub(r'[^A-Za-z0-9]+', '-', fit.name)[:40]}".rstrip("-")
            article.fit = fit
        try:
            made = topic.make(fit or fits)
        except NoMeaning as reason:
            article.missing = str(reason)
        else:
            if isinstance(made, Table):
                article.table = made.reading or made
                write_text(folder / f"tables/{article.stem}.csv", made.with_caveats_in_rows().csv())
                write_text(folder / f"tables/{article.stem}.tex", made.latex())
            else:
                article.size = write_figure(made, folder, article.stem, parsed)
        yield article


def write_figure(figure: Figure, folder: Path, stem: str, parsed: Parsed) -> list[int]:
    """Returns its width and height on the page."""
    save(figure, folder / f"figures/{stem}.svg", folder / f"figures/{stem}.pdf", parsed=parsed)
    return [round(_PIXELS * inches) for inches in figure.get_size_inches()]


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
