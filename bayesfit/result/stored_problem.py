"""The group `/problem` of a result file."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import h5py
import numpy as np

from bayesfit.config.schema import Coefficient
from bayesfit.config.settings import FitSettings
from bayesfit.errors import InputError
from bayesfit.model.dataset import Dataset, Provenance
from bayesfit.model.expression import Expression
from bayesfit.model.likelihood.observation import Observation
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.predictions import Formula, Predictions
from bayesfit.model.problem import Problem, Source
from bayesfit.model.python_term import PythonTerm
from bayesfit.result import earlier_formats
from bayesfit.result.storage import Packed, matrix, record, texts, unpacked

# The fields of a dataset that `details` holds. The others have paths of their own, or do not outlast the running.
_DETAILS = [
    *(field.name for field in fields(Observation) if field.name not in ("name", "values", "group", "bins")),
    "expressions",
    "basis",
    "provenance",
]


def problem_content(problem: Problem) -> dict[str, Any]:
    data, packed = problem.data, Packed()
    details = {dataset.name: packed.described(_details(dataset)) for dataset in problem.datasets}
    return _prediction_content(problem.datasets, problem.parameters) | {
        "values": data.values,
        "sm": data.sm,
        "covariance": data.covariance,
        "bins": data.bins,
        "datasets": data.datasets,
        "groups": data.groups,
        "sizes": np.array(data.sizes),
        "links": data.links,
        "details": details,
        "numbers": packed.numbers,
        "nuisances": problem.parameters.nuisances,
        "coefficients": {name: c.model_dump(exclude_none=True) for name, c in problem.parameters.given.items()},
        "require": problem.parameters.require,
        "external": {term.name: term.digest for term in problem.python_terms},
        "settings": problem.settings.model_dump(exclude_none=True),
        "config": problem.source.config,
        "hashes": problem.source.hashes,
        "notes": problem.source.notes,
    }


def read_problem(group: h5py.Group, version: int) -> Problem:
    datasets, settings = _bare_datasets(group), FitSettings(**record(group, "settings"))
    source = Source(group["config"].asstr()[()], record(group, "hashes"), texts(group, "notes"))
    if version == 1:
        datasets = earlier_formats.datasets_of_format_1(
            datasets, matrix(group, "covariance"), record(group, "links"), source.config
        )
        settings = earlier_formats.settings_of_format_1(settings)
    else:
        details = unpacked(record(group, "details"), group["numbers"][...])
        datasets = [_completed(each, details[each.name]) for each in datasets]
    if version == 2:
        datasets = [earlier_formats.dataset_of_format_2(each) for each in datasets]
    coefficients = {name: Coefficient(**keys) for name, keys in record(group, "coefficients").items()}
    parameters = Parameters(coefficients, texts(group, "require") if version > 3 else ())
    python_terms = tuple(PythonTerm(name, None, digest) for name, digest in record(group, "external").items())
    problem = Problem(tuple(datasets), parameters, python_terms, settings, source)
    if version > 1 and problem.parameters.nuisances != texts(group, "nuisances"):
        raise InputError("its nuisance parameters do not follow from its errors. Repeat the fit.")
    return problem


def _details(dataset: Dataset) -> dict[str, Any]:
    parts = [{key: value for key, value in vars(part).items() if value is not None} for part in dataset.uncertainties]
    return {key: getattr(dataset, key) for key in _DETAILS} | {
        "uncertainties": parts,
        "provenance": vars(dataset.provenance),
    }


def _completed(dataset: Dataset, details: dict[str, Any]) -> Dataset:
    parts = tuple(Uncertainty(**part) for part in details["uncertainties"])
    details |= {"uncertainties": parts, "provenance": Provenance(**details["provenance"])}
    return replace(dataset, **details)


def _prediction_content(datasets: Sequence[Dataset], parameters: Parameters) -> dict[str, Any]:
    """`table` has a row for each point. For a formula, that row is a variable which `formulas` defines."""
    rows: list[Polynomial] = []
    arguments: list[Polynomial] = []
    definitions = {}
    for dataset in datasets:
        if not dataset.formulas:
            rows.append(dataset.prediction)
            continue
        names = [f"{dataset.name}[{index}]" for index in range(len(dataset.formulas))]
        for name, formula in zip(names, dataset.formulas, strict=True):
            moved = formula.moved(sum(map(len, arguments)))
            definitions[name] = {"expression": moved.expression.text, "rows": moved.rows}
        rows.append(Polynomial.identity(names))
        arguments.append(dataset.prediction)
    content = _polynomial_content("", rows, parameters)
    if definitions:
        content |= {"formulas/definitions": definitions} | _polynomial_content("formulas/", arguments, parameters)
    return content


def _polynomial_content(at: str, parts: list[Polynomial], parameters: Parameters) -> dict[str, Any]:
    free = parameters.with_errors(()).free
    whole = Polynomial.stack(parts, list(dict.fromkeys([*free, *(name for part in parts for name in part.used)])))
    return {f"{at}variables": whole.names, f"{at}monomials": whole.monomials, f"{at}table": whole.table}


def _polynomial(group: h5py.Group, at: str) -> Polynomial:
    return Polynomial(texts(group, f"{at}variables"), group[f"{at}monomials"][...], matrix(group, f"{at}table"))


def _bare_datasets(group: h5py.Group) -> list[Dataset]:
    """With what all formats store in the same way."""
    sizes = group["sizes"][...].astype(int)
    values, sm, bins = group["values"][...], group["sm"][...], texts(group, "bins")
    definitions = record(group, "formulas/definitions") if "formulas" in group else {}
    arguments = _polynomial(group, "formulas/") if definitions else None
    table = _polynomial(group, "")
    variables = [name for name in table.names if name not in definitions]
    each = zip(texts(group, "datasets"), texts(group, "groups"), table.split(sizes), np.cumsum(sizes), strict=True)
    datasets = []
    for name, own_group, rows, end in each:
        own = slice(end - len(rows), end)
        formulas: tuple[Formula, ...] = ()
        if arguments is not None and not definitions.keys().isdisjoint(rows.used):
            found = Predictions.of(arguments, _formulas(rows, definitions)).select(np.arange(len(rows)))
            rows, formulas = found.polynomial, tuple(found.formulas.values())
        elif definitions:
            rows = Polynomial.stack([rows], variables)
        details: dict[str, Any] = {"group": own_group, "bins": bins[own], "settled_sm": sm[own]}
        datasets.append(Dataset(name, values[own], prediction=rows, formulas=formulas, **details))
    return datasets


def _formulas(rows: Polynomial, definitions: dict[str, Any]) -> list[Formula]:
    """Each row is one formula's variable. In format 1 that is its departure from the row's constant."""
    formulas = []
    for slopes, constant in zip(rows.linear, rows.constant.tolist(), strict=True):
        definition = definitions[rows.names[slopes.argmax()]]
        text = f"({definition['expression']}) + {constant!r}" if constant else definition["expression"]
        formulas.append(Formula(Expression(text), definition["rows"]))
    return formulas
