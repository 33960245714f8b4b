"""Datasets as readers yield them, and all of a fit's measurements side by side."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.likelihood.observation import Observation
from bayesfit.likelihood.uncertainty import Uncertainty, covariance_of
from bayesfit.model.formula import Formula, evaluate, slopes
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.whitening import Whitening


@dataclass(frozen=True, eq=False)
class Dataset(Observation):
    """An observation with its prediction, as a polynomial in the table's operators (TeV^-2).

    Where there are `formulas`, each point is one of them, a function of rows of `prediction`. Either way
    `prediction` holds nothing but operators, and `scales`, in GeV, has an entry for each of its rows. With
    `own_scales`, the running takes the rows there whatever its `to_scale` is.

    The operators in `expressions` are the texts of expressions of coefficients, such as `kb**2/kh2`.
    """

    covariance: Any = None
    prediction: Polynomial = None  # type: ignore[assignment]
    shared: dict[str, Array] = field(default_factory=dict)
    scales: Array | None = None
    own_scales: bool = False
    formulas: tuple[Formula, ...] = ()
    expressions: tuple[str, ...] = ()

    @property
    def budget(self) -> tuple[Uncertainty, ...]:
        parts = [Uncertainty(name, "systematic", shifts=row[None], shared=True) for name, row in self.shared.items()]
        if self.covariance is not None:
            parts.append(Uncertainty("total", "statistical", matrix=self.covariance))
        return (*self.uncertainties, *parts)

    @property
    def sm(self) -> Array:
        """The prediction for each point with every operator at zero."""
        constant = self.prediction.constant
        return evaluate(self.formulas, constant[None])[0] if self.formulas else constant

    @property
    def point_scales(self) -> Array | None:
        """For each point, the highest scale that enters it."""
        if self.scales is None or not self.formulas:
            return self.scales
        return np.array([self.scales[list(formula.rows.values())].max(initial=0) for formula in self.formulas])

    def linearised(self) -> "Dataset":
        """To first order in the operators. A formula is expanded about the SM."""
        linear = self.prediction.linearised()
        if not self.formulas:
            return replace(self, prediction=linear)
        [weights] = slopes(self.formulas, linear.constant[None])
        for point in np.flatnonzero(~np.isfinite(weights).all(axis=1))[:1]:
            raise InputError(f"bin {self.labels[point]} has no derivative at the SM. Set model.quadratic = true.")
        linear = linear.with_table(sparse.csr_array(weights) @ linear.table)
        prediction = linear.shifted(self.sm - linear.constant)
        return replace(self, prediction=prediction, scales=self.point_scales, formulas=())

    def select(self, keep: Array) -> "Dataset":
        """Only the points with these indices."""
        rows, formulas = keep, []
        if self.formulas:
            rows = np.unique([row for index in keep for row in self.formulas[index].rows.values()]).astype(int)
            for formula in (self.formulas[index] for index in keep):
                places = np.searchsorted(rows, list(formula.rows.values())).tolist()
                formulas.append(Formula(formula.expression, dict(zip(formula.rows, places, strict=True))))
        return replace(
            super().select(keep),
            covariance=None if self.covariance is None else self.covariance[keep][:, keep],
            prediction=self.prediction[rows],
            formulas=tuple(formulas),
            shared={name: shift[keep] for name, shift in self.shared.items()},
            scales=None if self.scales is None else self.scales[rows],
        )


@dataclass(frozen=True, eq=False)
class Measurements:
    """Every point of a fit, with its SM prediction. `links` says which shared systematics join which datasets."""

    values: Array
    covariance: sparse.csr_array
    bins: tuple[str, ...]
    datasets: tuple[str, ...]
    groups: tuple[str, ...]
    sizes: tuple[int, ...]
    links: dict[str, list[str]]
    sm: Array

    @classmethod
    def join(cls, datasets: Sequence[Dataset], sm: Array | None = None) -> "Measurements":
        sizes = tuple(len(dataset.values) for dataset in datasets)
        limits.at_most(sum(sizes), limits.POINTS, "data points")
        shifts: dict[str, Array] = defaultdict(lambda: np.zeros(sum(sizes)))
        users = defaultdict(list)
        for dataset, end in zip(datasets, np.cumsum(sizes), strict=True):
            for part in dataset.budget:
                if part.shared:
                    shifts[part.name][end - len(dataset.values) : end] = part.sources()[0]
                    users[part.name].append(dataset.name)
        covariance = sparse.block_diag([_symmetric(dataset) for dataset in datasets], format="csr")
        if shifts:
            shared = sparse.csr_array(np.array(list(shifts.values())))
            limits.fits_in_memory(4 * float(np.diff(shared.indptr).max()) ** 2, "The covariance")
            covariance = sparse.csr_array(covariance + shared.T @ shared)
        covariance.eliminate_zeros()
        return cls(
            values=np.concatenate([dataset.values for dataset in datasets]),
            covariance=covariance,
            bins=tuple(label for dataset in datasets for label in dataset.labels),
            datasets=tuple(dataset.name for dataset in datasets),
            groups=tuple(dataset.group for dataset in datasets),
            sizes=sizes,
            links={name: names for name, names in users.items() if len(names) > 1},
            sm=np.concatenate([dataset.sm for dataset in datasets]) if sm is None else sm,
        )

    @cached_property
    def rows(self) -> dict[str, Array]:
        """The indices of each dataset's points."""
        parts = np.split(np.arange(len(self.values)), np.cumsum(self.sizes)[:-1])
        return dict(zip(self.datasets, parts, strict=True))

    @cached_property
    def whitening(self) -> Whitening:
        return Whitening(self.covariance, self.describe)

    def describe(self, point: int) -> str:
        dataset = np.searchsorted(np.cumsum(self.sizes), point, side="right")
        return f"bin {self.bins[point]} of dataset {self.datasets[dataset]!r}"


def _symmetric(dataset: Dataset) -> sparse.coo_array:
    covariance = covariance_of([part for part in dataset.budget if not part.shared], len(dataset.values))
    errors, skew = np.sqrt(np.abs(covariance.diagonal())), covariance - covariance.T
    rows, columns = skew.nonzero()
    if len(rows) and (np.abs(skew[rows, columns]) > 1e-4 * errors[rows] * errors[columns]).any():
        raise InputError(f"the covariance of dataset {dataset.name!r} is not symmetric. Give the whole matrix.")
    return sparse.coo_array(covariance - skew / 2)
