"""From tables of operators to predictions in a fit's own parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayesfit.arrays import Arrays
from bayesfit.config.schema import Coefficient
from bayesfit.errors import InputError
from bayesfit.model.dataset import Dataset
from bayesfit.model.expression import Expression
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.predictions import Formula, Predictions
from bayesfit.model.variables import Variables

_SHIFT = "_shift"  # the name, in a formula, of the row that the nuisance parameters add


def with_helpers(coefficients: Mapping[str, Coefficient], datasets: Sequence[Dataset]) -> dict[str, Coefficient]:
    """And a helper for each expression that a table has in the place of an operator."""
    helpers = {}
    for dataset in datasets:
        for text in dataset.expressions:
            if text in coefficients or text in helpers:
                continue
            if unknown := sorted(Expression(text).names - coefficients.keys()):
                raise InputError(
                    f"dataset {dataset.name!r} has the term {text!r}. Add {', '.join(unknown)} under [coefficients]."
                )
            helpers[text] = Coefficient(expression=text, helper=True, dimension=4)
    return {**coefficients, **helpers}


def folded(datasets: Sequence[Dataset], parameters: Parameters) -> tuple[Dataset, ...]:
    """In the free parameters and the non-linear expressions that they need. Operators that are not listed are zero."""
    parameters = parameters.with_nuisances(())
    rows = Polynomial.stack([dataset.prediction for dataset in datasets])
    if not set(rows.used) <= set(parameters.free):
        rows = Variables.of(parameters).rewrite(rows)
    return with_rows([dataset.settled(parameters.sm) for dataset in datasets], rows)


def with_rows(datasets: Sequence[Dataset], rows: Polynomial) -> tuple[Dataset, ...]:
    """The datasets, with their predictions' rows replaced by these, in order."""
    parts = rows.split([len(dataset.prediction) for dataset in datasets])
    return tuple(replace(dataset, prediction=part) for dataset, part in zip(datasets, parts, strict=True))


def stacked(datasets: Sequence[Dataset], shifts: Sequence[Arrays], parameters: Parameters) -> Predictions:
    """Every point's prediction, with the nuisance parameters' `shifts`. The free parameters are its first variables."""
    whole = Predictions.stack([_shifted(dataset, own) for dataset, own in zip(datasets, shifts, strict=True)])
    further = [name for name in whole.polynomial.used if name in parameters.expressions]
    return replace(whole, polynomial=Polynomial.stack([whole.polynomial], (*parameters.free, *further)))


def _shifted(dataset: Dataset, shifts: Arrays) -> Predictions:
    if not shifts:
        return dataset.predictions
    added = Polynomial.from_terms({(name,): np.asarray(shift) for name, shift in shifts.items()})
    if not dataset.formulas:
        return Predictions.of(dataset.prediction + added)
    formulas = [
        Formula(Expression(f"({formula.expression.text}) + {_SHIFT}"), formula.rows | {_SHIFT: row})
        for row, formula in enumerate(dataset.formulas, len(dataset.prediction))
    ]
    return Predictions.of(Polynomial.stack([dataset.prediction, added]), formulas)
