"""The ways in which people type one sign or one name."""

import re
import unicodedata
from collections.abc import Iterable

from bayesfit.errors import InputError

# What word processors and PDF files put in the place of a minus sign.
DASHES = (
    "\N{MINUS SIGN}\N{HYPHEN}\N{NON-BREAKING HYPHEN}\N{FIGURE DASH}\N{EN DASH}\N{EM DASH}\N{HORIZONTAL BAR}"
    "\N{MODIFIER LETTER MINUS SIGN}\N{HEAVY MINUS SIGN}\N{SMALL HYPHEN-MINUS}\N{FULLWIDTH HYPHEN-MINUS}"
)
_SIGNS = str.maketrans(dict.fromkeys(DASHES, "-") | {"\N{FULLWIDTH PLUS SIGN}": "+"})
_INFINITY = re.compile(r"(?<!\w)\.(inf|Inf|INF)\b|\N{INFINITY}")  # HEPData's downloads keep YAML's `.inf`


def plain(text: str) -> str:
    """With signs and infinity as Python writes them."""
    return _INFINITY.sub("inf", text.translate(_SIGNS))


def comparable(name: str) -> str:
    """A name without its case and spacing, to compare with others. `eta_1_2` stays apart from `eta_12`."""
    words = re.findall(r"[^-\s_.]+", plain(unicodedata.normalize("NFKC", name)).casefold())
    sign = "-" if plain(name).rstrip().endswith("-") else ""  # as in `W-`, where it is no hyphen
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words)) + sign


def require_one_spelling(systematics: Iterable[tuple[str, str]]) -> None:
    """Each is a dataset's name and its systematic's. One spelled in two ways would be fitted as two sources."""
    first: dict[str, tuple[str, str]] = {}
    for dataset, name in systematics:
        other_dataset, other = first.setdefault(comparable(name), (dataset, name))
        if other != name:
            raise InputError(
                f"the systematics {other!r} of dataset {other_dataset!r} and {name!r} of dataset {dataset!r} differ "
                "only in case or spacing. If they are one source, spell them alike. If not, rename one."
            )
