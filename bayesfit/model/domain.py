"""Where in the priors' box the inequalities hold, and where the expressions and formulas have a value."""

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError, ZeroLikelihood
from bayesfit.model.likelihood.whole import Likelihood
from bayesfit.model.parameters import Parameters
from bayesfit.model.predictions import Predictions
from bayesfit.model.walls import Walls

_DRAWS = 1000
_ENOUGH = 100  # of them, to show a domain that is a few percent of the prior


def allowed_points(parameters: Parameters) -> Array:
    """Points that the inequalities allow. They are draws from the prior, unless it has too little room for that."""
    inequalities, points = parameters.inequalities, parameters.prior.draw(_DRAWS, np.random.default_rng(0))
    if (allowed := inequalities.allow(points)).sum() >= _ENOUGH:
        return points[allowed]
    # An equality, as from a <= b <= a, leaves no room. A gap that is zero all over a region, as in abs(a) <= a, does.
    can_be_zero = (inequalities.gaps(points) == 0).any(axis=0)
    points = Walls.of_prior(parameters).entered(points, *parameters.prior.box)
    gaps = inequalities.gaps(points)
    return points[((gaps > 0) | (can_be_zero & (gaps == 0))).all(axis=1)]


def require_room(parameters: Parameters, where: str = "within the coefficients' priors") -> None:
    """Refuse inequalities that allow nothing, and name the fewest of them that do so."""
    if not parameters.inequalities or len(allowed_points(parameters)):
        return
    needed = list(parameters.inequalities.texts)
    for text in reversed(parameters.inequalities.texts):
        others = [other for other in needed if other != text]
        if not len(allowed_points(Parameters(parameters.given, others))):
            needed = others
    if len(needed) == 1:
        raise ZeroLikelihood(f"prior.require: {needed[0]!r} leaves no room {where}. Correct it, or change the priors.")
    names = " and ".join(map(repr, needed))
    raise ZeroLikelihood(f"prior.require: together, {names} leave no room {where}. Correct one, or change the priors.")


def undefined_share(predictions: Predictions, parameters: Parameters) -> float:
    """The share of draws from the prior where a prediction is undefined. The likelihood is zero there.

    Everywhere else each expression must have a value: one that no prediction uses would otherwise be ignored.
    """
    if not parameters.nonlinear and not predictions.formulas:
        return 0.0
    points = allowed_points(parameters)
    defined = _defined(predictions, parameters, points)
    share = float(1 - defined.mean())
    if not defined.any():  # the domain may be a small part of the prior
        points = Walls.of(predictions, Likelihood([], []), parameters).entered(points, *parameters.prior.box)
        defined = _defined(predictions, parameters, points) & parameters.inequalities.allow(points)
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
