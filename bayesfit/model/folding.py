"""From tables of operators to predictions in a fit's own parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bayesfit.config.schema import Coefficient
from bayesfit.errors import InputError
from bayesfit.model.dataset import Dataset
from bayesfit.model.expression import Expression
from bayesfit.model.likelihood.nuisances import Shifts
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
    parameters = parameters.with_errors(())
    rows = Polynomial.stack([dataset.prediction for dataset in datasets])
    if not set(rows.used) <= set(parameters.free):
        rows = Variables.of(parameters).rewrite(rows)
    return with_rows([dataset.settled(parameters.sm) for dataset in datasets], rows)


def with_rows(datasets: Sequence[Dataset], rows: Polynomial) -> tuple[Dataset, ...]:
    """The datasets, with their predictions' rows replaced by these, in order."""
    parts = rows.split([len(dataset.prediction) for dataset in datasets])
    return tuple(replace(dataset, prediction=part) for dataset, part in zip(datasets, parts, strict=True))


def stacked(datasets: Sequence[Dataset], parameters: Parameters, shifts: Shifts | None = None) -> Predictions:
    """Every point's prediction, with any nuisance parameters' `shifts`. The free parameters are its first variables."""
    parts = [dataset.predictions for dataset in datasets]
    if shifts and shifts.names:
        entries = shifts.table.tocoo()
        added = Polynomial.from_entries(
            shifts.names, shifts.table.shape[1], entries.col, 0 * entries.row, entries.row + 1, entries.data
        )
        own = added.split([len(dataset.values) for dataset in datasets])
        parts = [_shifted(dataset, rows) for dataset, rows in zip(datasets, own, strict=True)]
    whole = Predictions.stack(parts)
    further = [name for name in whole.polynomial.used if name in parameters.expressions]
    return replace(whole, polynomial=Polynomial.stack([whole.polynomial], (*parameters.free, *further)))


def _shifted(dataset: Dataset, added: Polynomial) -> Predictions:
    if not added.table.nnz:
        return dataset.predictions
    if not dataset.formulas:
        return Predictions.of(dataset.prediction + added)
    formulas = [
        Formula(Expression(f"({formula.expression.text}) + {_SHIFT}"), formula.rows | {_SHIFT: row})
        for row, formula in enumerate(dataset.formulas, len(dataset.prediction))
    ]
    return Predictions.of(Polynomial.stack([dataset.prediction, added]), formulas)
