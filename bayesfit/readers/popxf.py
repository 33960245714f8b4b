"""POPxf predictions and their correlation files (JSON)."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError, located, suggest
from bayesfit.model.expression import Expression
from bayesfit.model.formula import Formula
from bayesfit.model.polynomial import Polynomial
from bayesfit.parsed import entry, items, mapping, numbers
from bayesfit.readers.parts import Theory, distinct

_AS_GIVEN = re.compile(r"custom|WET(-\d)? (flavio|EOS|Bern)")  # these WET bases have no dimension
_QUOTED = r"""\s*(?:'([^']*)'|"([^"]*)")\s*"""
_KEY = re.compile(rf"\s*\((?:{_QUOTED},)*(?:{_QUOTED})?\s*\)\s*")


def parse_theory(content: Mapping[str, Any], units: str | None) -> Theory:
    """The predictions, without their errors. The imaginary part of `C` is the operator `Im_C`."""
    metadata, data = mapping(content, "metadata"), mapping(content, "data")
    observables = distinct(items(metadata, "observable_names"), "observable_names")
    key, rows, formulas = "observable_central", observables, []
    if "polynomial_central" in data:  # exact, where observable_central beside it is only an expansion
        key, rows = "polynomial_central", distinct(items(metadata, "polynomial_names"), "polynomial_names")
        if len(definitions := items(metadata, "observable_expressions")) != len(observables):
            raise InputError(f"there are {len(definitions)} observable_expressions for {len(observables)} names.")
        for index, definition in enumerate(definitions):
            with located(f"observable_expressions[{index}]"):
                formulas.append(_formula(definition, rows))
    factors, note = _factors(metadata, units)
    terms: dict[tuple[str, ...], Array] = {(): np.zeros(len(rows))}
    with located(key):
        for term, column in _terms(mapping(data, key), metadata, len(rows)).items():
            if len(term) <= 2:
                terms[term] = column * np.prod([factors[name] for name in term])
            elif column.any():
                raise InputError(f"the term {'*'.join(term)} is beyond second order. Remove such terms to fit it.")
    scale = entry(metadata, "scale")
    scales = numbers(scale if isinstance(scale, list) else [scale] * len(rows), "scale", len(rows))
    theory = Theory.of(
        Polynomial.from_terms(terms), scales=scales, bins=observables, formulas=tuple(formulas), notes=(note,)
    )
    for point in np.flatnonzero(~np.isfinite(theory.table.values))[:1]:
        raise InputError(f"{observables[point]} is not a finite number at the SM. Correct its expression.")
    return theory


