"""The keys of a dataset that say how its files are read."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bayesfit.config.fields import Location, Locations, Names
from bayesfit.config.validation import Section


class Reading(Section):
    """The keys from `bins` on concern only some formats, and docs/formats/ explains them."""

    name: str
    order: str | None = None
    theory_covariance: bool | str | None = None
    measurement: Location | None = None
    theory: Locations = Field(default_factory=list)
    bins: Names = Field(default_factory=list)
    sm: list[float] | str | int | None = None
    # HEPData and CSV
    errors: Names | None = None
    correlated: Names = Field(default_factory=list)
    covariance: Locations = Field(default_factory=list)
    correlation: Location | None = None
    matrix_errors: Names | None = None
    # HEPData
    column: str | int | None = None
    matrix_column: str | int | None = None
    matrix_bins: Names = Field(default_factory=list)
    times_bin_width: bool | None = None
    # POPxf
    units: Literal["GeV^-2", "TeV^-2"] | None = None
    theory_correlations: Location | None = None
    # CSV
    decimal: Literal[".", ","] | None = None

    @model_validator(mode="after")
    def _one_matrix(self) -> Self:
        if self.covariance and self.correlation:
            raise ValueError("has both covariance and correlation. Keep one.")
        return self
