"""A coefficient of a SMEFiT runcard: its prior or its constraint.

SMEFiT 4.0.0 writes `min`, `max` and `constrain`. Its newest cards write `free`, `prior`, `vars` and `expr`.
"""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from bayesfit.config.fields import Names, listed
from bayesfit.model.expression import Expression
from bayesfit.spelling import plain

NEWEST_KEYS = {"free", "prior", "vars", "expr", "baseline_value"}
_OLDER_KEYS = {"min", "max", "constrain"}
# For each distribution, its keys in a card and in a config.
_GAUSSIAN = {"mean": "mean", "std": "sigma"}
_PRIORS = {"uniform": {"low": "min", "high": "max"}, "gaussian": _GAUSSIAN, "normal": _GAUSSIAN}


class CardPart(BaseModel):
    """Unknown keys are kept, so that all of them can be named at once."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False, defer_build=True)

    @property
    def others(self) -> dict[str, Any]:
        return self.model_extra or {}


def _typed(value: Any) -> Any:
    return plain(value) if isinstance(value, str) else value


def _factor(value: Any) -> Any:
    return value if isinstance(value, list) else [value, 1]


Number = Annotated[float, BeforeValidator(_typed)]
Product = dict[str, Annotated[tuple[Number, Number], BeforeValidator(_factor)]]  # name: (factor, power)


class CardPrior(CardPart):
    dist: str
    low: Number | None = None
    high: Number | None = None
    mean: Number | None = None
    std: Number | None = None

    @model_validator(mode="after")
    def _known(self) -> Self:
        keys = _PRIORS.get(self.dist.lower())
        if keys is None:
            raise ValueError(f"there is no distribution {self.dist!r}. Choose from: {', '.join(_PRIORS)}.")
        if self.model_dump(exclude_none=True).keys() != {"dist", *keys}:
            raise ValueError(f"a {self.dist} prior needs {' and '.join(keys)}, and nothing else.")
        return self

    def definition(self) -> dict[str, Any]:
        return {ours: getattr(self, theirs) for theirs, ours in _PRIORS[self.dist.lower()].items()}


class CardCoefficient(CardPart):
    """`baseline_value` is only where SMEFiT's minimiser starts."""

    min: Number = -1.0
    max: Number = 1.0
    value: Number | None = None
    constrain: Annotated[list[Product], BeforeValidator(listed)] | None = None
    is_mass: bool = False
    free: bool = True
    prior: CardPrior | None = None
    vars: Names | None = None
    expr: Annotated[str, BeforeValidator(lambda given: plain(str(given)))] | None = None
    baseline_value: Number = 0.0

    @model_validator(mode="before")
    @classmethod
    def _in_one_layout(cls, content: Any) -> Any:
        if not isinstance(content, dict):
            return content
        newest, older = (sorted(keys & content.keys()) for keys in (NEWEST_KEYS, _OLDER_KEYS))
        if newest and older:
            raise ValueError(f"has both `{older[0]}` and `{newest[0]}`, which are of different SMEFiTs. Keep one.")
        if newest:
            return content
        switch = content.get("constrain")
        if not isinstance(switch, bool | None):
            return content | {"free": False, "value": None}
        if bool(switch) != (content.get("value") is not None):
            raise ValueError(
                "a fixed coefficient needs both a value and `constrain: true`, or `free: false`. Give both, or neither."
            )
        return content | {"constrain": None, "free": not switch}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        definitions = [key for key in ("value", "expr", "constrain") if getattr(self, key) is not None]
        if self.free and (definitions or self.vars):
            raise ValueError(f"is free, but has `{[*definitions, 'vars'][0]}`. Remove that, or add `free: false`.")
        if not self.free and (self.prior or len(definitions) != 1):
            raise ValueError("is not free, so it needs either a `value` or an `expr`, and no `prior`.")
        if self.expr is not None and (unlisted := sorted(Expression(self.expr).names - set(self.vars or ()))):
            raise ValueError(f"expr uses {unlisted[0]!r}, which is not in `vars`. Correct one of them.")
        return self

    @property
    def has_prior(self) -> bool:
        """Whether the card states one. Without it, SMEFiT 4.0.0 takes [-1, 1], and its newest version has none."""
        return self.prior is not None or {"min", "max"} <= self.model_fields_set

    @property
    def expression(self) -> str | None:
        if self.constrain is None:
            return self.expr
        return " + ".join(map(_term, self.constrain)).replace("+ -", "- ") or "0"

    @property
    def uses(self) -> set[str]:
        return set() if self.expression is None else Expression(self.expression).names

    def definition(self) -> dict[str, Any]:
        """As a config has it."""
        if self.free:
            return self.prior.definition() if self.prior else {"min": self.min, "max": self.max}
        return {"value": self.value} if self.expression is None else {"expression": self.expression}


def _term(product: Product) -> str:
    factor, powers = 1.0, []
    for name, (number, power) in product.items():
        factor *= number
        if power != 0:
            powers.append(name if power == 1 else f"{name}**{_number(power)}")
    if factor == 1 and powers:
        return " * ".join(powers)
    return " * ".join([_number(factor), *powers])


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")
