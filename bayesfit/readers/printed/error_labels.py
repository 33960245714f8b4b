"""What the label of an error claims. Only the numbers can confirm that an error is a total."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

_STATISTICAL = {"sta", "stat", "stats", "statistic", "statistics", "statistical"}
_SYSTEMATIC = {"sys", "syst", "systs", "systematic", "systematics", "systematical"}
_TOTAL = {"tot", "total"}
_TOTAL_IF_ALONE = _TOTAL | {"all", "comb", "combined", "full", "overall", "sum"}
_OF_THE_DATA = {"data", "poisson", "corr", "correlated", "uncor", "uncorr", "uncorrelated"}
_FILLING = {
    *("err", "error", "errors", "unc", "uncert", "uncertainty", "uncertainties", "delta", "sigma"),
    *("and", "in", "of", "only", "oplus", "plus", "pm", "quadrature", "abs", "absolute", "rel", "relative"),
    *("mathrm", "rm", "text", "textrm"),
}


@dataclass(frozen=True)
class Label:
    """`scope` is the sort of error that it is, or that it may be the total of. A `bare` label names no source.

    `total` is "plain" for such as `Total` or `Total syst.`, and "qualified" for such as `Total experimental`.
    """

    text: str
    scope: Literal["statistical", "systematic", "any"] = "any"
    bare: bool = False
    total: Literal["plain", "qualified"] | None = None

    @classmethod
    def of(cls, text: str) -> "Label":
        words = [word for word in split(text) if word not in _FILLING]
        statistical, systematic = (not known.isdisjoint(words) for known in (_STATISTICAL, _SYSTEMATIC))
        bare = set(words) <= _STATISTICAL | _SYSTEMATIC | _TOTAL_IF_ALONE
        both = statistical and systematic and (bare or words[0] in _STATISTICAL | _TOTAL)
        total = None
        if both or not (_TOTAL_IF_ALONE if bare else _TOTAL).isdisjoint(words):
            total = "plain" if bare else "qualified"
        scope = "any"
        if systematic and not both:
            scope = "systematic"
        elif statistical and not both and (bare or set(words) <= _STATISTICAL | _OF_THE_DATA):  # unlike "MC stat"
            scope = "statistical"
        return cls(text, scope, bare, total)  # type: ignore[arg-type]

    @property
    def statistical(self) -> bool:
        return self.scope == "statistical"

    @property
    def uncorrelated(self) -> bool:
        return any(word.startswith("uncor") for word in split(self.text))

    @property
    def grand_total(self) -> bool:
        return self.total == "plain" and self.scope == "any"

    @property
    def luminosity(self) -> bool:
        return not self.total and any(word.startswith("lumi") for word in split(self.text))

    @property
    def apart(self) -> bool:
        """Whether papers often quote this source beside their total, and not within it."""
        return not self.total and any(word.startswith(("lumi", "beam", "theo")) for word in split(self.text))

    def may_hold(self, other: "Label") -> bool:
        """Whether an error with this label can be a total that includes the other."""
        if self.apart and not other.apart:
            return False
        if self.scope == "any":
            return True
        return self.statistical == other.statistical


def scope_of_title(title: str) -> Literal["statistical", "systematic", "total"] | None:
    """Which errors a matrix describes, if its title says so."""
    words = split(title)
    statistical, systematic = (not known.isdisjoint(words) for known in (_STATISTICAL, _SYSTEMATIC))
    if not {"no", "not", "without", "excl", "excluding", "except"}.isdisjoint(words):
        return None
    if statistical != systematic:
        return "statistical" if statistical else "systematic"
    # In "total cross section" the word says nothing about errors.
    if statistical or re.search(r"\btot(al)? (corr|cov|unc|err)", " ".join(words)):
        return "total"
    return None


def split(text: str) -> list[str]:
    """The words in lower case: `sysPhotonID` has sys, photon and id."""
    text = unicodedata.normalize("NFKC", text)
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)]
