"""Users' text and labels as LaTeX that is safe to compile, and the room that they take."""

import re
import unicodedata

from bayesfit.tables.symbols import mathtext_problem

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_SYMBOLS = (
    "varepsilon varphi vartheta varrho ell Box prime dagger infty partial nabla pm mp times cdot ast star oplus otimes "
    "to rightarrow leq geq sim approx perp parallel langle rangle sin cos tan log ln exp"
)
_DECORATIONS = (
    "mathrm mathcal mathbf mathit mathsf mathtt mathbb mathfrak boldsymbol rm cal text bar hat tilde vec dot overline "
    "widehat widetilde sqrt frac left right"
)
_SIGNS = {  # which pdflatex does not know as characters
    "MINUS SIGN": "-",
    "LESS-THAN OR EQUAL TO": r"\leq",
    "GREATER-THAN OR EQUAL TO": r"\geq",
    "SQUARE ROOT": r"\surd",
    "INFINITY": r"\infty",
    "SCRIPT SMALL L": r"\ell",
}
_COMMANDS = {*_GREEK.split(), *_SYMBOLS.split(), *_DECORATIONS.split(), ",", ";", "!", " ", "%", "{", "}"}
_COMMAND = re.compile(r"\\([A-Za-z]+|.)")

_WIDTHS = {
    0.29: "il.,:;'![]",
    0.34: " -",
    0.40: "fjrst()I",
    0.45: "cez",
    0.51: "0123456789ago/*",
    0.57: "bdhknpquvxy",
    0.79: "ABCDEFGHJKLNOPQRSTUVXYZw_",
    1.04: "MW@",
}
_EMS = {character: width for width, characters in _WIDTHS.items() for character in characters}


def _greek_letter(command: str) -> str:
    case = "CAPITAL" if command[0].isupper() else "SMALL"
    return unicodedata.lookup(f"GREEK {case} LETTER {command.upper().replace('LAMBDA', 'LAMDA')}")


_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", "\r": " "}
    | {_greek_letter(command): rf"\ensuremath{{\{command}}}" for command in _GREEK.split()}
    | {unicodedata.lookup(name): rf"\ensuremath{{{sign}}}" for name, sign in _SIGNS.items()}
)


def escaped(text: str) -> str:
    """Text that prints as it is written."""
    return text.translate(_ESCAPES)


def typeset(label: str) -> str | None:
    """A label with its mathematics kept, or `None` unless that is all well formed and of commands that only print."""
    parts = label.split("$")
    if len(parts) % 2 == 0 or not all(map(_harmless, parts[1::2])) or mathtext_problem(label):
        return None
    return "".join(f"${part}$" if index % 2 else escaped(part) for index, part in enumerate(parts))


def _harmless(mathematics: str) -> bool:
    if not _COMMANDS.issuperset(_COMMAND.findall(mathematics)):
        return False
    # TeX reads ^^5c as a backslash, and mathtext does not look inside \text.
    if "^^" in mathematics or re.search(r"\\text(?!\{[A-Za-z0-9 ,.()+-]*\})", mathematics):
        return False
    return bool(re.fullmatch(r"[A-Za-z0-9 _^{}()\[\]+\-*/=<>|,.:;!']+", _COMMAND.sub(" ", mathematics)))


def text_ems(text: str) -> float:
    """An upper estimate of the width of plain text in Computer Modern, in ems."""
    return sum(_EMS.get(character, 0.84) for character in text)


def label_ems(label: str) -> float:
    """Likewise for a label. It counts indices at their full size, which leaves room for the spaces around signs."""
    visible = re.sub(r"[{}^_$]", "", _COMMAND.sub("X", label))
    return text_ems(visible) + 0.6 * len(re.findall(r"[-+=<>]", visible))
