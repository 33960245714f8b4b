"""The `[fit]` table of a config."""

from typing import Literal

from pydantic import Field

from bayesfit.config.validation import Section

Method = Literal["nested", "linear", "iterative", "individual", "pairwise", "replicas"]


class FitSettings(Section):
    """How to fit. What is left at `None` is chosen from the problem."""

    method: Method = "nested"
    seed: int | None = Field(default=None, ge=0, lt=2**63)
    live_points: int | None = Field(default=None, ge=1, le=10**7)
    runs: int | None = Field(default=None, ge=1, le=10**4)
    sweeps: int | None = Field(default=None, ge=1, le=10**4)
    samples: int = Field(default=32_000, ge=1000, le=10**8)
    replicas: int = Field(default=1000, ge=2, le=10**7)
    starts: int | None = Field(default=None, ge=1, le=10**4)
