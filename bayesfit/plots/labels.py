"""Labels for coefficients: the config's, or the usual symbol of a SMEFiT name, or the name as plain text."""

import re
from collections.abc import Sequence
from functools import cache

import matplotlib
from matplotlib.mathtext import MathTextParser

from bayesfit.errors import InputError

_ROOMY = 36
_LEPTON = {"e": "e", "mu": r"\mu", "ta": r"\tau"}
_KIND = {"3": "(3)", "M": "(-)"}

# For each name, its subscript and superscript. A `p` is the Higgs field.
_SYMBOLS = {
    "Op": (r"\varphi", ""),
    "OpBox": (r"\varphi □", ""),
    "OWWW": ("WWW", ""),
    **{f"Op{f}": (rf"\varphi {f}", "") for f in ("B", "D", "G", "W", "WB", "t", "tb")},
    **{f"O{q}{f}": (q + f, "") for q in "tb" for f in "GWZB"},
    **{f"O{q}p": (rf"{symbol} \varphi", "") for q, symbol in ({"t": "t", "b": "b", "c": "c"} | _LEPTON).items()},
    **{f"Op{name}": (rf"\varphi {symbol}", "") for name, symbol in _LEPTON.items()},
    **{f"Op{q}i": (rf"\varphi {q}", "") for q in "ud"},
    "OpqMi": (r"\varphi q", "(-)"),
    "O3pq": (r"\varphi q", "(3)"),
    "OpQM": (r"\varphi Q", "(-)"),
    "O3pQ3": (r"\varphi Q", "(3)"),
    **{f"O{three}pl{i}": (rf"\varphi l_{i}", "(3)" * len(three)) for i in "123" for three in ("", "3")},
    **{f"O{colour}{spin}qq": ("Qq", f"{spin},{colour}") for colour in "18" for spin in "13"},
    **{f"O{c}{q}t": (f"t{q}", c) for c in "18" for q in "qud"},
    **{f"O{c}q{q}": (f"Q{q}", c) for c in "18" for q in "ud"},
    **{f"O{pair}{c}": (pair, c) for c in "18" for pair in ("QQ", "Qt", "tt")},
    "Obb": ("bb", ""),
    **{f"O{name}{q}": (f"{symbol} {q}", "") for name, symbol in _LEPTON.items() for q in "udb"},
    **{f"O{q}{name}": (f"{q} {symbol}", "") for name, symbol in _LEPTON.items() for q in "qQt"},
    **{f"Ol{i}{q}": (f"l_{i} {q}", "") for i in "123" for q in "udb"},
    **{f"Otl{i}": (f"t l_{i}", "") for i in "123"},
    **{f"O{q}l{i}{key}": (f"{q} l_{i}", kind) for q in "qQ" for i in "123" for key, kind in _KIND.items()},
}


def label(name: str, given: str | None = None) -> str:
    """The text to draw for a coefficient whose config has the label `given`, if any."""
    if given:
        if not matplotlib.rcParams["text.usetex"] and (problem := _mathtext_problem(given)):
            raise InputError(f"coefficients.{name}.label = {given!r} is not valid mathtext: {problem}")
        return given
    leptons = re.fullmatch(r"O(ll|le|ee)([123]{4})", name)
    if not (symbol := leptons.groups() if leptons else _SYMBOLS.get(name)):
        return plain(name)
    return f"$c_{{{symbol[0]}}}^{{{symbol[1]}}}$".replace("^{}", "")


def crowded(labels: Sequence[str]) -> tuple[list[str], float]:
    """Labels to set one above another, and the inches that each needs. In a long list, indices go side by side."""
    if len(labels) <= _ROOMY:
        return list(labels), 0.2
    stacked = re.compile(r"([_^](?:\{[^{}]*\}|\w))(?=[_^])")
    return [stacked.sub(r"\1{}", text) if text.startswith("$") else text for text in labels], 0.165


def plain(text: str) -> str:
    """A user's text, to be drawn as it is written."""
    return text.replace("$", r"\$")


@cache
def _mathtext_problem(text: str) -> str:
    try:
        MathTextParser("path").parse(text)
    except ValueError as error:
        return str(error).strip().splitlines()[-1]
    return ""
