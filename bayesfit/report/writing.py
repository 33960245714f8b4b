"""Write the report's files and its page."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import tomli_w
from jinja2 import Environment, PackageLoader, StrictUndefined

from bayesfit.analysis.contents import kind_of_prediction, settings_used
from bayesfit.errors import InputError
from bayesfit.execution.executor import silent
from bayesfit.execution.output import claimed
from bayesfit.files import atomic
from bayesfit.plots.fits import Fit, Fits, chosen, gathered
from bayesfit.plots.mathtext import Parsed
from bayesfit.plots.saving import save
from bayesfit.plots.style import styled
from bayesfit.report.contents import Part, sections
from bayesfit.report.pairs import picker
from bayesfit.report.symbols import Symbols
from bayesfit.result.distribution import NoMeaning
from bayesfit.tables.html import table_content
from bayesfit.tables.names import Names, fit_name
from bayesfit.tables.table import Table
from bayesfit.version import __version__

_MOST_CELLS = 20_000  # a larger table would slow the page, and is left to its files
_PIXELS = 135  # to an inch of a figure, which makes its text as large as the page's


@dataclass
class Item:
    """A part as the page shows it: a figure of some `size`, a `table`, or the reason that it is `missing`."""

    part: Part
    stem: str
    fit: Fit | None = None  # whose it is, among several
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
    names = [name.text for name in chosen(fits, coefficients)] if coefficients else None
    index = folder / "index.html"
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a report is a folder. Choose another output.")
    if not overwrite and folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose another folder, or write into it with --overwrite.")
    with claimed(index, overwrite):
        _clear(index)
        contents = sections(fits, names)
        items: dict[str, list[Item]] = {}
        parsed: Parsed = {}
        for number, (heading, parts) in enumerate(contents.items()):
            progress("report", number / (len(contents) + 1))
            items[heading] = [item for part in parts for item in _written(part, fits, folder, parsed)]
        _write(index, _page(fits, items, names))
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


def _written(part: Part, fits: Sequence[Fit], folder: Path, parsed: Parsed) -> Iterator[Item]:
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
                for suffix, text in (("csv", made.csv()), ("tex", made.latex())):
                    _write(folder / "tables" / f"{item.stem}.{suffix}", text)
            else:
                item.size = [round(_PIXELS * inches) for inches in made.get_size_inches()]
                save(made, *(folder / "figures" / f"{item.stem}.{suffix}" for suffix in ("svg", "pdf")), parsed=parsed)
        yield item


def _write(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def _page(fits: Sequence[Fit], items: dict[str, list[Item]], names: Sequence[str] | None) -> str:
    symbols, loader = Symbols(), PackageLoader("bayesfit.report", "page")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["content"] = lambda table: table_content(table, symbols.named)
    environment.filters["named"] = lambda fit: symbols.named(fit_name(fit.name))
    environment.filters["prose"] = lambda text: symbols.prose(text, [fit_name(fit.name) for fit in fits])
    environment.filters["kind_of_prediction"] = kind_of_prediction
    environment.filters["settings"] = lambda fit: tomli_w.dumps({"fit": settings_used(fit.result)})
    return environment.get_template("index.html").render(
        fits=fits,
        sections=items,
        picker=picker(fits, names, symbols),
        symbols=symbols,
        version=__version__,
        most_cells=_MOST_CELLS,
    )
