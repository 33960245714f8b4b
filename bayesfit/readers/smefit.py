"""SMEFiT's measurement (YAML) and theory (JSON) files."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.errors import InputError, located, suggest
from bayesfit.model.polynomial import Polynomial, parse_terms
from bayesfit.parsed import columns, entry, numbers
from bayesfit.readers.parts import UNCORRELATED, WITHIN_DATASET, Measurement, Theory


def parse_measurement(content: Mapping[str, Any]) -> Measurement:
    size, count = _count(content, "num_data", 1), _count(content, "num_sys", 0)
    values, statistical = (numbers(entry(content, k), k, size) for k in ("data_central", "statistical_error"))
    given = content.get("luminosity")  # only projections use it, and files of colliders without one vary
    luminosity = float(given) if isinstance(given, int | float) and 0 < given < np.inf else None
    rows = entry(content, "systematics") if count else content.get("systematics") or 0
    systematics = numbers(rows, "systematics", *((count, size) if count else np.array(rows, dtype=object).shape))
    if not systematics.any():  # a placeholder, which may or may not be counted and named
        return Measurement.of(values, statistical=statistical, luminosity=luminosity)
    if not count:
        raise InputError("num_sys = 0, but systematics has values that are not zero. Correct num_sys.")
    kinds = _words(content, "sys_type", count)
    for kind in set(kinds) - {"ADD", "MULT"}:
        raise InputError(f"sys_type has {kind!r}. Write ADD or MULT.")
    names = _words(content, "sys_names", count)
    for name in names:
        if name != name.upper() and name.upper() in UNCORRELATED | WITHIN_DATASET:
            raise InputError(f"sys_names has {name!r}, which would correlate datasets. Write {name.upper()}.")
    return Measurement(values, statistical, systematics, names, np.array(kinds) == "MULT", luminosity=luminosity)


def parse_theory(
    content: Mapping[str, Any], size: int | None, order: str, covariance: bool | str, multiplicative: bool
) -> Theory:
    """`size` is the number of points, if the table has to cover the whole measurement."""
    given = entry(content, "best_sm")
    size = size or (len(given) if isinstance(given, list) else 1)
    best_sm = numbers(given, "best_sm", size)
    orders = [key for key, value in content.items() if isinstance(value, dict)]
    if order not in orders:
        raise InputError(f"there is no order {order!r}. {suggest(order, orders)}")
    with located(order):
        terms = parse_terms(columns(content[order], size))
        table_sm = terms.pop((), None)
        if multiplicative:
            terms = _rescaled(terms, table_sm, best_sm)
    scales = None if content.get("scales") is None else numbers(content["scales"], "scales", size)
    return Theory.of(
        Polynomial.from_terms({(): best_sm} | terms), _covariance(content, covariance, size), scales=scales
    )


def _count(content: Mapping[str, Any], key: str, least: int) -> int:
    count = float(numbers(entry(content, key), key))
    if count < least or not count.is_integer():
        raise InputError(f"{key} = {count:g} should be a whole number, at least {least}.")
    limits.at_most(int(count), limits.POINTS, f"for {key}")
    return int(count)


def _words(content: Mapping[str, Any], key: str, count: int) -> list[str]:
    value = entry(content, key)
    words = value if isinstance(value, list) else [value]
    if len(words) != count or None in words:
        raise InputError(f"{key} has {len(words) - words.count(None)} entries, but num_sys = {count}.")
    return [str(word).strip() for word in words]


def _rescaled(terms: dict[tuple[str, ...], Array], table_sm: Array | None, best_sm: Array) -> dict:
    """Scale the EFT terms by the best SM over the SM at the table's own order."""
    if table_sm is None:
        raise InputError("multiplicative corrections need the key 'SM'. Add it, or turn them off.")
    for point in np.flatnonzero((table_sm == 0) & (best_sm != 0)):
        if any(column[point] for column in terms.values()):
            raise InputError(
                f"SM[{point}] is zero, so multiplicative corrections are undefined. Drop that bin, or turn them off."
            )
    factor = np.divide(best_sm, table_sm, out=np.ones(len(best_sm)), where=table_sm != 0)
    return {term: column * factor for term, column in terms.items()}


def _covariance(content: Mapping[str, Any], choice: bool | str, size: int) -> Array:
    limits.fits_in_memory(4 * size**2, "The covariance")
    if choice is False:
        return np.zeros((size, size))
    key = f"theory_cov_{'current' if choice is True else choice}"
    if key == "theory_cov_current" and key not in content:
        key = "theory_cov"  # older files have only this one
    if key not in content:
        choices = [other.removeprefix("theory_cov_") for other in content if other.startswith("theory_cov_")]
        remedy = suggest(str(choice), choices) if choices else "Add it, or set theory_covariance = false."
        raise InputError(f"the key {key!r} is missing. {remedy}")
    return numbers(content[key], key, size, size)
