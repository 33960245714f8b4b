"""The report of one fit, or of a few side by side."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from jinja2 import Environment, PackageLoader, StrictUndefined

from bayesfit.analysis.coefficients import kind_of_prediction, settings_used
from bayesfit.arrays import Arrays
from bayesfit.execution.executor import Executor, silent
from bayesfit.plots.choice import shown_names
from bayesfit.plots.fits import DrawnFit, GivenFits, gathered
from bayesfit.plots.label_cache import Parsed
from bayesfit.plots.style import styled
from bayesfit.report.articles import write_articles, write_text
from bayesfit.report.folder import INDEX, drafted
from bayesfit.report.outlines import Symbols
from bayesfit.report.picker import picker
from bayesfit.report.sections import sections
from bayesfit.tables.html import table_content
from bayesfit.tables.names import Names, fit_name, labelled
from bayesfit.version import __version__

_MOST_CELLS = 20_000  # a larger table would slow the page, and is left to its files


@styled()
def write_report(
    fits: GivenFits,
    folder: str | Path,
    coefficients: Names = None,
    *,
    overwrite: bool = False,
    jobs: int = 1,
    progress: Callable[[str, float], None] = silent,
) -> Path:
    """Write every table and figure into `folder`, and return the path of its `index.html`.

    `coefficients` are for the corner plot, the contours and the profiles, which otherwise choose their own. The
    sections are shared among `jobs` cores.
    """
    fits, folder = gathered(fits), Path(folder)
    names = [name.text for name in shown_names(fits, coefficients)] if coefficients else None
    inputs = [path for fit in fits for path in fit.result.problem.source.hashes]
    with drafted(folder, overwrite, inputs) as draft:
        write_text(draft / INDEX, _page(fits, names, draft, Executor(jobs, progress)))
    return folder / INDEX


def templates() -> Environment:
    loader = PackageLoader("bayesfit.report", "page")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)


def _page(fits: Sequence[DrawnFit], names: Sequence[str] | None, folder: Path, executor: Executor) -> str:
    """Each section is a task that writes its files and returns its HTML, and so is the picker."""
    coefficients = labelled(fit.result.problem for fit in fits).values()
    symbols = Symbols([*coefficients, *(fit_name(fit.name) for fit in fits)])
    contents = sections(fits, names)
    parsed: Parsed = {}

    def task(number: int, _: object) -> Arrays:
        with styled():
            if number == 0:
                pairs = picker(fits, names, symbols)
                html = _rendered("picker.html", fits, symbols, picker=pairs) if pairs else ""
            else:
                topics = list(contents.values())[number - 1]
                articles = [article for topic in topics for article in write_articles(topic, fits, folder, parsed)]
                html = _rendered("section.html", fits, symbols, articles=articles, most_cells=_MOST_CELLS)
        return {"html": np.frombuffer(html.encode(), dtype=np.uint8)}

    pairs, *texts = (made["html"].tobytes().decode() for made in executor.map("report", task, range(len(contents) + 1)))
    by_heading = dict(zip(contents, texts, strict=True))
    return _rendered("index.html", fits, symbols, sections=by_heading, picker=pairs, version=__version__)


def _rendered(template: str, fits: Sequence[DrawnFit], symbols: Symbols, **values: Any) -> str:
    environment = templates()
    environment.filters["content"] = lambda table: table_content(table, symbols.named)
    environment.filters["named"] = lambda fit: symbols.named(fit_name(fit.name))
    environment.filters["prose"] = lambda text: symbols.prose(text, [fit_name(fit.name) for fit in fits])
    environment.filters["kind_of_prediction"] = kind_of_prediction
    environment.filters["settings"] = lambda fit: tomli_w.dumps({"fit": settings_used(fit.result)})
    return environment.get_template(template).render(fits=fits, symbols=symbols, **values)
