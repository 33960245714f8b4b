"""Write the report's files and its page."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from bayesfit.analysis.scope import NoMeaning
from bayesfit.errors import InputError
from bayesfit.execution.executor import silent
from bayesfit.execution.output import claimed
from bayesfit.files import atomic
from bayesfit.plots.choice import telling
from bayesfit.plots.fits import Fit, Fits, Names, chosen, gathered, label_of
from bayesfit.plots.saving import labels_parsed_once, save
from bayesfit.plots.style import styled
from bayesfit.report import pairs
from bayesfit.report.contents import Part, sections
from bayesfit.tables.table import Table, shown
from bayesfit.version import __version__

_MOST_CELLS = 20_000  # a larger table would slow the page, and is left to its files
_PIXELS = 135  # to an inch of a figure, which makes its text as large as the page's


@dataclass
class Item:
    """A part as the page shows it: a figure of some `size`, a `table`, or the reason that it is `missing`."""

    part: Part
    stem: str
    title: str
    size: list[int] = field(default_factory=list)
    table: Table | None = None
    missing: str = ""


@styled()
def write_report(
    fits: Fits,
    folder: str | Path,
    coefficients: Names = None,
    *,
    overwrite: bool = False,
    progress: Callable[[str, float], None] = silent,
) -> Path:
    """Write every table and figure into `folder`, and return the path of its `index.html`.

    `coefficients` are for the corner plot, the contours and the profiles, which otherwise choose their own.
    """
    fits, folder = gathered(fits), Path(folder)
    names = chosen(fits, coefficients) if coefficients else None
    labels = {name: label_of(fits, name) for name in chosen(fits, None)}  # a bad one is refused before any work
    index = folder / "index.html"
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a report is a folder. Choose another output.")
    if not overwrite and folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose another folder, or write into it with --overwrite.")
    with claimed(index, overwrite), labels_parsed_once():
        _clear(index)
        contents = sections(fits, names)
        items: dict[str, list[Item]] = {}
        for number, (heading, parts) in enumerate(contents.items()):
            progress("report", number / (len(contents) + 1))
            items[heading] = [item for part in parts for item in _written(part, fits, folder)]
        first = names if names and len(names) > 1 else telling(fits, 2)
        offered = [name for name in labels if name in list(dict.fromkeys([*first, *labels]))[: pairs.MOST]]
        page = _environment().get_template("index.html")
        text = page.render(
            fits=fits,
            sections=items,
            offered=offered,
            all_offered=len(offered) == len(labels),
            first=first,
            contours=pairs.packed_contours(fits, offered),
        )
        with atomic(index) as temporary:
            temporary.write_text(text, encoding="utf-8")
        progress("report", 1.0)
    return index


def _clear(index: Path) -> None:
    """Remove an earlier report, so that none of its files is taken for part of this one. Other files stay."""
    with suppress(FileNotFoundError):
        if b'<meta name="generator" content="bayesfit' in (page := index.read_bytes()):
            for path in re.findall(rb'(?:href|src)="((?:figures|tables)/[\w-]+\.\w+)"', page):
                (index.parent / path.decode()).unlink(missing_ok=True)
        index.unlink()
    for name in ("figures", "tables"):
        (index.parent / name).mkdir(exist_ok=True)


def _written(part: Part, fits: Sequence[Fit], folder: Path) -> Iterator[Item]:
    for number, fit in enumerate([None] if part.joint else fits, 1):
        item = Item(part, part.key, part.title)
        if fit and len(fits) > 1:
            item.stem += f"-{number}-{re.sub(r'[^A-Za-z0-9]+', '-', fit.name)[:40]}".rstrip("-")
            item.title += f": {fit.name}"
        try:
            made = part.make(fit or fits)
        except NoMeaning as reason:
            item.missing = str(reason)
        else:
            if isinstance(made, Table):
                item.table = made
                for suffix, text in (("csv", made.csv()), ("tex", made.latex())):
                    (folder / "tables" / f"{item.stem}.{suffix}").write_text(text, encoding="utf-8")
            else:
                item.size = [round(_PIXELS * inches) for inches in made.get_size_inches()]
                save(made, *(folder / "figures" / f"{item.stem}.{suffix}" for suffix in ("svg", "pdf")))
        yield item


def _environment() -> Environment:
    loader = PackageLoader("bayesfit.report", "page")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["shown"] = shown
    environment.globals.update(version=__version__, most_cells=_MOST_CELLS)
    return environment
