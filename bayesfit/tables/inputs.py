"""Tables of what is fitted: the datasets, and the coefficients with their priors."""

import math

from bayesfit.analysis.coefficients import entering
from bayesfit.analysis.scope import left_out
from bayesfit.config.schema import Coefficient
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result, problem_of
from bayesfit.tables.cells import Name, Numbers, Rounded, rounded
from bayesfit.tables.names import Names, by_group, labelled, picked
from bayesfit.tables.table import Table


def datasets_table(source: Result | Problem, names: Names = None) -> Table:
    """With `names`, only the datasets that those coefficients enter."""
    problem = problem_of(source)
    entered = entering(problem)
    wanted = problem.parameters.ancestors(name.text for name in picked(labelled([problem]), names or ()))
    datasets = [own for own in problem.datasets if not names or wanted.intersection(entered[own.name])]
    facts = {own.name: (own.likelihood, len(own.values), len(entered[own.name])) for own in datasets}
    coefficients = {name for own in datasets for name in entered[own.name]}
    totals = "", sum(len(own.values) for own in datasets), len(coefficients)
    notes = ["The last column counts the free coefficients that enter.", *left_out(problem)]

    columns = ["likelihood", "points", "coefficients"]
    rows = [*((own.name, own.group, *facts[own.name]) for own in datasets), ("total", "", *totals)]
    table = Table.of("Datasets", ["dataset", "group", *columns], rows, notes, about=source, total=True)
    grouped = by_group(Name(own.name, group=own.group) for own in datasets)
    described = {own.name: term.description for term in problem.likelihood.terms for own in term.observations}
    read = [*((name, described[name.text], *facts[name.text][1:]) for name in grouped), ("total", *totals)]
    return table.read_as(Table.of("Datasets", ["dataset", *columns], read, notes, about=source, total=True))


def coefficients_table(source: Result | Problem, names: Names = None) -> Table:
    problem = problem_of(source)
    known, apart = labelled([problem]), problem.parameters.from_errors
    shown = picked(known, names) if names else by_group(name for name in known.values() if name.text not in apart)
    rows, read = [], []
    for name in shown:
        own, sm = problem.parameters.coefficients[name.text], problem.parameters.sm[name.text]
        value = problem.parameters.fixed.get(name.text)
        kind, definition = _definition(own, value)
        kind += ", nuisance" if name.text in problem.parameters.declared else ""
        numbers = own.min, own.max, own.mean, own.sigma, value
        rows.append((name, name.label, name.group, kind, *numbers, own.expression, sm))
        read.append((name, kind, known.get(definition, definition) if own.expression else definition, Rounded(sm, 0)))
    notes = (
        [f"Nuisance parameters that are fitted too, each with a unit Gaussian prior: {len(apart)}."] if apart else []
    )
    notes += [f"The prior requires {text}." for text in problem.parameters.require]
    columns = ["coefficient", "label", "group", "prior", "min", "max", "mean", "sigma", "value", "expression", "SM"]
    title = "Coefficients and their priors"
    reading = Table.of(title, ["coefficient", "prior", "definition", "SM"], read, notes, about=source)
    return Table.of(title, columns, rows, notes, about=source).read_as(reading)


def _definition(coefficient: Coefficient, fixed: float | None) -> tuple[str, str | Numbers]:
    if fixed is not None:
        return "fixed", Numbers(f"{fixed:.10g}")
    if coefficient.expression is not None:
        return "derived", coefficient.expression
    least = -math.inf if coefficient.min is None else coefficient.min
    most = math.inf if coefficient.max is None else coefficient.max
    width = coefficient.sigma or most - least
    low, high = _short(least, width), _short(most, width)
    if coefficient.sigma is None:
        return "flat", Numbers(f"[{low}, {high}]")
    gaussian = f"{_short(coefficient.mean or 0, width)} +- {_short(coefficient.sigma, width)}"
    unlimited = coefficient.min is None and coefficient.max is None
    return "Gaussian", Numbers(gaussian if unlimited else f"{gaussian} in [{low}, {high}]")


def _short(value: float, width: float) -> str:
    """As it was typed, unless a program wrote it with digits that a prior of this width cannot need."""
    return min(f"{value:.10g}", rounded(value, width / 10), key=len)
