"""Datasets as readers yield them, and all of a fit's points side by side."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.model.likelihood.covariance import joint_covariance
from bayesfit.model.likelihood.observation import Observation
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.predictions import Formula, Predictions


@dataclass(frozen=True)
class Provenance:
    """What decides whether a dataset of one problem may join another.

    `operators` are those that its table depended on, before they gave way to the fit's variables: None if that
    is not known. `frame` says from what scale and in what basis they are run, if that matters. Without running,
    `scales` pairs coefficients with the scales, in GeV, at which its files define them. `digest` is its file's SHA-256.
    """

    operators: tuple[str, ...] | None = None
    frame: str = ""
    digest: str = ""
    scales: tuple[tuple[str, float], ...] = ()

    @property
    def start(self) -> float | None:
        """Where the running started, in GeV, if the frame has that as a number."""
        found = re.match(r"run from ([\d.e+]+) GeV", self.frame)
        return float(found[1]) if found else None


def frame_of(start: float | str | None, basis: str = "smefit") -> str:
    """For tables that are run from this scale, or not at all. Stored results that name no basis are in SMEFiT's."""
    if start is None:
        return "not run"
    frame = f"run from {start if isinstance(start, str) else format(start, '.10g')} GeV"
    return frame if basis == "smefit" else f"{frame} in the basis {basis}"


@dataclass(frozen=True, eq=False)
class Dataset(Observation):
    """An observation with its prediction, as a polynomial in the table's operators (TeV^-2).

    Where there are `formulas`, each point is one of them, a function of rows of `prediction`. Either way
    `scales`, in GeV, has an entry for each row. With `own_scales`, the running takes the rows there whatever its
    `to_scale` is. So it does with `file_scales`, at which files define each row's operators: 0 where they do not
    say, and NaN where they disagree. The operators in `expressions` are the texts of expressions of coefficients,
    such as `kb**2/kh2`. `basis` names the operators' EFT and basis, as far as the table does.

    In a problem, `prediction` is in the fit's variables, and `settled_sm` keeps what the table gave for the SM.
    """

    prediction: Polynomial
    scales: Array | None = None
    own_scales: bool = False
    file_scales: Array | None = None
    formulas: tuple[Formula, ...] = ()
    expressions: tuple[str, ...] = ()
    basis: str = ""
    settled_sm: Array | None = None
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def predictions(self) -> Predictions:
        return Predictions.of(self.prediction, self.formulas)

    @property
    def sm(self) -> Array:
        """The SM's prediction for each point. Until it is settled, that with every operator at zero."""
        return self.predicted({}) if self.settled_sm is None else self.settled_sm

    @property
    def point_scales(self) -> Array | None:
        """For each point, the highest scale that enters it."""
        if self.scales is None or not self.formulas:
            return self.scales
        return np.array([self.scales[list(formula.rows.values())].max(initial=0) for formula in self.formulas])

    def predicted(self, operators: Mapping[str, float]) -> Array:
        """With these operators, and the others at zero."""
        point = np.array([[operators.get(name, 0.0) for name in self.prediction.names]])
        return self.predictions.values(self.prediction(point) if point.any() else self.prediction.constant[None])[0]

    def settled(self, sm: Mapping[str, float], frame: str = "", reached: Iterable[str] = ()) -> Self:
        """With a record of what is lost once the operators give way to the fit's variables.

        `reached` are further operators that the running brings in.
        """
        if self.settled_sm is not None:
            return self
        operators = tuple(dict.fromkeys([*self.prediction.used, *reached]))
        provenance = replace(self.provenance, operators=operators, frame=frame)
        return replace(self, settled_sm=self.predicted(sm), provenance=provenance)

    def select(self, keep: Array) -> Self:
        """Only the points with these indices."""
        rows, predictions = self.predictions.rows_of(keep), self.predictions.select(keep)
        return replace(
            super().select(keep),
            prediction=predictions.polynomial,
            formulas=tuple(predictions.formulas.values()),
            scales=None if self.scales is None else self.scales[rows],
            file_scales=None if self.file_scales is None else self.file_scales[rows],
            settled_sm=None if self.settled_sm is None else self.settled_sm[keep],
        )


def file_scales_of(tables: Sequence[Dataset]) -> Array:
    """For each row of these tables, one below the other."""
    return np.concatenate([np.zeros(len(t.prediction)) if t.file_scales is None else t.file_scales for t in tables])


class Measurements:
    """Every point of a fit, dataset after dataset. `datasets` are their names."""

    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self._datasets = datasets
        self.datasets = tuple(dataset.name for dataset in datasets)
        self.groups = tuple(dataset.group for dataset in datasets)
        self.sizes = tuple(len(dataset.values) for dataset in datasets)
        limits.at_most(sum(self.sizes), limits.POINTS, "data points")
        self.values = np.concatenate([np.zeros(0), *(dataset.values for dataset in datasets)])
        self.sm = np.concatenate([np.zeros(0), *(dataset.sm for dataset in datasets)])

    @cached_property
    def bins(self) -> tuple[str, ...]:
        return tuple(label for dataset in self._datasets for label in dataset.labels)

    @cached_property
    def rows(self) -> dict[str, Array]:
        """The indices of each dataset's points."""
        ends = np.cumsum(self.sizes)
        return {
            name: np.arange(end - size, end) for name, size, end in zip(self.datasets, self.sizes, ends, strict=True)
        }

    @cached_property
    def links(self) -> dict[str, list[str]]:
        """The datasets that each shared systematic joins."""
        users = defaultdict(list)
        for dataset in self._datasets:
            for part in dataset.uncertainties:
                if part.shared and part.origin != "unknown":
                    users[part.name].append(dataset.name)
        return {name: names for name, names in users.items() if len(names) > 1}

    @cached_property
    def upper_limits(self) -> Array:
        """NaN at each point that is no limit."""
        found = np.full(len(self.values), np.nan)
        for dataset in self._datasets:
            if dataset.upper_limits is not None:
                found[self.rows[dataset.name]] = dataset.upper_limits
        return found

    @cached_property
    def covariance(self) -> sparse.csr_array:
        """Of all the errors, made symmetric. It describes a fit wholly only if every term is Gaussian."""
        return sparse.csr_array(joint_covariance(self._datasets) if self._datasets else (0, 0))
