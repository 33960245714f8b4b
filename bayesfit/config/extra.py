"""The `[extra.NAME]` tables of a config: terms of the likelihood that come from no measurement file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from bayesfit.config.data import Projected
from bayesfit.config.fields import Location, Locations, Names, as_locations, listed
from bayesfit.config.validation import Section

_Numbers = Annotated[list[float], BeforeValidator(listed)]
# For each kind of term, the keys that it needs and those that it may have.
_KEYS: tuple[tuple[set[str], set[str]], ...] = (
    ({"file", "function"}, {"coefficients", "options", "inputs"}),
    ({"file", "smefit_class"}, {"options", "inputs"}),
    ({"coefficients", "mean", "sigma"}, {"correlation", "group"}),
    ({"coefficients", "mean", "covariance"}, {"group"}),
    ({"operators", "precision"}, {"mean", "scale", "factor", "group", "projected"}),
    ({"curve"}, {"scale", "group", "projected"}),
    ({"curve", "theory"}, {"bins", "units", "order", "group", "projected"}),
)


def _precision(value: Any) -> Any:
    """Files, or else a matrix in place."""
    if all(isinstance(item, list) for item in listed(value)):
        return value
    return as_locations(value)


class Extra(Section):
    """Python in a `file`, a Gaussian in `coefficients`, a quadratic form in `operators`, or a tabulated `curve`."""

    group: str | None = None
    projected: Projected | None = None
    # Python
    file: Location | None = None
    function: str | None = None
    smefit_class: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    inputs: Locations = Field(default_factory=list)
    # A Gaussian
    coefficients: Names = Field(default_factory=list, min_length=1)
    mean: _Numbers | None = None
    sigma: _Numbers | None = None
    correlation: list[list[float]] | None = None
    covariance: list[list[float]] | None = None
    # A quadratic form
    operators: Names = Field(default_factory=list, min_length=1)
    precision: Annotated[list[Any] | None, BeforeValidator(_precision)] = None
    factor: float = Field(1.0, gt=0)
    scale: float | None = Field(None, gt=0)
    # A curve, in coefficients or in the observables of a theory table
    curve: Location | None = None
    theory: Locations = Field(default_factory=list)
    bins: Names = Field(default_factory=list)
    units: Literal["GeV^-2", "TeV^-2"] | None = None
    order: str | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = self.model_fields_set
        if not any(needed <= given <= needed | optional for needed, optional in _KEYS):
            raise ValueError(
                f"has {', '.join(sorted(given)) or 'no key'}. Give a file and a function; coefficients with a mean "
                "and either a sigma or a covariance; operators and a precision; or a curve."
            )
        if self.projected and (self.projected.systematic == 0 or self.projected.exposure != 1):
            raise ValueError("has a `projected` with an exposure, or with a factor of zero. It can have neither.")
        return self
