"""A dataset whose entry gives pseudo-data in the place of its measured values."""

from dataclasses import replace

import numpy as np

from bayesfit.config.data import Projected
from bayesfit.model.dataset import Dataset
from bayesfit.model.expression import Expression
from bayesfit.model.likelihood.term import kind
from bayesfit.model.predictions import Formula
from bayesfit.parsed import numbers


def projected(dataset: Dataset, keys: Projected) -> Dataset:
    size = len(dataset.values)
    factors = {"statistical": keys.statistical, "systematic": keys.systematic, "theory": 1.0}
    parts = [part.scaled(np.full(size, factors[part.origin] * keys.exposure)) for part in dataset.uncertainties]
    values = numbers(keys.values, "projected.values", size)
    term = kind(dataset.likelihood)
    arrays = term.widened(dataset.arrays, keys.statistical if term.arrays_are_statistical else keys.systematic)
    dataset = replace(dataset, values=values, uncertainties=tuple(parts), arrays=arrays, upper_limits=None)
    if keys.exposure == 1:
        return dataset
    if not dataset.formulas:
        return replace(dataset, prediction=dataset.prediction.with_table(keys.exposure * dataset.prediction.table))
    formulas = [Formula(Expression(f"{keys.exposure!r} * ({f.expression.text})"), f.rows) for f in dataset.formulas]
    return replace(dataset, formulas=tuple(formulas))
