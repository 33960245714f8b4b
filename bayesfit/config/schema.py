"""The schema of a config file."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from bayesfit.config.settings import FitSettings
from bayesfit.config.validation import Section


class FilePath(str):
    """A path as written in a config, which remembers the folder that it is relative to."""

    folder: Path = Path()


def _resolve(path: Any) -> Path:
    if not isinstance(path, str | Path):
        raise ValueError(f"{path!r} should be a path, in quotes.")
    return getattr(path, "folder", Path()) / Path(path).expanduser()


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _named(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


Location = Annotated[Path, BeforeValidator(_resolve)]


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
    theory: Annotated[list[Location], BeforeValidator(_listed)] = Field(default_factory=list)
    rename: dict[str, Annotated[Rename, BeforeValidator(_named)]] = Field(default_factory=dict)


class Data(Section):
    measurements: Location | None = None
    theory: Location | None = None
    order: str = "LO"
    t0: bool = True
    theory_covariance: bool | str = True
    cutoff: float | None = Field(None, gt=0)
    datasets: list[Annotated[DatasetEntry, BeforeValidator(_named)]] = Field(min_length=1)
    exclude: Annotated[list[str], BeforeValidator(_listed)] = Field(default_factory=list)


class Model(Section):
    quadratic: bool = True
    multiplicative: bool = False


class Coefficient(Section):
    """Free (`min` and `max`, or `mean` and `sigma`), fixed (`value`) or derived (`expression`)."""

    min: float | None = None
    max: float | None = None
    mean: float | None = None
    sigma: float | None = Field(None, gt=0)
    value: float | None = None
    expression: str | None = None
    label: str | None = None
    group: str | None = None

    @property
    def free(self) -> bool:
        return self.value is None and self.expression is None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = self.model_dump(exclude_none=True).keys() - {"label", "group"}
        gaussian = given - {"min", "max"} == {"mean", "sigma"}
        if not gaussian and given not in ({"min", "max"}, {"value"}, {"expression"}):
            raise ValueError(
                f"has {' and '.join(sorted(given)) or 'no prior'}. "
                "Give min and max, or mean and sigma, or a value, or an expression."
            )
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError(f"min = {self.min} must be below max = {self.max}. To fix it, give a value.")
        return self


class Config(Section):
    output: Location | None = None
    data: Data
    model: Model = Field(default_factory=Model)
    coefficients: dict[str, Coefficient]
    fit: FitSettings = Field(default_factory=FitSettings)
