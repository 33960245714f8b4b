"""The usual symbols of coefficients, and whether matplotlib can draw a user's own."""

import re
from collections.abc import Mapping
from functools import cache

from bayesfit.config.schema import Coefficient
from bayesfit.errors import InputError

_LEPTON = {"e": "e", "mu": r"\mu", "ta": r"\tau"}
_KIND = {"3": "(3)", "M": "(-)"}
_BRANCHING_RATIOS = {"BrInv": r"$\mathrm{BR}_\mathrm{inv}$", "BrUnd": r"$\mathrm{BR}_\mathrm{und}$"}

# For each name, its subscript and superscript. A `p` is the Higgs field.
_SYMBOLS = {
    "Op": (r"\varphi", ""),
    "OpBox": (r"\varphi \Box", ""),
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
    **{f"Opl{i}": (rf"\varphi l_{i}", "") for i in "123"},
    **{f"O3pl{i}": (rf"\varphi l_{i}", "(3)") for i in "123"},
    **{f"O{colour}{spin}qq": ("Qq", f"{spin},{colour}") for colour in "18" for spin in "13"},
    **{f"O{c}{q}t": (f"t{q}", c) for c in "18" for q in "qud"},
    **{f"O{c}q{q}": (f"Q{q}", c) for c in "18" for q in "ud"},
    **{f"O{pair}{c}": (pair, c) for c in "18" for pair in ("QQ", "Qt", "tt")},
    **{f"O{pair}{c}": (pair, c) for c in "18" for pair in ("Qb", "tb")},
    "Obb": ("bb", ""),
    # The same for every generation of leptons.
    **{f"O{pair}": (pair, "") for pair in ("ll", "le", "ee", "tl", "lu", "ld")},
    **{f"O{q}l{key}": (f"{q} l", kind) for q in "qQ" for key, kind in _KIND.items()},
    "Opl": (r"\varphi l", ""),
    "O3pl": (r"\varphi l", "(3)"),
    "Ollprime": ("ll", r"\prime"),
    **{f"O{name}{q}": (f"{symbol} {q}", "") for name, symbol in _LEPTON.items() for q in "udb"},
    **{f"O{q}{name}": (f"{q} {symbol}", "") for name, symbol in _LEPTON.items() for q in "qQt"},
    **{f"Ol{i}{q}": (f"l_{i} {q}", "") for i in "123" for q in "udb"},
    **{f"Otl{i}": (f"t l_{i}", "") for i in "123"},
    **{f"O{q}l{i}{key}": (f"{q} l_{i}", kind) for q in "qQ" for i in "123" for key, kind in _KIND.items()},
}


def usual_symbol(name: str) -> str:
    """LaTeX between dollars for a name of SMEFiT's basis, and otherwise nothing."""
    if leptons := re.fullmatch(r"O(ll|le|ee)([123]{4})", name):
        below, above = leptons.groups()
    elif name in _SYMBOLS:
        below, above = _SYMBOLS[name]
    else:
        return ""
    return f"$c_{{{below}}}^{{{above}}}$" if above else f"$c_{{{below}}}$"


def default_label(name: str, sm: float) -> str:
    """A name such as `kt` is a kappa only if it is 1 in the SM."""
    kappa = re.fullmatch(r"k([bcstgFUVWZ]?)(gamma|tau|mu|lambda)?", name)
    if kappa and any(kappa.groups()) and sm == 1:
        letter, greek = kappa.groups()
        return rf"$\kappa_{{{letter}\{greek}}}$" if greek else rf"$\kappa_{{{letter}}}$"
    return _BRANCHING_RATIOS.get(name) or usual_symbol(name)


def as_mathtext(label: str) -> str:
    r"""matplotlib has no \Box, but its fonts have the character."""
    return re.sub(r"\\Box\b", "□", label)


@cache
def mathtext_problem(label: str) -> str:
    """Why matplotlib cannot draw a label, or nothing if it can."""
    if "$" not in label:
        return ""
    from matplotlib.cbook import is_math_text
    from matplotlib.mathtext import MathTextParser

    if not is_math_text(label):
        return "a $ has no partner."
    try:
        for line in as_mathtext(label).split("\n"):
            MathTextParser("path").parse(line)
    except ValueError as error:
        return str(error).strip().splitlines()[-1]
    except RecursionError:
        return "it is nested too deeply."
    return ""


def check_labels(coefficients: Mapping[str, Coefficient]) -> None:
    """Refuse a label that figures cannot draw. matplotlib is imported only for one with mathematics."""
    for name, coefficient in coefficients.items():
        if coefficient.label and (problem := mathtext_problem(coefficient.label)):
            from matplotlib import rcParams

            if not rcParams["text.usetex"]:  # LaTeX knows more commands
                raise InputError(f"coefficients.{name}.label = {coefficient.label!r} is not valid mathtext: {problem}")
