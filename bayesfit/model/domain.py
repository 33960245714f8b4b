"""Where in the prior the expressions and formulas have a value."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.likelihood.whole import Likelihood
from bayesfit.model.parameters import Parameters
from bayesfit.model.predictions import Predictions
from bayesfit.model.walls import Walls

_DRAWS = 1000


def undefined_share(predictions: Predictions, parameters: Parameters) -> float:
    """The share of draws from the prior where a prediction is undefined. The likelihood is zero there.

    Everywhere else each expression must have a value: one that no prediction uses would otherwise be ignored.
    """
    if not parameters.nonlinear and not predictions.formulas:
        return 0.0
    points = parameters.prior.draw(_DRAWS, np.random.default_rng(0))
    defined = _defined(predictions, parameters, points)
    share = float(1 - defined.mean())
    if not defined.any():  # the domain may be a small part of the prior
        points = Walls.of(predictions, Likelihood([], []), parameters).entered(points, *parameters.prior.box)
        defined = _defined(predictions, parameters, points)
    _require_values(parameters, points[defined] if defined.any() else points)
    if not defined.any():
        raise InputError(
            f"at each of {_DRAWS} points of the prior, some prediction is not a finite number. "
            "Check the formulas, or narrow the priors to where they are defined."
        )
    return share


def _defined(predictions: Predictions, parameters: Parameters, points: Array) -> Array:
    variables = parameters.values(points, predictions.polynomial.names)
    with np.errstate(invalid="ignore", over="ignore"):
        formulas = predictions.select(np.flatnonzero(predictions.row < 0))(variables)
    return np.all(np.isfinite(np.hstack([variables, formulas])), axis=1)


def _require_values(parameters: Parameters, points: Array) -> None:
    names = parameters.derived + parameters.helpers
    undefined = np.argwhere(~np.isfinite(parameters.values(points, names)))
    if not len(undefined):
        return
    point, column = undefined[0]
    expression = parameters.expressions[names[column]]
    used = sorted(expression.names)
    [values] = parameters.values(points[[point]], used)
    at = "".join(f", {name} = {value:.3g}" for name, value in zip(used, values, strict=True))
    raise InputError(
        f"coefficients.{names[column]}: {expression.text!r} is not a finite number{at}. "
        "Change it, or narrow the priors to where it is defined."
    )
