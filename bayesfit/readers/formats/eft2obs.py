"""EFT2Obs scaling files, in either layout, and their measurement files (JSON)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.config.data import DatasetEntry
from bayesfit.errors import InputError, located
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.model.polynomial import Polynomial
from bayesfit.parsed import items, numbers, required
from bayesfit.readers.measurement import Measurement, distinct
from bayesfit.readers.printed.digits import rounding
from bayesfit.readers.printed.error_bars import may_hold_counts, require_names, unsettled
from bayesfit.readers.printed.matrices import Matrix
from bayesfit.readers.theory import Theory


def parse_measurement(content: Mapping[str, Any], entry: DatasetEntry) -> Measurement:
    """The file holds ratios to its `sm`. They are multiplied out, so that any theory can go with them."""
    size = len(items(content, "bf"))
    limits.fits_in_memory(8 * size**2, "The covariance")
    values, sm = (numbers(required(content, key), key, size) for key in ("bf", "sm"))
    if not sm.all():
        raise InputError(f"sm[{np.abs(sm).argmin()}] is zero, so bf is no ratio to it. Give the SM prediction, or 1.")
    labels = _labels(content, size)
    with located("cov"):
        covariance = Matrix.printed(numbers(required(content, "cov"), "it", size, size), labels or range(size), False)
    if entry.ratios is None:
        _require_ratios(values, covariance.entries.diagonal(), sm)
    factors = np.ones(size) if entry.ratios is False else sm
    covariance = covariance.times(factors)
    return Measurement(
        entry.name,
        values * factors,
        uncertainties=(Uncertainty("cov", "systematic", matrix=covariance.entries),) if _uses_cov(entry) else (),
        sm=sm,
        keys=labels,
        rounding=rounding(values, least_digits=3) * np.abs(factors),
        matrix_rounding=covariance.rounding,
    )


def parse_theory(content: Mapping[str, Any]) -> Theory:
    terms = _by_term(content) if "terms" in content else _by_bin(content)
    size = len(next(iter(terms.values())))
    given = np.array(content.get("bin_edges", content.get("edges")), dtype=object)
    # Tables in two dimensions have other edges, which nothing here compares.
    edges = (numbers(given, "edges", size, 2),) if given.shape == (size, 2) else ()
    theory = Theory.of(Polynomial.from_terms({(): np.ones(size)} | terms), bins=_labels(content, size), edges=edges)
    return replace(theory, relative=True)


def _uses_cov(entry: DatasetEntry) -> bool:
    if entry.errors is None and entry.likelihood == "poisson":
        raise may_hold_counts("`cov`", "cov", ["cov"])
    require_names(entry.errors or [], ["cov"], "errors")
    return entry.errors != []


def _require_ratios(values: Array, variances: Array, sm: Array) -> None:
    """Files of both kinds go about under the same keys."""
    usable = variances > 0
    from_one, from_sm = (((values - centre)[usable] ** 2 / variances[usable]).sum() for centre in (1, sm))
    if from_one > max(2 * from_sm, from_sm + 9):
        readings = {
            "if `bf` and `cov` are in the units of `sm`": {"ratios": False},
            "if they are ratios to it": {"ratios": True},
        }
        raise unsettled("`bf` should hold ratios to the SM, but is far closer to `sm` than to 1.", readings)


def _by_term(content: Mapping[str, Any]) -> dict[tuple[str, ...], Array]:
    terms: dict[tuple[str, ...], Array] = {}
    size = None
    for index, row in enumerate(items(content, "terms")):
        match row:
            case [[*names], [*values], *_]:
                size = len(values) if size is None else size
                terms[_term(names, terms, f"terms[{index}]")] = numbers(values, f"terms[{index}]", size)
            case _:
                raise InputError(f"terms[{index}] should be [[names], [value per bin], [error per bin]].")
    return terms


def _by_bin(content: Mapping[str, Any]) -> dict[tuple[str, ...], Array]:
    terms: dict[tuple[str, ...], Array] = {}
    bins = items(content, "bins")
    for index, rows in enumerate(bins):
        own: dict[tuple[str, ...], Array] = {}
        for row in rows if isinstance(rows, list) else [rows]:
            match row:
                case [value, _, *names]:
                    own[_term(names, own, f"bins[{index}]")] = numbers(value, f"bins[{index}]")
                case _:
                    raise InputError(f"bins[{index}] should be a list of [value, error, name, second name if any].")
        for term, value in own.items():
            terms.setdefault(term, np.zeros(len(bins)))[index] = value
    return terms or {(): np.ones(len(bins))}


def _term(names: list[Any], seen: Mapping[tuple[str, ...], Any], place: str) -> tuple[str, ...]:
    if not 1 <= len(names) <= 2 or not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError(f"{place} should name one or two coefficients, but has {names}.")
    if (term := tuple(sorted(name.strip() for name in names))) in seen:
        raise InputError(f"{place}: the term {'*'.join(term)} appears twice. Keep one, in full.")
    return term


def _labels(content: Mapping[str, Any], size: int) -> tuple[str, ...]:
    if not content.get("bin_labels"):
        return ()
    if len(labels := items(content, "bin_labels")) != size:
        raise InputError(f"bin_labels has {len(labels)} entries, but there are {size} bins.")
    return distinct(labels, "bin_labels")
