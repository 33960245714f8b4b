"""SMEFiT's measurement (YAML) and theory (JSON) files."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.config.data import DatasetEntry
from bayesfit.errors import InputError, located, suggest
from bayesfit.model.expression import Expression
from bayesfit.model.likelihood.uncertainty import Origin, Uncertainty
from bayesfit.model.polynomial import Polynomial, parse_terms
from bayesfit.parsed import columns, numbers, required
from bayesfit.readers.measurement import Measurement
from bayesfit.readers.printed.error_bars import Error, require_names
from bayesfit.readers.printed.error_labels import Label
from bayesfit.readers.printed.sources import SHIFT, UNCORRELATED, WITHIN_DATASET, uncertainties_of
from bayesfit.readers.printed.up_and_down import paired
from bayesfit.readers.theory import Theory
from bayesfit.spelling import comparable

STATISTICAL = "stat"
# Any key but a name or a product of two names is an expression.
_EXPRESSION = re.compile(r"[-+/(]|\*.*\*|(^|\*)\s*[\d.]+(e\d+)?\s*($|\*)")


def parse_measurement(content: Mapping[str, Any], entry: DatasetEntry) -> Measurement:
    """The dataset's `errors` chooses among `stat` and the systematics' names."""
    size = _count(content, "num_data", 1)
    values, statistical = (numbers(required(content, key), key, size) for key in ("data_central", "statistical_error"))
    parts = [Uncertainty(STATISTICAL, "statistical", sigmas=np.abs(statistical)), *_systematics(content, size)]
    if entry.errors is not None:
        require_names(entry.errors, list(dict.fromkeys(part.name for part in parts)), "errors")
        parts = [part for part in parts if part.name in entry.errors]
    parts = _with_pairs_joined([part for part in parts if part.variances.any()], entry.pairs)
    given = content.get("luminosity")  # only projections use it, and files of colliders without one vary
    return Measurement(
        entry.name,
        values,
        uncertainties=tuple(parts),
        units=content["units"] if isinstance(content.get("units"), str) else "",
        luminosity=float(given) if isinstance(given, int | float) and 0 < given < np.inf else None,
    )


def parse_theory(
    content: Mapping[str, Any], size: int | None, order: str, covariance: bool | str, multiplicative: bool
) -> Theory:
    """`size` is the number of points, if the table has to cover the whole measurement."""
    given = required(content, "best_sm")
    size = size or (len(given) if isinstance(given, list) else 1)
    best_sm = numbers(given, "best_sm", size)
    orders = [key for key, value in content.items() if isinstance(value, dict)]
    if order not in orders:
        raise InputError(f"there is no order {order!r}. {suggest(order, orders)}")
    with located(order):
        table = columns(content[order], size)
        expressions = tuple(filter(_EXPRESSION.search, table))
        for text in expressions:
            Expression(text)  # to refuse a faulty one here, where its file is known
        of_expressions = {(text,): table.pop(text) for text in expressions}
        terms = parse_terms(table) | of_expressions
        table_sm = terms.pop((), None)
        if multiplicative:
            terms = _rescaled(terms, table_sm, best_sm)
    return Theory.of(
        Polynomial.from_terms({(): best_sm} | terms),
        None if covariance is False else _covariance(content, covariance, size),
        scales=None if content.get("scales") is None else numbers(content["scales"], "scales", size),
        expressions=expressions,
    )


def _systematics(content: Mapping[str, Any], size: int) -> list[Uncertainty]:
    count = _count(content, "num_sys", 0)
    given = required(content, "systematics") if count else content.get("systematics") or 0
    shifts = numbers(given, "systematics", *((count, size) if count else np.array(given, dtype=object).shape))
    if not shifts.any():  # a placeholder, which may or may not be counted and named
        return []
    if not count:
        raise InputError("num_sys = 0, but systematics has values that are not zero. Correct num_sys.")
    kinds, names = _words(content, "sys_type", count), _words(content, "sys_names", count)
    rows: dict[tuple[str, str], list[int]] = {}
    for index, (name, kind) in enumerate(zip(names, kinds, strict=True)):
        if name not in UNCORRELATED | WITHIN_DATASET and any((name, own) in rows for own in ("ADD", "MULT")):
            raise InputError(f"sys_names has {name!r} twice. Rename one, or add the two rows.")
        rows.setdefault((name, kind), []).append(index)
    return [_systematic(name, kind, shifts[own]) for (name, kind), own in rows.items()]


def _systematic(name: str, kind: str, shifts: Array) -> Uncertainty:
    if kind not in ("ADD", "MULT"):
        raise InputError(f"sys_type has {kind!r}. Write ADD or MULT.")
    if (usual := comparable(name).upper()) != name and usual in UNCORRELATED | WITHIN_DATASET:
        raise InputError(f"sys_names has {name!r}, which would correlate datasets. Write {usual}.")
    origin: Origin = "theory" if name.startswith("THEORY") else "systematic"
    if name in UNCORRELATED:
        return Uncertainty(name, origin, sigmas=np.linalg.norm(shifts, axis=0), multiplicative=kind == "MULT")
    return Uncertainty(name, origin, shifts=shifts, shared=name not in WITHIN_DATASET, multiplicative=kind == "MULT")


def _with_pairs_joined(parts: list[Uncertainty], choice: bool | None) -> list[Uncertainty]:
    """To SMEFiT each row is a source, and a file's author may have divided both sides by sqrt(2) for that."""
    rows = {part.name: part.sources()[0] for part in parts if part.shared}
    errors = [Error.printed(Label(name), row, -row) for name, row in rows.items()]
    errors, sources = paired(errors, choice, doubted=True)
    result = [part for part in parts if part.name not in sources]
    for error in (error for error in errors if error.name in sources.values()):
        up, down = (part for part in parts if sources.get(part.name) == error.name)
        if up.multiplicative != down.multiplicative:
            raise InputError(f"{up.name!r} and {down.name!r} are one source, so they need the same sys_type.")
        joined = uncertainties_of(replace(error, label=Label(SHIFT + error.name)), correlated=True)
        result += [replace(part, origin=up.origin, multiplicative=up.multiplicative) for part in joined]
    return result


