"""POPxf predictions (JSON)."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.basis.dimensions import dimension_in
from bayesfit.config.data import DatasetEntry
from bayesfit.config.schema import Coefficient
from bayesfit.errors import InputError, located, suggest
from bayesfit.model.expression import Expression
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.predictions import Formula
from bayesfit.parsed import items, mapping, numbers, required
from bayesfit.readers.measurement import distinct
from bayesfit.readers.theory import Theory

CONVERTED = "converted from GeV"  # in the note of a table whose units were changed
_EFTS = ("SMEFT", "WET", "WET-4", "WET-3", "WET-2")
_AS_GIVEN = re.compile(r"custom|WET(-\d)? (flavio|EOS|Bern)")  # these WET bases have no dimension
_OF_KNOWN_DIMENSIONS = re.compile(r"SMEFT Warsaw.*|WET(-\d)? JMS")
_PREFIXES = {"R": "", "I": "Im_"}
_QUOTED = r"""\s*(?:'([^']*)'|"([^"]*)")\s*"""
_KEY = re.compile(rf"\s*\((?:{_QUOTED},)*(?:{_QUOTED})?\s*\)\s*")


def parse_theory(content: Mapping[str, Any], entry: DatasetEntry, coefficients: Mapping[str, Coefficient]) -> Theory:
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
    factors, note = _factors(metadata, entry, coefficients)
    terms: dict[tuple[str, ...], Array] = {(): np.zeros(len(rows))}
    with located(key):
        for term, column in parse_monomials(mapping(data, key), metadata, len(rows)).items():
            if len(term) <= 2:
                terms[term] = column * np.prod([factors[name] for name in term])
            elif column.any():
                raise InputError(f"the term {'*'.join(term)} is beyond second order. Remove such terms to fit it.")
    scale = required(metadata, "scale")
    scales = numbers(scale if isinstance(scale, list) else [scale] * len(rows), "scale", len(rows))
    if (scales <= 0).any():
        raise InputError(f"scale has {scales.min():g}. Give the scale at which the coefficients are defined, in GeV.")
    theory = Theory.of(
        Polynomial.from_terms(terms),
        scales=scales,
        file_scales=scales,
        bins=observables,
        formulas=tuple(formulas),
        notes=(note,),
        basis=_basis(metadata, entry.basis),
    )
    undefined = np.flatnonzero(~np.isfinite(theory.table.values))
    if len(undefined):
        raise InputError(f"{observables[undefined[0]]} is not a finite number at the SM. Correct its expression.")
    return theory


def _basis(metadata: Mapping[str, Any], instead: str | None = None) -> str:
    """The EFT and the basis, as WCxf names them, but for a basis to take `instead`. A custom one has at most an EFT."""
    basis = mapping(metadata, "basis")
    if "wcxf" not in basis:
        custom = basis.get("custom")
        return str(custom.get("eft", "")).upper() if isinstance(custom, dict) else ""
    wcxf = mapping(basis, "wcxf")
    return f"{required(wcxf, 'eft')} {instead or required(wcxf, 'basis')}"


def parse_monomials(table: Mapping[str, Any], metadata: Mapping[str, Any], size: int) -> dict[tuple[str, ...], Array]:
    degree = int(numbers(metadata.get("polynomial_degree", metadata.get("polynomial_order", 2)), "polynomial_degree"))
    parameters = dict.fromkeys(map(str, items(metadata, "parameters")))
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
        term = tuple(sorted(_PREFIXES[part] + name for name, part in zip(names, tag, strict=True) if name))
        if term in terms:
            raise InputError(f"the term {key!r} appears twice, in one spelling or another. Keep one, in full.")
        terms[term] = numbers(column, key, size)
    return terms


def _factors(
    metadata: Mapping[str, Any], entry: DatasetEntry, coefficients: Mapping[str, Coefficient]
) -> tuple[dict[str, float], str]:
    """Each operator's value in the file's units when it is 1 in the fit's, and a remark that says so."""
    basis, units = mapping(metadata, "basis"), entry.units
    name, customised = _basis(metadata) if "wcxf" in basis else "custom", "custom" in basis
    if "wcxf" in basis and units != "TeV^-2" and (eft := str(basis["wcxf"]["eft"])) not in _EFTS:
        raise InputError(
            f"the dimensions of the operators in the EFT {eft!r} are not known. {suggest(eft, _EFTS)} "
            'Or set `units = "TeV^-2"` to take them as they are.'
        )
    if units is None and name.startswith("SMEFT Warsaw") and not customised:
        units = "GeV^-2"
    elif units is None and not _AS_GIVEN.fullmatch(name):
        described = f"{name}, partly custom" if customised else name
        raise InputError(
            f"the units of the basis {described!r} are not known. "
            'Set `units = "GeV^-2"` to convert them, or "TeV^-2" to take them as they are.'
        )
    operators = [prefix + str(own) for own in items(metadata, "parameters") for prefix in _PREFIXES.values()]
    if units != "GeV^-2":
        return dict.fromkeys(operators, 1.0), f"coefficients of the {name} basis are taken in the file's own units."
    eft = _basis(metadata).partition(" ")[0]
    dimensions = {operator: dimension_in(eft, operator) for operator in operators}
    if customised or not _OF_KNOWN_DIMENSIONS.fullmatch(name):
        dimensions |= _stated_dimensions(operators, entry, coefficients)
    factors = {operator: 1e-3 ** (dimension - 4) for operator, dimension in dimensions.items()}
    return factors, f"coefficients of the {name} basis are {CONVERTED} to TeV, each by its operator's dimension."


def _stated_dimensions(
    operators: Sequence[str], entry: DatasetEntry, coefficients: Mapping[str, Coefficient]
) -> dict[str, int]:
    """Those that the config gives, under the names that it has for these operators."""
    stated = {}
    for operator in operators:
        name = entry.rename[operator].name if operator in entry.rename else operator
        if name in coefficients and (dimension := coefficients[name].dimension):
            stated[operator] = dimension
    return stated


def _formula(definition: Any, polynomials: Sequence[str]) -> Formula:
    if not isinstance(definition, dict):
        raise InputError("should hold `expression` and `variables`.")
    expression, variables = Expression(str(required(definition, "expression"))), mapping(definition, "variables")
    if "pi" in variables:
        raise InputError("`pi` is the number. Give that variable another name.")
    rows = {}
    for name in sorted(expression.names):
        if (polynomial := str(required(variables, name)).strip()) not in polynomials:
            raise InputError(f"there is no polynomial {polynomial!r}. {suggest(polynomial, polynomials)}")
        rows[name] = polynomials.index(polynomial)
    return Formula(expression, rows)
