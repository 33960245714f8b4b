"""What was observed in one dataset: all that a term of the likelihood is made from."""

from dataclasses import KW_ONLY, dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Self

import numpy as np
from scipy.special import ndtri

from bayesfit.arrays import Array, Arrays
from bayesfit.model.likelihood.uncertainty import Uncertainty


@dataclass(frozen=True, eq=False)
class Observation:
    """Measured values with their errors. `likelihood` names the kind of term, and `arrays` are particular to it.

    `asymmetric` is the rule for errors that differ up and down, and `negative_counts` that for a prediction of fewer
    than no events. Along `unmeasured`, a shift of the values, the data say nothing: a normalised spectrum has the
    values themselves there. `upper_limits` is NaN at a point that is measured.
    `edges` has a (points, 2) array for each binned variable, and `axes` their names.
    `units` are the values'. `luminosity` is in 1/fb.
    """

    name: str
    values: Array
    _: KW_ONLY
    uncertainties: tuple[Uncertainty, ...] = ()
    likelihood: str = "gaussian"
    arrays: Arrays = field(default_factory=dict)
    asymmetric: str = "interpolated"
    negative_counts: str = "forbidden"
    unmeasured: Array | None = None
    upper_limits: Array | None = None
    group: str = ""
    bins: tuple[str, ...] = ()
    edges: tuple[Array, ...] = ()
    axes: tuple[str, ...] = ()
    units: str = ""
    luminosity: float | None = None
    notes: tuple[str, ...] = ()

    @property
    def labels(self) -> tuple[str, ...]:
        return self.bins or tuple(map(str, range(len(self.values))))

    def matches(self, pattern: str) -> bool:
        """Whether this is its name, its group, or a pattern that its name fits."""
        return pattern in (self.name, self.group) or fnmatchcase(self.name, pattern)

    def with_upper_limits(self, upper_limits: Array, levels: Array) -> Self:
        """A limit is a half-normal about zero: a value of zero, with the error that puts the limit at its level."""
        limited = np.isfinite(upper_limits)
        sigmas = np.where(limited, upper_limits / ndtri((1 + levels) / 2), 0)
        return replace(
            self,
            values=np.where(limited, 0, self.values),
            uncertainties=(*self.uncertainties, Uncertainty("upper limit", "statistical", sigmas=sigmas)),
            upper_limits=upper_limits,
        )

    def select(self, keep: Array) -> Self:
        """Only the points with these indices."""
        labels, unmeasured = self.labels, self.unmeasured
        if unmeasured is not None:
            # Without one of its bins, a spectrum's other bins no longer add up to a fixed number.
            unmeasured = None if np.delete(unmeasured, keep).any() else unmeasured[keep]
        return replace(
            self,
            values=self.values[keep],
            uncertainties=tuple(part.select(keep) for part in self.uncertainties),
            unmeasured=unmeasured,
            upper_limits=None if self.upper_limits is None else self.upper_limits[keep],
            bins=tuple(labels[index] for index in keep),
            edges=tuple(edges[keep] for edges in self.edges),
        )
