"""Names and labels as matplotlib is to draw them."""

import matplotlib

from bayesfit.tables.cells import Name
from bayesfit.tables.safe_latex import escaped
from bayesfit.tables.symbols import as_mathtext, mathtext_problem, usual_symbol


def label(name: Name) -> str:
    """The label, or the name as plain text if it has none that can be drawn."""
    if "$" not in name.label:
        return plain(name.label or name.text)
    if matplotlib.rcParams["text.usetex"]:
        # matplotlib's own preamble has no amssymb.
        return name.label.replace(r"\Box", r"\mathrm{Box}") if name.label == usual_symbol(name.text) else name.label
    if name.label != usual_symbol(name.text) and mathtext_problem(name.label):
        return plain(name.text)
    return as_mathtext(name.label)


def plain(text: str) -> str:
    """A user's text, to be drawn as it is written."""
    return escaped(text) if matplotlib.rcParams["text.usetex"] else text.replace("$", r"\$")
