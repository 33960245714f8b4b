"""The `[data]` table of a config."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from bayesfit.config.fields import Location, listed, named
from bayesfit.config.validation import Section


class Rename(Section):
    """The table's operator is `factor` times the fit's coefficient `name`."""

    name: str
    factor: float = 1.0


Names = Annotated[list[str], BeforeValidator(listed)]
Locations = Annotated[list[Location], BeforeValidator(listed)]


class DatasetEntry(Section):
    """The keys from `bins` on concern only some formats, and docs/formats/ explains them."""

    name: str
    order: str | None = None
    theory_covariance: bool | str | None = None
    group: str | None = None
    drop_bins: list[int] = Field(default_factory=list)
    measurement: Location | None = None
    theory: Locations = Field(default_factory=list)
    rename: dict[str, Annotated[Rename, BeforeValidator(named)]] = Field(default_factory=dict)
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

    def matches(self, pattern: str) -> bool:
        """Whether this is its name, its group, or a pattern that its name fits."""
        return pattern in (self.name, self.group) or fnmatchcase(self.name, pattern)

    @model_validator(mode="after")
    def _one_matrix(self) -> Self:
        if self.covariance and self.correlation:
            raise ValueError("has both covariance and correlation. Keep one.")
        return self


class Data(Section):
    measurements: Location | None = None
    theory: Location | None = None
    order: str = "LO"
    t0: bool = True
    theory_covariance: bool | str = True
    cutoff: float | None = Field(None, gt=0)
    datasets: list[Annotated[DatasetEntry, BeforeValidator(named)]] = Field(min_length=1)
    exclude: Names = Field(default_factory=list)
