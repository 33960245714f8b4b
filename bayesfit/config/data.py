"""The `[data]` table of a config."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from bayesfit.config.fields import Location, Names, named, with_name
from bayesfit.config.reading import Reading
from bayesfit.config.validation import Section

Asymmetric = Literal["interpolated", "linear-variance", "mean"]
NegativeCounts = Literal["forbidden", "floor"]


class Rename(Section):
    """The table's operator is `factor` times the fit's coefficient `name`."""

    name: str
    factor: float = 1.0


class Projected(Section):
    """Pseudo-data in the place of a file's values, with factors for its errors. `exposure` multiplies counts."""

    values: list[float]
    statistical: float = Field(1.0, gt=0)
    systematic: float = Field(1.0, ge=0)
    exposure: float = Field(1.0, gt=0)


class DatasetEntry(Reading):
    """A dataset: how it is read, and what the fit makes of it. With `result`, all those of an earlier fit."""

    result: Location | None = None
    group: str | None = None
    likelihood: Literal["gaussian", "poisson"] = "gaussian"
    asymmetric: Asymmetric | None = None
    negative_counts: NegativeCounts | None = None
    quadratic: bool | None = None
    expand: bool | None = None
    cutoff: float | None = Field(default=None, gt=0)
    projected: Projected | None = None
    drop_bins: list[int] = Field(default_factory=list)
    rename: dict[str, Annotated[Rename, BeforeValidator(named)]] = Field(default_factory=dict)

    def matches(self, pattern: str) -> bool:
        """Whether this is its name, its group, or a pattern that its name fits."""
        return pattern in (self.name, self.group) or fnmatchcase(self.name, pattern)


_Entries = list[Annotated[DatasetEntry, BeforeValidator(with_name)]]


class Data(Section):
    measurements: Location | None = None
    theory: Location | None = None
    order: str = "LO"
    t0: bool = True
    theory_covariance: bool | str = True
    cutoff: float | None = Field(default=None, gt=0)
    asymmetric: Asymmetric = "interpolated"
    negative_counts: NegativeCounts = "forbidden"
    datasets: _Entries = Field(default_factory=list)
    include: Names = Field(default_factory=list)
    exclude: Names = Field(default_factory=list)
