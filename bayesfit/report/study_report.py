"""One page that gives an overview of a study, from its summary alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bayesfit.analysis.quoted import Quoted
from bayesfit.plots.figures.masses import masses_of
from bayesfit.plots.figures.trend import known_names, trend_of
from bayesfit.plots.label_cache import Parsed
from bayesfit.plots.style import MOST_SERIES, styled
from bayesfit.report.articles import write_figure, write_text
from bayesfit.report.fit_report import templates
from bayesfit.report.folder import INDEX, drafted
from bayesfit.result.verdict import rests_on_prior
from bayesfit.studies.summary import Member, Studied, axes_of, read_summary
from bayesfit.tables.cells import interval_texts, rounded
from bayesfit.tables.names import Names
from bayesfit.version import __version__

_PANELS = 8  # coefficients in a figure, unless others are asked for
_MOST_FIGURES = 12


@styled()
def write_study_report(
    study: Studied, folder: str | Path, coefficients: Names = None, *, overwrite: bool = False
) -> Path:
    """Write the overview into `folder`, and return the path of its `index.html`. `coefficients` are for the figures."""
    members, folder = read_summary(study), Path(folder)
    drawn = list(_figures(members, coefficients))
    parsed: Parsed = {}
    with drafted(folder, overwrite) as draft:
        figures = []
        for number, (title, note, figure) in enumerate(drawn, 1):
            stem = f"study-{number}"
            figures.append((stem, title, note, write_figure(figure, draft, stem, parsed)))
        page = templates().get_template("study.html")
        title = (Path(study) if isinstance(study, str | Path) else study.folder).resolve().name
        write_text(draft / INDEX, page.render(title=title, figures=figures, version=__version__, **_content(members)))
    return folder / INDEX


def _figures(members: Sequence[Member], coefficients: Names) -> Iterator[tuple[str, str, Figure]]:
    """The mass scans, and then the largest families along each of their axes."""
    scans = [member for member in members if member.is_mass_scan]
    if scans:
        yield "Mass reach", "", masses_of(scans, None)
    fits = [member for member in members if not member.is_mass_scan]
    if coefficients:
        known_names(members, coefficients)  # which refuses one that no fit has
    views = []
    for family, _ in Counter(member.family for member in fits).most_common():
        own = [member for member in fits if member.family == family]
        if not coefficients or any(name in member.bounds for member in own for name in coefficients):
            views += [(own, axis) for axis in axes_of(own)]
    for own, axis in views[:_MOST_FIGURES]:
        shown, held = _few_series(own, axis)
        options = axes_of(shown)[axis]
        known = list(dict.fromkeys(name for member in shown for name in member.bounds))
        names = [name for name in coefficients if name in known] if coefficients else _most_moved(shown, known)
        if not names:
            continue
        title = f"Bounds against {axis}"
        if axis.startswith("word "):
            title = f"{own[0].family}: bounds from {options[0]} to {options[-1]}"
        note = f"The other axes are held at: {', '.join(held)}. " if held else ""
        if len(names) < len(known) and not coefficients:
            note += f"These are the {len(names)} of {len(known)} coefficients whose widths differ most."
        yield title, note, trend_of(shown, names, axis)


def _few_series(members: list[Member], axis: str) -> tuple[list[Member], list[str]]:
    """Hold other axes, the last first, until what is left can be told apart by colour. Also returns their options."""
    held: list[str] = []
    while True:
        others = [name for name in axes_of(members) if name != axis]
        if len({tuple(member.options[name] for name in others) for member in members}) <= MOST_SERIES:
            return members, held
        last = max(reversed(others), key=lambda name: len(axes_of(members)[name]) > MOST_SERIES)
        # The option that leaves the most places along the axis.
        places = Counter(option for option, _ in dict.fromkeys((m.options[last], m.options[axis]) for m in members))
        [(option, _)] = places.most_common(1)
        members = [member for member in members if member.options[last] == option]
        held.append(option)


def _most_moved(members: Sequence[Member], names: list[str]) -> list[str]:
    def spread(name: str) -> float:
        bounds = [member.bounds[name] for member in members if name in member.bounds]
        widths = [own.width for own in bounds if own.width > 0 and not rests_on_prior(own.marks)]
        return float(np.std(np.log(widths))) if widths else -1.0

    leading = sorted(names, key=spread, reverse=True)[:_PANELS]
    return [name for name in names if name in leading]


def _content(members: Sequence[Member]) -> dict[str, Any]:
    """The bounds are data for the page's script, which shows those of one coefficient at a time."""
    bounds: dict[str, dict[int, dict[str, Any]]] = {}
    for row, member in enumerate(members):
        for name, bound in member.bounds.items():
            bounds.setdefault(name, {})[row] = _cells(bound)
    return {
        "members": members,
        "failed": [member for member in members if not member.trusted],
        "methods": Counter(member.method for member in members),
        "bounds": bounds,
    }


def _cells(bound: Quoted) -> dict[str, Any]:
    """A bound sorts by its lower end, which for a mass scan is the limit."""
    return {
        "parts": interval_texts(bound),
        "low": bound.low if np.isfinite(bound.low) else None,
        "width": rounded(bound.width, bound.width) if np.isfinite(bound.width) else None,
        "marks": "; ".join(bound.marks),
    }
