"""Datasets whose errors are huge in a few directions and tiny in the others, as optimal observables' are.

Forming their covariance from the systematics squares a condition number of up to 1e12, which loses the tiny errors,
where the information is. They are fitted along their principal axes, which the systematics give directly.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.data import Dataset
from bayesfit.readers.parts import WITHIN_DATASET, Measurement

_THIN = 1e-3  # of the bins' own errors
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Axes:
    """The rows of `matrix` are independent combinations of the bins, with these `errors`."""

    matrix: Array
    errors: Array

    @classmethod
    def needed(cls, measurement: Measurement, table: Dataset, keep: Array) -> "Axes | None":
        """For the bins in `keep`, or `None` if the covariance will serve."""
        shifts = measurement.systematics[:, keep]
        if not 2 < len(keep) <= len(shifts) or set(measurement.names) - WITHIN_DATASET or table.formulas:
            return None
        others = measurement.statistical.any(), measurement.multiplicative.any(), abs(table.covariance).sum()
        sizes = np.linalg.norm(shifts, axis=0)
        if any(others) or measurement.covariance is not None or not sizes.all():
            return None
        if table.scales is not None and np.ptp(table.scales[keep]):  # running could not follow each bin
            return None
        _, errors, directions = np.linalg.svd(shifts / sizes, full_matrices=False)
        # Most axes must be thin. A lone one is a sum rule, whose width is only the file's rounding.
        thin = errors[len(errors) // 2] < _THIN and errors[-1] > _ROUNDING
        return cls(directions / sizes, errors) if thin else None

    def along(self, dataset: Dataset) -> Dataset:
        return replace(
            dataset,
            values=self.matrix @ dataset.values,
            covariance=np.diag(self.errors**2),
            prediction=dataset.prediction.with_table(self.matrix @ dataset.prediction.table)[:],
            bins=tuple(f"axis {index}" for index in range(len(self.errors))),
            notes=(*dataset.notes, "its bins are almost fully correlated, so it is fitted along its principal axes."),
        )

    def in_bins(self, values: Array) -> Array:
        return np.linalg.solve(self.matrix, values)
