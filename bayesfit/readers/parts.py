"""The earlier form of a measurement, until its users have moved to `readers.dataset`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.model.data import Dataset
from bayesfit.readers.theory import Theory

__all__ = ["Measurement", "Theory", "combine"]
UNCORRELATED = {"UNCORR", "THEORYUNCORR"}
WITHIN_DATASET = {"CORR", "THEORYCORR"}


@dataclass(frozen=True)
class Measurement:
    """`systematics` has one row of signed, absolute shifts for each of `names`. A missing value is NaN.

    `covariance` holds errors that come as a matrix. `bins` are names to look up in the theory, while `labels`
    only describe. `edges` has a (points, 2) array for each binned variable. `sm` serves relative theories.
    """

    values: Array
    statistical: Array
    systematics: Array
    names: list[str]
    multiplicative: Array
    covariance: Array | None = None
    bins: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    edges: tuple[Array, ...] = ()
    sm: Array | None = None
    sm_errors: Array | None = None
    luminosity: float | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, values: Array, **details: Any) -> "Measurement":
        """With no errors but those among `details`."""
        size = len(values)
        return replace(cls(values, np.zeros(size), np.zeros((0, size)), [], np.zeros(0, dtype=bool)), **details)

    def shifts_at(self, values: Array) -> Array:
        """The systematics, with the multiplicative ones moved from the measured values to these."""
        # A shift of a value measured as zero is no fraction of it, and stays as it is.
        ratio = np.divide(values, self.values, out=np.ones(len(values)), where=self.values != 0)
        return np.where(self.multiplicative[:, None], self.systematics * ratio, self.systematics)


def combine(name: str, measurement: Measurement, table: Dataset, t0: bool) -> Dataset:
    """Put a measurement in the place of a matched table's SM."""
    variances, within = measurement.statistical**2, []
    shared: dict[str, Array] = {}
    systematics = measurement.shifts_at(table.values) if t0 else measurement.systematics
    for source, shift in zip(measurement.names, systematics, strict=True):
        if source in UNCORRELATED:
            variances += shift**2
        elif source in WITHIN_DATASET:
            within.append(shift)
        elif source in shared:
            raise InputError(f"sys_names has {source!r} twice. Rename one, or add the two rows.")
        else:
            shared[source] = shift
    diagonal = sparse.diags_array(variances, format="csr") if sparse.issparse(table.covariance) else np.diag(variances)
    covariance = table.covariance + diagonal
    if within:
        limits.fits_in_memory(4 * len(variances) ** 2, "The covariance")
        covariance = covariance + np.transpose(within) @ within
    if measurement.covariance is not None:
        covariance = covariance + measurement.covariance
    return replace(
        table,
        name=name,
        values=measurement.values,
        covariance=covariance,
        shared=shared,
        bins=measurement.labels or table.bins or measurement.bins,
        notes=measurement.notes + table.notes,
    )
