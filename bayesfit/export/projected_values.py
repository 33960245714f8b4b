"""The values of a projection: a fit's predictions at one point, and noise about them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayesfit.arrays import Arrays
from bayesfit.building.inputs import Inputs, as_modelled
from bayesfit.config.schema import Coefficient
from bayesfit.errors import InputError, suggest
from bayesfit.model.dataset import Dataset
from bayesfit.model.folding import folded, with_helpers
from bayesfit.model.likelihood.nuisances import split_nuisances
from bayesfit.model.likelihood.whole import Likelihood
from bayesfit.model.parameters import Parameters
from bayesfit.model.problem import Problem


def truths(inputs: Inputs, tables: Sequence[Dataset], inject: Mapping[str, float]) -> Arrays:
    """By name, the predictions for these uncut tables and for the extra terms: with running and expressions."""
    config = inputs.config
    parameters = Parameters(with_helpers(_with_injected(config.coefficients, inject), tables))
    tables = [as_modelled(table, config, parameters, inputs.rotation) for table in tables]
    extra = [table for table in inputs.tables if table.name in config.extra]
    inputs = replace(inputs, parameters=parameters, tables=[*tables, *extra], earlier=[])
    if not inject:
        return {dataset.name: dataset.predicted(parameters.sm) for dataset in (*inputs.tables, *inputs.direct)}
    if unknown := min(inject.keys() - inputs.known, default=None):
        known = sorted(inputs.known)
        raise InputError(f"--inject: {unknown!r} is in no table and no expression. {suggest(unknown, known)}")
    problem = Problem(folded(inputs.datasets(parameters, inputs.running(parameters)), parameters), parameters)
    with np.errstate(all="ignore"):
        [values] = problem.predict([inject.get(name, problem.parameters.sm[name]) for name in problem.free])
    if not np.isfinite(values).all():
        others = ", ".join(name for name in parameters.free if name not in inject) or "none"
        raise InputError(
            f"the prediction is not finite at the injected point. Free coefficients left at the SM: {others}."
        )
    return {name: values[rows] for name, rows in problem.data.rows.items()}


def with_noise(datasets: Sequence[Dataset], rng: np.random.Generator) -> Arrays:
    """By name, a draw about their values from the likelihood that a fit of them has, nuisances and all."""
    observations, shifts = split_nuisances(datasets)
    moved = rng.standard_normal(len(shifts.names)) @ shifts.table
    drawn = Likelihood.of(observations).simulated(np.concatenate([each.values for each in datasets]) + moved, rng)
    return {name: observation.values for name, observation in drawn.items()}


def _with_injected(coefficients: Mapping[str, Coefficient], inject: Mapping[str, float]) -> dict[str, Coefficient]:
    changed = dict(coefficients)
    for name, value in inject.items():
        if not np.isfinite(value):
            raise InputError(f"--inject {name}={value} is no finite number.")
        if name not in coefficients:
            changed[name] = Coefficient(value=float(value))
        elif coefficients[name].expression:
            raise InputError(f"--inject: {name} is {coefficients[name].expression}. Inject what it follows from.")
        elif not coefficients[name].free:
            changed[name] = coefficients[name].model_copy(update={"value": float(value)})
    return changed
