"""The `[fit]` table of a config."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bayesfit.config.methods import METHODS
from bayesfit.config.validation import Section


class FitSettings(Section):
    """How to fit. What is left at `None` is chosen from the problem."""

    method: Literal[*METHODS] = "nested"  # type: ignore[valid-type]
    seed: int | None = Field(default=None, ge=0, lt=2**63)
    live_points: int | None = Field(default=None, ge=1, le=10**7)
    runs: int | None = Field(default=None, ge=1, le=10**4)
    sweeps: int | None = Field(default=None, ge=1, le=10**4)
    samples: int = Field(default=32_000, ge=1000, le=10**8)
    replicas: int = Field(default=1000, ge=2, le=10**7)
    starts: int | None = Field(default=None, ge=1, le=10**4)
    ignore_limits: bool = False

    @model_validator(mode="after")
    def _limits_can_be_ignored(self) -> Self:
        if self.ignore_limits and not METHODS[self.method].can_ignore_limits:
            able = " and ".join(name for name, method in METHODS.items() if method.can_ignore_limits)
            raise ValueError(f"ignore_limits is for {able} fits, and the method is {self.method}. Set it to false.")
        return self

    def for_method(self, method: str) -> "FitSettings":
        """For a fit that another method makes. `starts` means something else to each, so it is not passed on."""
        return self.model_copy(update={"method": method, "starts": None, "ignore_limits": False})
