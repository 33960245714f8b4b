"""Predictions that are made from tables: a formula of several, a spectrum over its total, a ratio times the SM."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy import sparse

from bayesfit.arrays import Array
from bayesfit.errors import InputError, located, suggest
from bayesfit.model.dataset import file_scales_of
from bayesfit.model.expression import Expression
from bayesfit.model.graph.walks import differentiate
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.predictions import Formula
from bayesfit.readers.measurement import Measurement
from bayesfit.readers.theory import Theory, aligned, formulas_of, stacked, stacked_formulas

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*\b(?!\s*\()")
_parsed = lru_cache(maxsize=16)(Expression)


def of_tables(text: str, named: Mapping[str, Theory], measurement: Measurement) -> Theory:
    """In each bin, the formula of the tables' values there. A table with one row serves every bin."""
    with located("formula"):
        expression = Expression(text)
    _require_same_names(expression, named)
    size = len(measurement.values)
    theories, points = [], []  # for each table, its point that serves each bin
    for name, theory in named.items():
        single = len(theory.table.values) == 1
        with located(f"theory.{name}"):
            theories.append(theory if single else aligned(theory, measurement))
        points.append(np.zeros(size, dtype=int) if single else np.arange(size))
    tables = [theory.table for theory in theories]
    inner = stacked_formulas(tables)
    formulas = []
    for index in range(size):
        arguments = {name: own[serving[index]] for name, own, serving in zip(named, inner, points, strict=True)}
        formulas.append(_composed(text, arguments))
    # Each table's errors go through the formula's slope at the SM.
    at_sm = {name: table.values[own] for name, table, own in zip(named, tables, points, strict=True)}
    covariance = sparse.csr_array((size, size))
    for name, theory, own in zip(named, theories, points, strict=True):
        if theory.table.uncertainties:
            slope = np.broadcast_to(differentiate([expression.node], at_sm, {name: 1.0})[0], size)
            jacobian = sparse.csr_array((slope, (np.arange(size), own)), shape=(size, len(theory.table.values)))
            covariance = covariance + jacobian @ theory.covariance @ jacobian.T
    return stacked(theories, covariance, formulas=tuple(formulas))


def times_sm(theory: Theory, measurement: Measurement) -> Theory:
    """A relative theory in the measurement's units."""
    assert measurement.sm is not None
    absolute = _scaled(theory, measurement.sm)
    if measurement.sm_errors is None:
        return absolute
    return absolute.with_covariance(absolute.covariance + sparse.diags_array(measurement.sm_errors**2, format="csr"))


def normalised(theory: Theory, measurement: Measurement) -> Theory:
    """The spectrum over its total, in the measurement's units: fractions, or a density."""
    weights, factors = _normalisation(theory.table.values, measurement)
    table, size = theory.table, len(measurement.values)
    total = weights @ table.values
    if not total:
        raise InputError("normalise: the SM prediction adds up to zero.")
    scaled = _scaled(theory, factors).table
    prediction, scales, file_scales = scaled.prediction, table.scales, file_scales_of([table])
    if table.formulas:
        summands = [
            _composed(f"{w!r} * x", {"x": own}) for w, own in zip(weights.tolist(), table.formulas, strict=True)
        ]
    else:
        # One row for the bins of each scale, so that the running can take each to its own.
        both = np.column_stack([np.zeros(size) if scales is None else scales, file_scales])
        levels, group = np.unique(both, axis=0, return_inverse=True)
        group = group.ravel()  # NumPy 2.0.0 gives a column
        sums = prediction.with_table(sparse.csr_array((weights, (group, np.arange(size)))) @ table.prediction.table)
        prediction = Polynomial.stack([prediction, sums])
        scales = None if scales is None else np.concatenate([scales, levels[:, 0]])
        file_scales = np.concatenate([file_scales, levels[:, 1]])
        summands = [Formula(Expression("x"), {"x": size + row}) for row in range(len(levels))]
    arguments = {f"s{index}": summand for index, summand in enumerate(summands)}
    summed = _composed(" + ".join(arguments), arguments)
    formulas = [_composed("x / total", {"x": formula, "total": summed}) for formula in formulas_of(scaled)]
    result = Theory.of(
        prediction, formulas=tuple(formulas), scales=scales, file_scales=file_scales, bins=table.bins, edges=table.edges
    )
    if table.uncertainties:
        jacobian = factors[:, None] * (np.eye(size) - np.outer(table.values, weights) / total) / total
        result = result.with_covariance(jacobian @ theory.covariance @ jacobian.T)
    return result.from_others([theory])


