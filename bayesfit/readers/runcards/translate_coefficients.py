"""A runcard's coefficients as a config's. What defines a prior or a constraint is carried over, or refused."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from bayesfit.errors import InputError, located, suggest
from bayesfit.model.expression import Expression
from bayesfit.readers.runcards.card import Card
from bayesfit.readers.runcards.card_coefficient import CardCoefficient
from bayesfit.readers.runcards.obstacles import Obstacles
from bayesfit.spelling import plain

Definitions = dict[str, dict[str, Any]]

_KAPPA_FRAMEWORK = {"k": 1.0, "Br": 0.0}  # how its names start, with their SM values
_REMARKS = {"label", "latex", "group", "comment", "description"}
# The newest SMEFiT takes its prior from these keys, and then ignores those of the coefficients.
_OTHER_PRIORS = {
    "whitening": "a box along the fit's principal axes",
    "bayesian_update": "an earlier fit's posterior",
}
_OF_A_PRIOR = re.compile("prior|constrain", re.IGNORECASE)


def definitions_of(card: Card, obstacles: Obstacles) -> Definitions:
    """A free coefficient that is left out is zero, in the constraints that use it too."""
    _require_known_priors(card)
    helpers = {name: plain(text) for name, text in card.external_coefficients.items()}
    if twice := sorted(card.coefficients.keys() & helpers.keys()):
        raise InputError(f"{twice[0]!r} is under both coefficients and external_coefficients. Keep one.")
    kept = {name: own for name, own in card.coefficients.items() if obstacles.keeps(name)}
    left_out = card.coefficients.keys() - kept.keys()
    for name, coefficient in card.coefficients.items():
        with located(f"coefficients.{name}"):
            _require_defined(coefficient, card)
            if name in left_out:
                _require_no_constraint(coefficient, left_out)
            elif coefficient.expression and coefficient.uses & left_out:
                _require_finite(Expression(coefficient.expression), left_out)
    definitions = {name: own.definition() | _meaning(name, own, card) for name, own in kept.items()}
    definitions |= {name: {"expression": text, "helper": True} for name, text in helpers.items()}
    used = {name for own in definitions.values() for name in Expression(own.get("expression", "0")).names}
    return definitions | {name: {"value": 0.0} for name in sorted(used & left_out)}


def _require_known_priors(card: Card) -> None:
    for key in card.unknown_keys():
        for start, prior in _OTHER_PRIORS.items():
            if key.startswith(start) and card.others.get(key) is not None:
                raise InputError(
                    f"`{key}` makes the prior {prior}, which a config cannot say. "
                    "To fit with each coefficient's own prior instead, remove it from the card."
                )
        if _OF_A_PRIOR.search(key):
            raise InputError(f"the key {key!r} is not known, and may define a prior or a constraint. Correct the card.")


def _require_defined(coefficient: CardCoefficient, card: Card) -> None:
    if unknown := [key for key in coefficient.others if key not in _REMARKS]:
        raise InputError(
            f"the key {unknown[0]!r} is not known, and may define a prior or a constraint. Correct the card. "
            f"{suggest(unknown[0], CardCoefficient.model_fields)}"
        )
    if card.newest and coefficient.free and not coefficient.has_prior:
        raise InputError("is free, but has no prior. Add one, such as `prior: {dist: uniform, low: -10, high: 10}`.")
    known = [*card.coefficients, *card.external_coefficients]
    if absent := sorted(coefficient.uses.difference(known)):
        raise InputError(
            f"its constraint uses {absent[0]!r}, which the card does not define. {suggest(absent[0], known)}"
        )


def _require_no_constraint(coefficient: CardCoefficient, left_out: Collection[str]) -> None:
    """It may go only with all that it follows from."""
    if coefficient.value or coefficient.uses.difference(left_out):
        raise InputError(
            f"--leave-out would drop its constraint, which makes it {coefficient.expression or coefficient.value}. "
            "Keep it. To fit another model, change the config afterwards."
        )


def _require_finite(expression: Expression, left_out: Collection[str]) -> None:
    """A constraint may divide by what is left out."""
    rng = np.random.default_rng(0)
    values = {name: rng.lognormal(size=20) * (name not in left_out) for name in sorted(expression.names)}
    with np.errstate(all="ignore"):
        if not np.isfinite(expression(values)).any():
            zeros = " and ".join(repr(name) for name in sorted(expression.names) if name in left_out)
            raise InputError(f"its constraint is undefined without {zeros}. Do not leave that out.")


def _meaning(name: str, coefficient: CardCoefficient, card: Card) -> dict[str, Any]:
    """A card does not say that its parameters are no Wilson coefficients. The kappa framework's names do."""
    for start, sm in _KAPPA_FRAMEWORK.items():
        if card.poly_mode and name.startswith(start):
            return {"dimension": 4} if coefficient.expression else {"sm": sm, "dimension": 4}
    return {}