def parse_errors(content: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """By source and observable, the uncertainty of the SM term."""
    metadata, data = content["metadata"], content["data"]
    observables = distinct(metadata["observable_names"], "observable_names")
    sources = mapping(data, "observable_uncertainties") if data.get("observable_uncertainties") else {}
    errors = {}
    for source in ["total"] if "total" in sources else sources:  # a total beside its parts is counted once
        given, size = sources[source], len(observables)
        with located(f"observable_uncertainties.{source}"):
            sm = _terms(given, metadata, size).get(()) if isinstance(given, dict) else numbers(given, "it", size)
        if sm is not None:
            errors[source] = dict(zip(observables, sm.tolist(), strict=True))
    return errors


def with_errors(
    theory: Theory, errors: Sequence[Mapping[str, Mapping[str, float]]], correlations: Mapping[str, Any] | None
) -> Theory:
    """Add the uncertainties of several files, which `correlations` may link, at the SM point."""
    labels = theory.table.bins
    if not (sources := list(dict.fromkeys(source for part in errors for source in part))):
        return theory
    if not labels:
        raise InputError("POPxf uncertainties need names for all of a dataset's bins. Make separate datasets.")
    blocks = [] if correlations is None else _blocks(correlations, labels)
    covariance, outside = np.zeros((len(labels), len(labels))), set()
    for source in sources:
        sizes = {name: error for part in errors for name, error in part.get(source, {}).items()}
        matrix, place = np.eye(len(labels)), {label: index for index, label in enumerate(labels)}
        for rows, columns, by_source in blocks:
            for (i, j), value in np.ndenumerate(by_source.get(source, np.zeros((0, 0)))):
                if rows[i] in place and columns[j] in place:
                    matrix[place[rows[i]], place[columns[j]]] = matrix[place[columns[j]], place[rows[i]]] = value
                elif value and (rows[i] in place or columns[j] in place):
                    outside |= {rows[i], columns[j]} - place.keys()
        vector = np.array([sizes.get(label, 0.0) for label in labels])
        covariance += matrix * np.outer(vector, vector)
    linked = {source for *_, by_source in blocks for source in by_source}
    alone = [source for source in sources if source not in linked] * (len(labels) > 1)
    note = "POPxf uncertainties are taken at the SM point"
    note += f", with no correlations for {', '.join(alone)}" if alone else ""
    table = replace(theory.table, covariance=theory.table.covariance + covariance)
    return replace(theory, table=replace(table, notes=(*table.notes, f"{note}.")), correlated=frozenset(outside))


def _blocks(content: Mapping[str, Any], labels: Sequence[str]) -> list[tuple[list[str], list[str], dict[str, Array]]]:
    """Row names, column names and, by source, the correlations of the SM terms, where they concern `labels`."""
    blocks = []
    for key in (key for key in content if key != "$schema"):
        with located(f"theory_correlations: {key}"):
            block = mapping(content, key)
            rows, columns = (list(distinct(items(block, side), side)) for side in ("row_names", "col_names"))
            if set(labels).isdisjoint(rows + columns):
                continue
            by_source = {}
            for source, given in mapping(block, "correlations").items():
                array = np.array(given, dtype=object)
                # Two more axes run over the monomials in sorted order, so the constant comes first.
                sm = array[:, :, 0, 0] if array.ndim == 4 and array.size else given
                by_source[source] = numbers(sm, source, len(rows), len(columns))
                if np.abs(by_source[source]).max() > 1.001:
                    raise InputError(f"{source} has an entry beyond 1, so it is no correlation.")
            blocks.append((rows, columns, by_source))
    if not blocks:
        raise InputError(f"theory_correlations names none of the observables, such as {labels[0]!r}. Check the file.")
    return blocks


def _terms(table: Mapping[str, Any], metadata: Mapping[str, Any], size: int) -> dict[tuple[str, ...], Array]:
    degree = int(numbers(metadata.get("polynomial_degree", metadata.get("polynomial_order", 2)), "polynomial_degree"))
    parameters = set(map(str, items(metadata, "parameters")))
    terms = {}
    for key, column in table.items():
        words = ["".join(word) for word in re.findall(_QUOTED, key)] if _KEY.fullmatch(key) else []
        names, tag = words[:degree], words[degree] if len(words) > degree else "R" * len(words)
        if len(words) not in (degree, degree + 1) or len(tag) != degree or set(tag) - {"R", "I"}:
            raise InputError(f"the key {key!r} is no monomial of degree {degree}. Write it like ('', 'a', 'RI').")
        for name, part in zip(names, tag, strict=True):
            if name and name not in parameters:
                raise InputError(f"the key {key!r} has {name!r}, which is no parameter. {suggest(name, parameters)}")
            if part == "I" and not name:
                raise InputError(f"the key {key!r} takes the imaginary part of ''. Tag that place R.")
        term = tuple(sorted("Im_" * (part == "I") + name for name, part in zip(names, tag, strict=True) if name))
        if term in terms:
            raise InputError(f"the term {key!r} appears twice, in one spelling or another. Keep one, in full.")
        terms[term] = numbers(column, key, size)
    return terms


def _factors(metadata: Mapping[str, Any], units: str | None) -> tuple[dict[str, float], str]:
    """Each operator's value in the file's units when it is 1 in the fit's, and a remark that says so."""
    basis = mapping(metadata, "basis")
    wcxf = mapping(basis, "wcxf") if "wcxf" in basis else {}
    name = f"{entry(wcxf, 'eft')} {entry(wcxf, 'basis')}" if "wcxf" in basis else "custom"
    if units is None and name.startswith("SMEFT Warsaw") and "custom" not in basis:
        units = "GeV^-2"
    elif units is None and not _AS_GIVEN.fullmatch(name):
        raise InputError(
            f"the units of the basis {name + ', partly custom' * ('custom' in basis)!r} are not known. "
            'Set `units = "GeV^-2"` to convert them, or "TeV^-2" to take them as they are.'
        )
    factors = {}
    for parameter in map(str, items(metadata, "parameters")):
        powers = 0 if units != "GeV^-2" else 1 if parameter.startswith("llphiphi") else 2  # Weinberg's has dimension 5
        factors[parameter] = factors[f"Im_{parameter}"] = 1e-3**powers
    done = "converted from GeV^-2 to TeV^-2" if units == "GeV^-2" else "taken in the file's own units"
    return factors, f"coefficients of the {name} basis are {done}."


def _formula(definition: Any, polynomials: Sequence[str]) -> Formula:
    if not isinstance(definition, dict):
        raise InputError("should hold `expression` and `variables`.")
    expression, variables = Expression(str(entry(definition, "expression"))), mapping(definition, "variables")
    if "pi" in variables:
        raise InputError("`pi` is the number. Give that variable another name.")
    rows = {}
    for name in sorted(expression.names):
        if (polynomial := str(entry(variables, name)).strip()) not in polynomials:
            raise InputError(f"there is no polynomial {polynomial!r}. {suggest(polynomial, polynomials)}")
        rows[name] = polynomials.index(polynomial)
    return Formula(expression, rows)
