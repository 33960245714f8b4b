"""The `[data]` table of a config."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from bayesfit.config.fields import Location, Locations, Names, as_locations, named, with_name
from bayesfit.config.validation import Section
from bayesfit.errors import suggest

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


def _tables(value: Any) -> Any:
    """Files, or for a formula the files of each name."""
    if isinstance(value, dict):
        return {name: as_locations(paths) for name, paths in value.items()}
    return as_locations(value)


class DatasetEntry(Section):
    """A dataset: how it is read, and what the fit makes of it. With `result`, all those of an earlier fit.

    The keys from `bins` to `ignore_columns` concern only some formats, and docs/formats/ explains them.
    """

    name: str
    order: str | None = None
    theory_covariance: bool | str | None = None
    measurement: Location | None = None
    theory: Annotated[list[Path] | dict[str, list[Path]], BeforeValidator(_tables)] = Field(default_factory=list)
    formula: str | None = None
    normalise: bool = False
    bins: Names = Field(default_factory=list)
    table_bins: dict[str, Names] = Field(default_factory=dict)
    sm: list[float] | str | int | None = None
    pairs: bool | None = None
    # HEPData and CSV
    errors: Names | None = None
    correlated: Names = Field(default_factory=list)
    covariance: Locations = Field(default_factory=list)
    correlation: Location | None = None
    matrix_errors: Names | None = None
    level: float | None = Field(None, ge=0.5, lt=1)
    times_bin_width: bool | None = None
    # HEPData
    table: str | None = None
    matrix_table: Names = Field(default_factory=list)
    column: str | int | None = None
    matrix_column: str | int | None = None
    matrix_bins: Names = Field(default_factory=list)
    # EFT2Obs
    ratios: bool | None = None
    # POPxf
    basis: str | None = None
    units: Literal["GeV^-2", "TeV^-2"] | None = None
    theory_correlations: Location | None = None
    # CSV
    decimal: Literal[".", ","] | None = None
    ignore_columns: Names = Field(default_factory=list)
    # What the fit makes of it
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

    @model_validator(mode="after")
    def _one_matrix(self) -> Self:
        if self.covariance and self.correlation:
            raise ValueError("has both covariance and correlation. Keep one.")
        return self

    @model_validator(mode="after")
    def _formula_with_tables(self) -> Self:
        if (self.formula is None) == isinstance(self.theory, dict) or self.theory == {}:
            raise ValueError(
                "a formula goes with named tables. "
                'Write both, as in theory = { a = "a.csv", b = "b.csv" }, formula = "a / b".'
            )
        tables = list(self.theory) if isinstance(self.theory, dict) else []
        if unknown := [name for name in self.table_bins if name not in tables]:
            raise ValueError(f"table_bins: {unknown[0]!r} is not a table under `theory`. {suggest(unknown[0], tables)}")
        return self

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
