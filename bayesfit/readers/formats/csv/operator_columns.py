"""Whether a CSV column is an operator. An error that passed for one would be set to zero, and so be dropped."""

import re
from collections.abc import Sequence

from bayesfit.basis.definitions import Basis
from bayesfit.config.data import DatasetEntry
from bayesfit.config.schema import Config
from bayesfit.errors import InputError, suggest
from bayesfit.files import Files
from bayesfit.readers.printed.error_bars import unsettled

# The usual bases name a coefficient for its fields and flavours: ctG, cHq3, OQq81, C_lq1_2223 or C9_bsmumu.
_FIELD = "phi|Phi|varphi|box|Box|tilde|til|prime|gamma|tau|mu|ta|Re|Im|re|im|[ABCDFGHILMQRSTVWZbcdeghijlpqtuwz]"
_WITH_PREFIX = rf"(?!C[LMRST]|[cC]hi2)[cCO][\d_]*(({_FIELD})[\d_]*){{0,5}}"
_WET = r"C[^\W_]+_[bsdcu]{2}\w*"
_BOSONIC = "phi(Box|D)?|(phi(G|W|B|WB)|G|W)(tilde)?"
_FERMIONIC = "[eud](phi|[GWB])|phi([lq][13]|[eud]|ud)|[lqeud]{2}[138]?|ledq|quqd[18]|lequ[13]|llphiphi"
_OF_A_BASIS = re.compile(rf"(Im_)?({_WITH_PREFIX}|{_WET}|{_BOSONIC}|({_FERMIONIC})_\d+)")


def require_operators(
    terms: Sequence[str], errors: Sequence[str] | None, entry: DatasetEntry, config: Config, files: Files
) -> None:
    """Refuse the headings that nothing accounts for. `errors` are the table's, if it is a measurement."""
    factors = {factor.strip() for term in terms if "*" in term for factor in term.split("*")}
    known = factors | config.coefficients.keys() | entry.rename.keys()
    unknown = [term for term in terms if "*" not in term and term not in known and not _OF_A_BASIS.fullmatch(term)]
    if not unknown:
        return
    known |= _defined(config, files)
    unknown = [term for term in unknown if term not in known]
    if not unknown:
        return
    cause = (
        f"the column {unknown[0]!r} is neither a known error nor an operator that the config or a known basis has. "
        f"If it is an operator, list it under [coefficients], if only as {{ value = 0.0 }}. "
        f"{suggest(unknown[0], config.coefficients)}"
    )
    if errors is None:
        raise InputError(f"{cause} Errors of a prediction go in `theory_error`, and `ignore_columns` skips a column.")
    readings = {
        "if they are errors, independent between bins": {"errors": [*errors, *unknown]},
        "if they are errors that move all bins together": {"correlated": unknown},
        "if they play no part": {"ignore_columns": unknown},
    }
    raise unsettled(f"{cause} Such columns: {', '.join(unknown)}.", readings)


def _defined(config: Config, files: Files) -> set[str]:
    """The operators of the config's rotation, of its basis for running, and of SMEFiT's basis."""
    names = set(Basis.named("smefit", files).from_warsaw)
    if config.model.running:
        names |= Basis.named(config.model.running.basis, files).from_warsaw.keys()
    if config.model.rotation:
        names |= set(map(str, files.json(config.model.rotation).get("xpars") or ()))
    return names