def _count(content: Mapping[str, Any], key: str, least: int) -> int:
    count = float(numbers(required(content, key), key))
    if count < least or not count.is_integer():
        raise InputError(f"{key} = {count:g} should be a whole number, at least {least}.")
    limits.at_most(int(count), limits.POINTS, f"for {key}")
    return int(count)


def _words(content: Mapping[str, Any], key: str, count: int) -> list[str]:
    value = required(content, key)
    words = value if isinstance(value, list) else [value]
    if len(words) != count or None in words:
        raise InputError(f"{key} has {len(words) - words.count(None)} entries, but num_sys = {count}.")
    return [str(word).strip() for word in words]


def _rescaled(terms: dict[tuple[str, ...], Array], table_sm: Array | None, best_sm: Array) -> dict:
    """Scale the EFT terms by the best SM over the SM at the table's own order."""
    if table_sm is None:
        raise InputError("multiplicative corrections need the key 'SM'. Add it, or turn them off.")
    undefined = np.flatnonzero((table_sm == 0) & (best_sm != 0) & np.any(list(terms.values()), axis=0))
    if len(undefined):
        raise InputError(
            f"SM[{undefined[0]}] is zero, so multiplicative corrections are undefined. Drop that bin, or turn them off."
        )
    factor = np.divide(best_sm, table_sm, out=np.ones(len(best_sm)), where=table_sm != 0)
    return {term: column * factor for term, column in terms.items()}


def _covariance(content: Mapping[str, Any], choice: bool | str, size: int) -> Array:
    limits.fits_in_memory(4 * size**2, "The covariance")
    key = f"theory_cov_{'current' if choice is True else choice}"
    if key == "theory_cov_current" and key not in content:
        key = "theory_cov"  # older files have only this one
    if key not in content:
        choices = [other.removeprefix("theory_cov_") for other in content if other.startswith("theory_cov_")]
        remedy = suggest(str(choice), choices) if choices else "Add it, or set theory_covariance = false."
        raise InputError(f"the key {key!r} is missing. {remedy}")
    return numbers(content[key], key, size, size)
