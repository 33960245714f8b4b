"""Names and labels as matplotlib is to draw them, and the room that they take."""

import re
from typing import Any

import matplotlib
from matplotlib.axes import Axes

from bayesfit.plots.style import enlargement
from bayesfit.tables.cells import Name
from bayesfit.tables.safe_latex import escaped
from bayesfit.tables.symbols import as_mathtext, mathtext_problem, usual_symbol


def label(name: Name) -> str:
    """The label, or the name as plain text if it has none that can be drawn."""
    if "$" not in name.label:
        return literal(name.label or name.text)
    if matplotlib.rcParams["text.usetex"]:
        # matplotlib's own preamble has no amssymb.
        return name.label.replace(r"\Box", r"\mathrm{Box}") if name.label == usual_symbol(name.text) else name.label
    if name.label != usual_symbol(name.text) and mathtext_problem(name.label):
        return literal(name.text)
    return as_mathtext(name.label)


def literal(text: str) -> str:
    """A user's text, to be drawn as it is written."""
    return escaped(text) if matplotlib.rcParams["text.usetex"] else text.replace("$", r"\$")


def note(ax: Axes, text: str, place: tuple[float, float], offset: tuple[float, float], **style: Any) -> None:
    """Text at a fraction of the axes, moved by some points, which grow with the font."""
    moved = offset[0] * enlargement(), offset[1] * enlargement()
    ax.annotate(text, place, moved, xycoords="axes fraction", textcoords="offset points", **style)


def text_width(*texts: str) -> float:
    """Roughly that of the longest, in inches at our size. It only budgets room, and is quicker than measuring."""
    return max(map(_line_width, (line for text in texts for line in text.splitlines())), default=0.0)


def _line_width(text: str) -> float:
    if text.count("$") > 1:
        text = re.sub(r"\\[a-zA-Z]+", "x", re.sub(r"[{}^_$]", "", text))
    return sum(0.082 if letter.isupper() else 0.058 for letter in text)
