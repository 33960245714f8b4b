"""SMEFiT's measurement (YAML) and theory (JSON) files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.errors import InputError, located, suggest
from bayesfit.model.data import Dataset
from bayesfit.model.polynomial import Polynomial, parse_terms
from bayesfit.readers.numbers import columns, entry, numbers

_UNCORRELATED = {"UNCORR", "THEORYUNCORR"}
_WITHIN_DATASET = {"CORR", "THEORYCORR"}


@dataclass(frozen=True)
class Measurement:
    """`systematics` has one row of signed, absolute shifts for each of `names`."""

    values: Array
    statistical: Array
    systematics: Array
    names: list[str]
    multiplicative: Array


@dataclass(frozen=True)
class Theory:
    prediction: Polynomial
    covariance: Array
    scales: Array | None


def parse_measurement(content: Mapping[str, Any]) -> Measurement:
    size, count = _count(content, "num_data", 1), _count(content, "num_sys", 0)
    values, statistical = (numbers(entry(content, k), k, size) for k in ("data_central", "statistical_error"))
    if not count:  # such files may carry a placeholder row
        return Measurement(values, statistical, np.zeros((0, size)), [], np.zeros(0, dtype=bool))
    systematics = numbers(entry(content, "systematics"), "systematics", count, size)
    kinds = _words(content, "sys_type", count)
    for kind in set(kinds) - {"ADD", "MULT"}:
        raise InputError(f"sys_type has {kind!r}. Write ADD or MULT.")
    names = _words(content, "sys_names", count)
    for name in names:
        if name != name.upper() and name.upper() in _UNCORRELATED | _WITHIN_DATASET:
            raise InputError(f"sys_names has {name!r}, which would correlate datasets. Write {name.upper()}.")
    return Measurement(values, statistical, systematics, names, np.array(kinds) == "MULT")


def parse_theory(
    content: Mapping[str, Any], size: int, order: str, covariance: bool | str, multiplicative: bool
) -> Theory:
    best_sm = numbers(entry(content, "best_sm"), "best_sm", size)
    orders = [key for key, value in content.items() if isinstance(value, dict)]
    if order not in orders:
        raise InputError(f"there is no order {order!r}. {suggest(order, orders)}")
    with located(order):
        terms = parse_terms(columns(content[order], size))
        table_sm = terms.pop((), None)
        if multiplicative:
            terms = _rescaled(terms, table_sm, best_sm)
    scales = None if content.get("scales") is None else numbers(content["scales"], "scales", size)
    return Theory(Polynomial.from_terms({(): best_sm} | terms), _covariance(content, covariance, size), scales)


def combine(name: str, measurement: Measurement, theory: Theory, t0: bool) -> Dataset:
    systematics = measurement.systematics.copy()
    if t0:
        # A shift of a value measured as zero is no fraction of it, and stays as it is.
        values = measurement.values
        ratio = np.divide(theory.prediction.constant, values, out=np.ones(len(values)), where=values != 0)
        systematics[measurement.multiplicative] *= ratio
    variances, within = measurement.statistical**2, []
    shared: dict[str, Array] = {}
    for source, shift in zip(measurement.names, systematics, strict=True):
        if source in _UNCORRELATED:
            variances += shift**2
        elif source in _WITHIN_DATASET:
            within.append(shift)
        elif source in shared:
            raise InputError(f"sys_names has {source!r} twice. Rename one, or add the two rows.")
        else:
            shared[source] = shift
    shifts = np.reshape(within, (-1, len(variances)))
    covariance = theory.covariance + np.diag(variances) + shifts.T @ shifts
    return Dataset(name, measurement.values, covariance, theory.prediction, shared, theory.scales)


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