def _normalisation(sm: Array, measurement: Measurement) -> tuple[Array, Array]:
    """The prediction is `factors * t / (weights @ t)`. The data say whether they are fractions or a density."""
    values, ones = measurement.values, np.ones(len(sm))
    if np.isnan(values).any():
        raise InputError("normalise needs a value in every bin, to tell what the spectrum adds up to.")
    widths = measurement.widths
    # The data may be per unit of width or not, and the theory too if they are.
    readings = [(ones, ones)]
    if widths is not None and np.isfinite(widths).all():
        readings += [(ones, 1 / widths), (widths, ones)]
    best = None
    for weights, factors in readings:
        measured = float(values @ (weights / factors))
        if measured <= 0 or not weights @ sm:
            continue
        unit = 10 ** np.rint(np.log10(measured))  # such as per cent, or 10^-3 / GeV
        if abs(measured / unit - 1) < 0.15:
            distance = np.abs(unit * factors * sm / (weights @ sm) - values) @ (weights / factors) / unit
            if best is None or distance < best[0]:
                best = distance, weights, unit * factors
    if best is None:
        raise InputError(
            f"normalise: the data add up to {values.sum():.4g}, which is not 1, with or without the bins' widths. "
            "Give every bin of a normalised spectrum, and for a density `low` and `high`. Cut with drop_bins."
        )
    return best[1], best[2]


def _scaled(theory: Theory, factors: Array) -> Theory:
    table = theory.table
    if table.formulas:
        formulas = zip(factors.tolist(), table.formulas, strict=True)
        table = replace(table, formulas=tuple(_composed(f"{factor!r} * x", {"x": own}) for factor, own in formulas))
    else:
        rows = sparse.diags_array(factors) @ table.prediction.table
        table = replace(table, prediction=table.prediction.with_table(rows))
    uncertainties = tuple(part.scaled(factors) for part in table.uncertainties)
    return replace(theory, table=replace(table, values=table.values * factors, uncertainties=uncertainties))


def _composed(text: str, arguments: Mapping[str, Formula]) -> Formula:
    """The expression with a formula in the place of each name. Those of one form get one text."""
    numbered: dict[int, str] = {}
    for formula in arguments.values():
        for row in formula.rows.values():
            numbered.setdefault(row, f"r{len(numbered)}")
    inner = {
        name: _substituted(formula.expression.text, {own: numbered[row] for own, row in formula.rows.items()})
        for name, formula in arguments.items()
    }
    enclosed = {name: own if own.isidentifier() else f"({own})" for name, own in inner.items()}
    return Formula(_parsed(_substituted(text, enclosed)), {name: row for row, name in numbered.items()})


def _substituted(text: str, texts: Mapping[str, str]) -> str:
    return _NAME.sub(lambda name: texts.get(name[0], name[0]), text)


def _require_same_names(expression: Expression, tables: Mapping[str, Theory]) -> None:
    unknown, unused = sorted(expression.names - {*tables}), sorted({*tables} - expression.names)
    if unknown:
        raise InputError(f"formula: {unknown[0]!r} is not a table under `theory`. {suggest(unknown[0], tables)}")
    if unused:
        raise InputError(f"formula does not use the table {unused[0]!r}. Use it, or remove it from `theory`.")
