"""The schema of a config file."""

from typing import Self

from pydantic import Field, model_validator

from bayesfit.config.data import Data
from bayesfit.config.extra import Extra
from bayesfit.config.fields import Location, Names
from bayesfit.config.running_settings import Running
from bayesfit.config.settings import FitSettings
from bayesfit.config.validation import Section


class ModelSettings(Section):
    """`rotation` is a file that gives the tables' operators in the fit's basis. `mass` is what a mass scan varies."""

    quadratic: bool = True
    expand: bool | None = None
    multiplicative: bool = False
    rotation: Location | None = None
    mass: str | None = None
    running: Running | None = None


class Coefficient(Section):
    """Free (`min` and `max`, or `mean` and `sigma`), fixed (`value`) or derived (`expression`).

    `sm` is its value in the SM. `dimension` is its operator's, and 4 if it is no Wilson coefficient. A `helper` is
    a derived quantity that only serves others, and has no bounds unless it is asked for. A `nuisance` is free but of
    no interest: it varies even where the other coefficients are held as in the SM.
    """

    min: float | None = None
    max: float | None = None
    mean: float | None = None
    sigma: float | None = Field(default=None, gt=0)
    value: float | None = None
    expression: str | None = None
    sm: float | None = None
    dimension: int | None = Field(default=None, ge=4, le=12)
    helper: bool | None = None
    nuisance: bool | None = None
    label: str | None = None
    group: str | None = None

    @property
    def free(self) -> bool:
        return self.value is None and self.expression is None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = self.model_dump(exclude_none=True).keys() - {"sm", "dimension", "helper", "nuisance", "label", "group"}
        gaussian = given - {"min", "max"} == {"mean", "sigma"}
        if not gaussian and given not in ({"min", "max"}, {"value"}, {"expression"}):
            raise ValueError(
                f"has {' and '.join(sorted(given)) or 'no prior'}. "
                "Give min and max, or mean and sigma, or a value, or an expression."
            )
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError(f"min = {self.min} must be below max = {self.max}. To fix it, give a value.")
        if self.helper and self.free:
            raise ValueError("is free, and so no helper. Remove `helper`, or give an expression.")
        if self.nuisance and self.expression is not None:
            raise ValueError("is derived, and so no nuisance parameter. Remove `nuisance`, or write `helper`.")
        return self


class PriorSettings(Section):
    """`require` has inequalities between coefficients. The prior is normalised over what they allow."""

    require: Names = Field(default_factory=list)


class Config(Section):
    output: Location | None = None
    data: Data = Field(default_factory=Data)
    model: ModelSettings = Field(default_factory=ModelSettings)
    coefficients: dict[str, Coefficient]
    prior: PriorSettings = Field(default_factory=PriorSettings)
    extra: dict[str, Extra] = Field(default_factory=dict)
    fit: FitSettings = Field(default_factory=FitSettings)
