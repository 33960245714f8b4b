"""The `[model.running]` table of a config."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from bayesfit.config.fields import resolved
from bayesfit.config.validation import Section


def _start(value: Any) -> Any:
    if not isinstance(value, str) and type(value) not in (int, float):
        raise ValueError(f'{value!r} should be a scale in GeV, or an expression such as "1000 * m".')
    return value


def _end(value: Any) -> Any:
    if value != "dynamic" and type(value) not in (int, float):
        raise ValueError(f'{value!r} should be a scale in GeV, or "dynamic" for each point\'s own.')
    return value


def _basis(value: Any) -> Any:
    if value in ("smefit", "Warsaw"):
        return value
    if not str(value).endswith(".json"):
        raise ValueError(f'{value!r} should be "smefit", "Warsaw", or a .json file of definitions.')
    return resolved(value)


class Running(Section):
    """Scales are in GeV. `scale_factor` multiplies the end scales, to vary them.

    `outside_basis` says what becomes of a coefficient that a table has and the basis lacks.
    """

    from_scale: Annotated[float | str, BeforeValidator(_start)]
    to_scale: Annotated[float | Literal["dynamic"], BeforeValidator(_end)]
    yukawa: Literal["top", "none", "full"] = "top"
    basis: Annotated[Literal["smefit", "Warsaw"] | Path, BeforeValidator(_basis)] = "smefit"
    outside_basis: Literal["refuse", "drop", "unrun"] = "refuse"
    electroweak: bool = True
    leading_log: bool = False
    scale_factor: float = Field(1.0, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _full_yukawas_by_default(cls, content: Any) -> Any:
        """Only SMEFiT's basis is made for the top's alone. The choice is set, so a result's config records it."""
        if isinstance(content, dict) and content.get("basis", "smefit") != "smefit":
            return {"yukawa": "full"} | content
        return content

    @property
    def rotates_flavour(self) -> bool:
        """SMEFiT does not, and without the full Yukawas there is nothing to rotate."""
        return self.yukawa == "full" and self.basis != "smefit"
