"""Tables of what is fitted: the datasets, and the coefficients with their priors."""

from bayesfit.analysis.contents import entering, nuisances, sm_value
from bayesfit.config.schema import Coefficient
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result
from bayesfit.tables.cells import Name, Numbers, Rounded
from bayesfit.tables.names import Names, by_group, labelled, picked
from bayesfit.tables.table import Table


def datasets_table(source: Result | Problem, names: Names = None) -> Table:
    """With `names`, only the datasets that those coefficients enter."""
    problem, result = split(source)
    data, entered = problem.data, entering(problem)
    wanted = problem.parameters.ancestors(name.text for name in picked(labelled([problem]), names or ()))
    rows = [
        (dataset, group, size, len(entered[dataset]))
        for dataset, group, size in zip(data.datasets, data.groups, data.sizes, strict=True)
        if not names or wanted.intersection(entered[dataset])
    ]
    total = "total", sum(row[2] for row in rows), len({name for row in rows for name in entered[row[0]]})
    notes = ["The last column counts the free coefficients that enter."]
    columns = ["dataset", "group", "points", "coefficients"]
    table = Table.of("Datasets", columns, [*rows, (total[0], "", *total[1:])], notes, about=result, total=True)
    groups = list(dict.fromkeys(data.groups))
    rows.sort(key=lambda row: groups.index(row[1]))
    grouped = [(Name(dataset, group=group), *rest) for dataset, group, *rest in rows]
    columns.remove("group")
    return table.read_as(Table.of("Datasets", columns, [*grouped, total], notes, about=result, total=True))


def coefficients_table(source: Result | Problem, names: Names = None) -> Table:
    problem, result = split(source)
    known, apart = labelled([problem]), nuisances(problem)
    shown = picked(known, names) if names else by_group(name for name in known.values() if name.text not in apart)
    rows, read = [], []
    for name in shown:
        own, sm = problem.parameters.coefficients[name.text], sm_value(problem, name.text)
        value = problem.parameters.fixed.get(name.text)
        kind, definition = _definition(own, value)
        numbers = own.min, own.max, own.mean, own.sigma, value
        rows.append((name, name.label, name.group, kind, *numbers, own.expression, sm))
        read.append((name, kind, definition, Rounded(sm, 0)))
    notes = (
        [f"Nuisance parameters that are fitted too, each with a unit Gaussian prior: {len(apart)}."] if apart else []
    )
    columns = ["coefficient", "label", "group", "prior", "min", "max", "mean", "sigma", "value", "expression", "SM"]
    title = "Coefficients and their priors"
    reading = Table.of(title, ["coefficient", "prior", "definition", "SM"], read, notes, about=result)
    return Table.of(title, columns, rows, notes, about=result).read_as(reading)


def split(source: Result | Problem) -> tuple[Problem, Result | None]:
    """The problem, and its fit if there is one."""
    return (source, None) if isinstance(source, Problem) else (source.problem, source)


def _definition(coefficient: Coefficient, fixed: float | None) -> tuple[str, str | Numbers]:
    if fixed is not None:
        return "fixed", Numbers(f"{fixed:.10g}")
    if coefficient.expression is not None:
        return "derived", coefficient.expression
    low = "-inf" if coefficient.min is None else f"{coefficient.min:.10g}"
    high = "inf" if coefficient.max is None else f"{coefficient.max:.10g}"
    if coefficient.sigma is None:
        return "flat", Numbers(f"[{low}, {high}]")
    gaussian = f"{coefficient.mean:.10g} +- {coefficient.sigma:.10g}"
    unlimited = coefficient.min is None and coefficient.max is None
    return "Gaussian", Numbers(gaussian if unlimited else f"{gaussian} in [{low}, {high}]")
