"""A measurement, in whatever format it came."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.likelihood.observation import Observation
from bayesfit.readers.printed.error_bars import Error


@dataclass(frozen=True, eq=False, kw_only=True)
class Measurement(Observation):
    """An observation, with what only reading needs. A missing value is NaN.

    `keys` are names to look up in the theory, while `bins` only describe. `sm` serves relative theories. `errors`
    are a table's, as printed, and the budget makes `uncertainties` of them. By the format's definition, a
    correlation matrix describes the `usual_matrix_errors`. `theory_error` is that of the table's own prediction,
    which a total may hold. `unusable` says why some bins must be dropped.
    `rounding` is that of the values and `matrix_rounding` that of their covariance, if they were printed for people.
    """

    keys: tuple[str, ...] = ()
    sm: Array | None = None
    sm_errors: Array | None = None
    errors: tuple[Error, ...] = ()
    theory_error: Error | None = None
    usual_matrix_errors: tuple[str, ...] = ()
    unusable: dict[int, str] = field(default_factory=dict)
    rounding: Array | None = None
    matrix_rounding: Array | None = None

    @property
    def widths(self) -> Array | None:
        """Of each bin, in all its variables."""
        return np.prod([edges[:, 1] - edges[:, 0] for edges in self.edges], axis=0) if self.edges else None

    def times_widths(self) -> "Measurement":
        """Per bin, where it was per unit of the variables."""
        if (widths := self.widths) is None:
            raise InputError("times_bin_width needs bins with `low` and `high`, and this table has none.")
        endless = dict.fromkeys(np.flatnonzero(np.isinf(widths)).tolist(), "has no finite width")
        widths = np.where(np.isinf(widths), 1, widths)
        scaled: dict[str, Any] = {}
        for key in ("values", "sm", "sm_errors", "rounding", "upper_limits"):
            if getattr(self, key) is not None:
                scaled[key] = getattr(self, key) * widths
        if self.matrix_rounding is not None:
            scaled["matrix_rounding"] = self.matrix_rounding * np.outer(widths, widths)
        uncertainties = tuple(part.scaled(widths) for part in self.uncertainties)
        return replace(self, uncertainties=uncertainties, unusable=endless | self.unusable, units="", **scaled)


def distinct(labels: Sequence[Any], what: str) -> tuple[str, ...]:
    """Names as they are compared: without outer spaces, and with accents stored one way."""
    names = tuple(unicodedata.normalize("NFC", str(label).strip()) for label in labels)
    if len(set(names)) < len(names):
        [(label, count)] = Counter(names).most_common(1)
        raise InputError(f"{what} has {label!r} {count} times. Each bin needs its own name.")
    return names
