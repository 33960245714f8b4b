"""The `[data]` table of a config."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from bayesfit.config.fields import Location, listed, named
from bayesfit.config.validation import Section


class Rename(Section):
    """The table's operator is `factor` times the fit's coefficient `name`."""

    name: str
    factor: float = 1.0


class DatasetEntry(Section):
    name: str
    order: str | None = None
    theory_covariance: bool | str | None = None
    group: str | None = None
    drop_bins: list[int] = Field(default_factory=list)
    measurement: Location | None = None
    theory: Annotated[list[Location], BeforeValidator(listed)] = Field(default_factory=list)
    rename: dict[str, Annotated[Rename, BeforeValidator(named)]] = Field(default_factory=dict)


class Data(Section):
    measurements: Location | None = None
    theory: Location | None = None
    order: str = "LO"
    t0: bool = True
    theory_covariance: bool | str = True
    cutoff: float | None = Field(None, gt=0)
    datasets: list[Annotated[DatasetEntry, BeforeValidator(named)]] = Field(min_length=1)
    exclude: Annotated[list[str], BeforeValidator(listed)] = Field(default_factory=list)
