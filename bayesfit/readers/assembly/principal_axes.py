"""Datasets whose errors are huge in a few directions and tiny in the others, as optimal observables' are.

Forming their covariance from the systematics squares a condition number of up to 1e12, which loses the tiny errors,
where the information is. They are fitted along their principal axes, which the systematics give directly.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.dataset import Dataset
from bayesfit.model.likelihood.uncertainty import Uncertainty

_THIN = 1e-3  # of the bins' own errors
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Axes:
    """The rows of `matrix` are independent combinations of the bins, with these `errors`."""

    matrix: Array
    errors: Array

    @classmethod
    def needed(cls, dataset: Dataset) -> "Axes | None":
        """`None` if the covariance will serve."""
        parts = [part for part in dataset.uncertainties if part.variances.any()]
        if not parts or dataset.formulas or dataset.likelihood != "gaussian" or dataset.unmeasured is not None:
            return None
        if any(part.shifts is None or part.shared or part.multiplicative or part.up is not None for part in parts):
            return None
        shifts = np.vstack([part.sources() for part in parts])
        sizes = np.linalg.norm(shifts, axis=0)
        if not 2 < len(sizes) <= len(shifts) or not sizes.all():
            return None
        if dataset.scales is not None and np.ptp(dataset.scales):  # running could not follow each bin
            return None
        _, errors, directions = np.linalg.svd(shifts / sizes, full_matrices=False)
        # Most axes must be thin. A lone one is a sum rule, whose width is only the file's rounding.
        thin = errors[len(errors) // 2] < _THIN and errors[-1] > _ROUNDING
        return cls(directions / sizes, errors) if thin else None

    def along(self, dataset: Dataset) -> Dataset:
        return replace(
            dataset,
            values=self.matrix @ dataset.values,
            uncertainties=(Uncertainty("principal axes", "systematic", sigmas=self.errors),),
            prediction=dataset.prediction.with_table(self.matrix @ dataset.prediction.table)[:],
            bins=tuple(f"axis {index}" for index in range(len(self.errors))),
            edges=(),
            axes=(),
            notes=(*dataset.notes, "its bins are almost fully correlated, so it is fitted along its principal axes."),
        )

    def in_bins(self, values: Array) -> Array:
        return np.linalg.solve(self.matrix, values)
