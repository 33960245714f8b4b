"""Where in the prior the expressions and formulas have a value."""

import numpy as np

from bayesfit.errors import InputError
from bayesfit.model.formula import Predictions
from bayesfit.model.parameters import Parameters

_DRAWS = 1000


def undefined_share(predictions: Predictions, parameters: Parameters) -> float:
    """The share of draws from the prior where a prediction is undefined. The likelihood is zero there.

    Everywhere else a derived coefficient must have a value, as its samples would otherwise have gaps.
    """
    if not parameters.nonlinear and not predictions.formulas:
        return 0.0
    points = parameters.prior.draw(_DRAWS, np.random.default_rng(0))
    variables = parameters.values(points, predictions.polynomial.names)
    with np.errstate(invalid="ignore", over="ignore"):
        formulas = predictions.select(np.flatnonzero(predictions.row < 0))(variables)
    defined = np.isfinite(variables).all(axis=1) & np.isfinite(formulas).all(axis=1)
    where = points[defined] if defined.any() else points
    derived = parameters.values(where, parameters.derived)
    if not np.isfinite(derived).all():
        point, column = np.argwhere(~np.isfinite(derived))[0]
        expression = parameters.expressions[parameters.derived[column]]
        used = sorted(expression.names)
        [values] = parameters.values(where[[point]], used)
        at = "".join(f", {name} = {value:.3g}" for name, value in zip(used, values, strict=True))
        raise InputError(
            f"coefficients.{parameters.derived[column]}: {expression.text!r} is not a finite number{at}. "
            "Change it, or narrow the priors to where it is defined."
        )
    if not defined.any():
        raise InputError(
            f"at each of {_DRAWS} points of the prior, some prediction is not a finite number. "
            "Check the formulas, or narrow the priors to where they are defined."
        )
    return float(1 - defined.mean())
