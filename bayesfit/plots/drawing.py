"""What is done for every figure: its fits are gathered, it is drawn in our style, and it carries their caveats."""

import textwrap
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from bayesfit.plots.fits import DrawnFit, GivenFits, gathered
from bayesfit.plots.lettering import literal, text_width
from bayesfit.plots.style import WARNING, enlargement, styled
from bayesfit.studies.summary import Member

P = ParamSpec("P")
_LINE, _LETTER = 0.19, 0.06  # in inches


def drawing(draw: Callable[Concatenate[list[DrawnFit], P], Figure]) -> Callable[Concatenate[GivenFits, P], Figure]:
    @wraps(draw)
    def finished(fits: GivenFits, *arguments: Any, **options: Any) -> Figure:
        ax: Any = options.get("ax")
        holder = ax and ax.figure  # which `ax` forgets, if panels take its place
        with styled(with_fonts=ax is None):  # the user's axes already have a font
            fits = gathered(fits)
            figure = draw(fits, *arguments, **options)
            if not any(fit.result.caveats for fit in fits):
                return figure
            if ax is None:
                _write_below(figure, fits)
            elif ax in holder.axes:
                _write_within(ax, ax.transAxes, fits)
            else:
                _write_within(holder.subfigs[-1], holder.subfigs[-1].transSubfigure, fits)
            return figure

    return finished


def _caveats(fits: list[DrawnFit], width: float) -> str:
    """Wrapped to `width`, in inches, but never inside a fit's label, which may be mathematics."""
    letters = max(20, int(width / _LETTER / enlargement()))
    lines = []
    for fit in fits:
        lead = f"{fit.label}: " if len(fits) > 1 else ""
        indent = " " * int(text_width(lead) / _LETTER)
        for caveat in fit.result.caveats:
            first, *others = textwrap.wrap(caveat, letters, initial_indent=indent, break_long_words=False)
            lines += [lead + literal(first.lstrip()), *map(literal, others)]
    return "\n".join(lines)


def _write_below(figure: Figure, fits: list[DrawnFit]) -> None:
    """In a strip that is added to the figure."""
    width, height = figure.get_size_inches()
    text = _caveats(fits, width - 0.1)
    strip = (_LINE * len(text.splitlines()) + 0.06) * enlargement()
    share = strip / (height + strip)
    figure.set_size_inches(width, height + strip)
    engine = figure.get_layout_engine()
    if isinstance(engine, ConstrainedLayoutEngine):
        engine.set(rect=(0, share, 1, 1 - share))
    else:
        for ax in figure.axes:
            left, bottom, across, up = ax.get_position().bounds
            ax.set_position((left, share + bottom * (1 - share), across, up * (1 - share)))
    figure.text(0.05 / width, share / 2, text, va="center", color=WARNING, in_layout=False)


def _write_within(place: Any, transform: Any, fits: list[DrawnFit]) -> None:
    """The user's figure has no spare room."""
    text = _caveats(fits, 0.95 * place.bbox.width / place.figure.dpi)
    box = {"fc": "white", "ec": "none", "alpha": 0.8, "pad": 1}
    place.text(0.02, 0.02, text, transform=transform, va="bottom", color=WARNING, bbox=box, zorder=9, in_layout=False)


def captioned(figure: Figure, text: str, members: Sequence[Member]) -> Figure:
    """A study's figure, with a label below all its panels and the caveats that no marker shows."""
    lines = [text]
    for caveat in dict.fromkeys(member.caveats for member in members if member.caveats):
        whose = [member.name for member in members if member.caveats == caveat]
        named = ", ".join(whose) if len(whose) <= 4 else f"{len(whose)} of these fits"
        lines += textwrap.wrap(f"{named}: {caveat}", int(figure.get_figwidth() / 0.062))
    figure.set_figheight(figure.get_figheight() + 0.15 * (len(lines) - 1))
    figure.supxlabel("\n".join(map(literal, lines)), fontsize="medium")
    return figure
