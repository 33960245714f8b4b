"""The `[data]` table of a config."""

from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import BeforeValidator, Field

from bayesfit.config.fields import Location, Names, named
from bayesfit.config.reading import Reading
from bayesfit.config.validation import Section


class Rename(Section):
    """The table's operator is `factor` times the fit's coefficient `name`."""

    name: str
    factor: float = 1.0


class DatasetEntry(Reading):
    """A dataset: how it is read, and what the fit makes of it."""

    group: str | None = None
    drop_bins: list[int] = Field(default_factory=list)
    rename: dict[str, Annotated[Rename, BeforeValidator(named)]] = Field(default_factory=dict)

    def matches(self, pattern: str) -> bool:
        """Whether this is its name, its group, or a pattern that its name fits."""
        return pattern in (self.name, self.group) or fnmatchcase(self.name, pattern)


class Data(Section):
    measurements: Location | None = None
    theory: Location | None = None
    order: str = "LO"
    t0: bool = True
    theory_covariance: bool | str = True
    cutoff: float | None = Field(None, gt=0)
    datasets: list[Annotated[DatasetEntry, BeforeValidator(named)]] = Field(min_length=1)
    exclude: Names = Field(default_factory=list)
