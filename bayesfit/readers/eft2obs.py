"""EFT2Obs scaling files, in either layout, and their measurement files (JSON)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.polynomial import Polynomial
from bayesfit.parsed import entry, items, numbers
from bayesfit.readers.parts import Measurement, Theory, distinct


def parse_measurement(content: Mapping[str, Any]) -> Measurement:
    """The file holds ratios to its `sm`. They are multiplied out, so that any theory can go with them."""
    size = len(items(content, "bf"))
    limits.fits_in_memory(4 * size**2, "The covariance")
    ratios, sm = (numbers(entry(content, key), key, size) for key in ("bf", "sm"))
    for point in np.flatnonzero(sm == 0)[:1]:
        raise InputError(f"sm[{point}] is zero, so bf is no ratio to it. Give the SM prediction, or 1.")
    covariance = numbers(entry(content, "cov"), "cov", size, size) * np.outer(sm, sm)
    return Measurement.of(ratios * sm, covariance=covariance, sm=sm, bins=_labels(content, size))


def parse_theory(content: Mapping[str, Any]) -> Theory:
    terms = _by_term(content) if "terms" in content else _by_bin(content)
    size = len(next(iter(terms.values())))
    theory = Theory.of(Polynomial.from_terms({(): np.ones(size)} | terms), bins=_labels(content, size))
    edges = np.array(content.get("bin_edges", content.get("edges")), dtype=object)
    # Tables in two dimensions have other edges, which nothing here compares.
    return replace(theory, relative=True, edges=numbers(edges, "edges", size, 2) if edges.shape == (size, 2) else None)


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
