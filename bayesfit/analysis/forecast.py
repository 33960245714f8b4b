"""What a fit predicts for observables that it did not include."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bayesfit.analysis.best_fit import best_fit
from bayesfit.analysis.scope import checked_level
from bayesfit.arrays import Array, batch_length, batched
from bayesfit.errors import InputError
from bayesfit.model.folding import stacked
from bayesfit.model.parameters import Parameters
from bayesfit.model.predictions import Predictions
from bayesfit.result.distribution import Distribution
from bayesfit.result.result import Result
from bayesfit.result.verdict import rests_on_prior


@dataclass(frozen=True)
class Forecast:
    """An entry for each bin. `low` and `high` are the central band at `level`, which leaves out the `theory_errors`."""

    level: float
    bins: tuple[str, ...]
    sm: Array
    theory_errors: Array
    best_fit: Array
    low: Array
    median: Array
    high: Array
    notes: tuple[str, ...]


def forecast(
    result: Result,
    table: str | Path,
    level: float = 0.68,
    bins: Sequence[str] = (),
    units: str | None = None,
    order: str | None = None,
) -> Forecast:
    """The band of each bin of a theory file. `units` and `order` are those of a dataset's entry in a config."""
    from bayesfit.building.unfitted_table import new_table  # the readers are slow to import

    probabilities = np.array([1 - checked_level(level), 1, 1 + level]) / 2
    result.distribution.require_own_problem("band of predictions")
    result.distribution.require_joint("a band of predictions")
    best = best_fit(result)
    dataset, parameters = new_table(result.problem, Path(table), bins, units, order)
    predictions = stacked([dataset], parameters)
    low, median, high = _quantiles(result.distribution, predictions, parameters, probabilities)
    [at_best] = predictions(parameters.values(best.point[None, : len(parameters.free)], predictions.polynomial.names))

    notes = [*dataset.notes, *best.notes]
    entering = parameters.ancestors(predictions.polynomial.used)
    loose = [
        name for name in parameters.free if name in entering and rests_on_prior(result.verdict.marks.get(name, ()))
    ]
    if loose:
        notes.append(f"Priors set the bounds of {', '.join(loose)}, and so may set these bands.")
    errors = np.sqrt(sum((part.variances for part in dataset.uncertainties), np.zeros(len(low))))
    return Forecast(level, dataset.labels, dataset.sm, errors, at_best, low, median, high, tuple(notes))


def _quantiles(distribution: Distribution, predictions: Predictions, parameters: Parameters, at: Array) -> Array:
    """(probabilities, bins). A linear table needs no samples, so for a Gaussian it is exact."""
    rows = predictions.polynomial
    if rows.is_linear and rows.names == parameters.free and not predictions.formulas:
        slopes = np.pad(rows.linear, [(0, 0), (0, len(distribution.problem.parameters.from_errors))])
        groups = batched(slopes, batch_length(distribution.problem.settings.samples))
        with np.errstate(invalid="ignore"):  # along a flat direction there is no median
            return rows.constant + np.vstack([distribution.quantiles(group, at) for group in groups]).T
    variables = parameters.values(distribution.points[:, : len(parameters.free)], rows.names)
    if np.isnan(found := predictions.quantiles(variables, at)).any():
        raise InputError("the table's prediction is undefined in a part of the posterior, so it has no band.")
    return found
