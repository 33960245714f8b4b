"""The `[extra.NAME]` tables of a config: terms of the likelihood that come from no theory table."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from bayesfit.config.fields import Location, listed
from bayesfit.config.validation import Section

_Numbers = Annotated[list[float], BeforeValidator(listed)]
_KINDS = (
    {"file", "function"},
    {"file", "function", "coefficients"},
    {"file", "smefit_class"},
    {"coefficients", "mean", "sigma"},
    {"coefficients", "mean", "sigma", "correlation"},
    {"coefficients", "mean", "covariance"},
)


class Extra(Section):
    """A function or a SMEFiT class in a Python `file`, or a Gaussian in some `coefficients`."""

    file: Location | None = None
    function: str | None = None
    smefit_class: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    inputs: Annotated[list[Location], BeforeValidator(listed)] = Field(default_factory=list)
    coefficients: Annotated[list[str], BeforeValidator(listed)] = Field(default_factory=list, min_length=1)
    mean: _Numbers | None = None
    sigma: _Numbers | None = None
    correlation: list[list[float]] | None = None
    covariance: list[list[float]] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = self.model_fields_set
        optional = {"options", "inputs"} if self.file else set()
        if given - optional not in _KINDS:
            raise ValueError(
                f"has {', '.join(sorted(given)) or 'no key'}. Give a file and a function, "
                "or coefficients with a mean and either a sigma or a covariance."
            )
        return self
