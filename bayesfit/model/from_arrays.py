"""Datasets and parameters from arrays and dicts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesfit.config.schema import Coefficient, PriorSettings
from bayesfit.config.validation import validate
from bayesfit.errors import InputError, located
from bayesfit.model.dataset import Dataset
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial, parse_terms
from bayesfit.parsed import columns, numbers


def array_dataset(
    data: ArrayLike, terms: Mapping[str, ArrayLike], errors: ArrayLike | None, covariance: ArrayLike | None
) -> Dataset:
    size = np.size(data)
    if (errors is None) == (covariance is None):
        raise InputError("give either errors or a covariance.")
    if errors is None:
        error = Uncertainty("total", "statistical", matrix=numbers(covariance, "covariance", size, size))
    else:
        errors = np.full(size, errors) if np.ndim(errors) == 0 else errors
        error = Uncertainty("total", "statistical", sigmas=numbers(errors, "errors", size))
    prediction = Polynomial.from_terms({(): np.zeros(size)} | parse_terms(columns(terms, size)))
    return Dataset("data", numbers(data, "data", size), prediction=prediction, uncertainties=(error,))


def array_parameters(coefficients: Mapping[str, Any], require: Sequence[str] = ()) -> Parameters:
    checked = {}
    for name, given in coefficients.items():
        with located(f"coefficients.{name}"):
            if isinstance(given, tuple | list):
                given = dict(zip(("min", "max"), numbers(given, "(min, max)", 2).tolist(), strict=True))
            checked[name] = validate(Coefficient, given)
    return Parameters(
        checked, validate(PriorSettings, {"require": require if isinstance(require, str) else list(require)}).require
    )
