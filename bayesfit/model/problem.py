"""A problem: a prior, predictions, and the terms of a likelihood."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from bayesfit.arrays import Array
from bayesfit.config.settings import FitSettings
from bayesfit.errors import InputError, NoMeaning, suggest
from bayesfit.model import fingerprint, folding, joining
from bayesfit.model.conventions import refuse_two_names
from bayesfit.model.dataset import Dataset, Measurements
from bayesfit.model.domain import require_room, undefined_share
from bayesfit.model.inequalities import Inequalities
from bayesfit.model.likelihood.nuisances import Shifts, split_nuisances
from bayesfit.model.likelihood.partition import By, Partition
from bayesfit.model.likelihood.whole import Likelihood
from bayesfit.model.objective import Objective
from bayesfit.model.parameters import Parameters
from bayesfit.model.predictions import Predictions
from bayesfit.model.prior import Prior
from bayesfit.model.python_term import PythonTerm, refuse_python_terms
from bayesfit.model.walls import Walls


@dataclass(frozen=True)
class Source:
    """Where a problem came from: the config's text, each file's SHA-256, remarks for `check`, the output."""

    config: str = ""
    hashes: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    output: Path | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """What is fitted. The `datasets` are in the fit's variables: see `from_datasets`.

    The nuisance parameters that they need are added to the `parameters`. Points are arrays of shape (n, free).
    The problem that a mass scan stores is right only at one mass, whose name and value are its `held_mass`.
    """

    datasets: tuple[Dataset, ...]
    parameters: Parameters
    python_terms: tuple[PythonTerm, ...] = ()
    settings: FitSettings = field(default_factory=FitSettings)
    source: Source = field(default_factory=Source)
    held_mass: tuple[str, float] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", self.parameters.with_errors(self._split[1].names))

    @classmethod
    def from_datasets(cls, datasets: Sequence[Dataset], parameters: Parameters, **details: Any) -> Self:
        """Fold tables of operators, and check that they make a likelihood. `details` are the remaining fields."""
        return cls(folding.folded(datasets, parameters), parameters, **details)._checked()

    # What it is made of

    @property
    def free(self) -> list[str]:
        """The free coefficients, then the nuisance parameters."""
        return list(self.parameters.free)

    @property
    def coefficient_count(self) -> int:
        """Of the free parameters, those that are no nuisance parameters. They come first."""
        return len(self.parameters.of_interest)

    @property
    def is_nuisance(self) -> Array:
        """For each free parameter."""
        return np.arange(len(self.parameters.free)) >= self.coefficient_count

    @property
    def is_from_error(self) -> Array:
        """For each free parameter, whether it is a nuisance parameter that an error has become."""
        return np.arange(len(self.parameters.free)) >= len(self.parameters.free) - len(self.parameters.from_errors)

    @property
    def prior(self) -> Prior:
        return self.parameters.prior

    @property
    def inequalities(self) -> Inequalities:
        return self.parameters.inequalities

    @cached_property
    def data(self) -> Measurements:
        return Measurements(self.datasets)

    @cached_property
    def predictions(self) -> Predictions:
        return folding.stacked(self.datasets, self.parameters, self._split[1])

    @cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood.of(self._split[0])

    @property
    def objective(self) -> Objective:
        if self.held_mass:  # the numerics would move the mass
            raise self._held()
        return self._objective

    @cached_property
    def walls(self) -> Walls:
        return Walls.of(self.predictions, self.likelihood, self.parameters)

    @property
    def shifts(self) -> sparse.csr_array:
        """How far each nuisance parameter that comes from an error moves each prediction. They are the last ones."""
        return self._split[1].table

    def partition(self, by: By) -> Partition:
        return Partition.of(self._split[0], self.likelihood, by)

    # What kind of problem it is

    @property
    def variable_names(self) -> tuple[str, ...]:
        """The free parameters, then the non-linear expressions that the predictions need."""
        return self.predictions.polynomial.names

    @property
    def is_linear(self) -> bool:
        """Whether the predictions are linear in the free parameters."""
        plain = self.variable_names == self.parameters.free and not self.predictions.formulas
        return plain and self.predictions.polynomial.is_linear

    @property
    def is_polynomial(self) -> bool:
        """Whether chi2 is a quartic in the free parameters: `objective.squares` with their signs, and no more."""
        return self.variable_names == self.parameters.free and self.objective.rest is None and not self.python_terms

    @property
    def is_quadratic(self) -> bool:
        """Whether chi2 is a quadratic in the free parameters, so that least squares are exact."""
        return self.is_linear and self.is_polynomial

    @cached_property
    def undefined_share(self) -> float:
        """About how much of the prior has a prediction that is undefined, and so zero likelihood."""
        return undefined_share(self.predictions, self.parameters)

    def nowhere_defined(self) -> str:
        """What to tell a user if no point has a likelihood."""
        text = "the likelihood is zero at every point that was tried."
        if any(term.counts_events and not term.has_floor for term in self.likelihood.terms):
            return f"{text} A negative count has none: check the tables of counts, and the priors."
        return f"{text} Check that the priors reach where the expressions and the data's terms are defined."

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that the posterior depends on."""
        parts = self.datasets, self.data.covariance, self.predictions, self.parameters, self.python_terms
        return fingerprint.problem_fingerprint(*parts)

    @cached_property
    def data_fingerprint(self) -> str:
        """A hash of the measurements alone. Evidences compare only where it is the same."""
        return fingerprint.data_fingerprint(self.datasets, self.python_terms)

    # Its values at points

    def variables(self, points: ArrayLike) -> Array:
        """(n, free) -> (n, variables)."""
        return self.parameters.values(self._points(points), self.variable_names)

    def predict(self, points: ArrayLike) -> Array:
        """(n, free) -> (n, data points)."""
        return self.predictions(self.variables(points))

    def prediction_jacobian(self, points: ArrayLike, selection: Predictions | None = None) -> Array:
        """The derivatives of `predict`, or of a selection of the `predictions`: (n, data points, free)."""
        jacobian = (self.predictions if selection is None else selection).jacobian(self.variables(points))
        if self.variable_names == self.parameters.free:
            return jacobian
        return jacobian @ self.parameters.gradients(self._points(points), self.variable_names)

    def residuals(self, points: ArrayLike) -> Array:
        """Whitened prediction minus data: (n, data points). Their squares, times `likelihood.signs`, sum to chi2."""
        return self.likelihood.residuals(self.predict(points))

    def jacobian(self, points: ArrayLike) -> Array:
        """The derivatives of `residuals`: (n, data points, free)."""
        return self.likelihood.slopes(self.predict(points), self.prediction_jacobian(points))

    def chi2(self, points: ArrayLike) -> Array:
        """-2 ln L, with no prior: (n, free) -> (n,). It is infinite where a prediction is undefined."""
        return self._objective(self._points(points))

    def pulls_chi2(self, points: Array) -> Array:
        """That of the nuisance parameters' Gaussian priors, which count as measurements: (..., free) -> (...)."""
        return self.prior.chi2(np.where(self.is_nuisance, points, self.prior.mean))

    # New problems from it

    def with_settings(self, settings: FitSettings) -> Self:
        """Unlike `replace`, this keeps all that has been computed."""
        changed = copy(self)
        object.__setattr__(changed, "settings", settings)
        changed._check_settings()
        return changed

    @property
    def without_inequalities(self) -> Self:
        return self._without_inequalities if self.inequalities else self

    def with_datasets(self, datasets: Sequence[Dataset], **changes: Any) -> Self:
        """For the same observations with other predictions. The terms are kept, and nothing is checked again."""
        changed = replace(self, datasets=tuple(datasets), **changes)
        vars(changed)["likelihood"] = self.likelihood
        return changed

    @property
    def stored_part(self) -> Self:
        """Without the Python terms that a result file could not hold. An analysis that uses this must say so."""
        return self if all(term.function for term in self.python_terms) else self._with_live_terms

    def require_whole(self) -> None:
        """Refuse a problem that has lost a part of its likelihood in a result file."""
        if self.held_mass:
            raise self._held()
        for term in self.python_terms:
            term.live_function()

    def simulated(self, point: ArrayLike, rng: np.random.Generator) -> Self:
        """With pseudo-data, drawn at one point."""
        refuse_python_terms(self.python_terms, "a pseudo-experiment", "pseudo-data cannot be drawn for a Python term")
        [truth] = self.predict(point)
        if not self.likelihood.can_draw(truth[None]).all():
            raise InputError("pseudo-data cannot be drawn where a prediction is undefined, or a count is negative.")
        drawn = self.likelihood.simulated(truth, rng)
        datasets = [replace(d, values=drawn[d.name].values, arrays=drawn[d.name].arrays) for d in self.datasets]
        return replace(self, datasets=tuple(datasets))

    def with_parameters(self, parameters: Parameters) -> Self:
        """In which some that were free are now fixed."""
        return replace(self, datasets=folding.folded(self.datasets, parameters), parameters=parameters)

    def without(self, *patterns: str) -> Self:
        """Without the datasets and extra terms that these names, groups or patterns stand for."""
        return self._cut(self._matching(patterns), keep=False)

    def only(self, *patterns: str) -> Self:
        """With only the datasets and extra terms that these names, groups or patterns stand for."""
        return self._cut(self._matching(patterns), keep=True)

    def without_errors(self, *names: str) -> Self:
        """Without these named errors. "systematic" and "theory" stand for all of that origin."""
        datasets = joining.without_errors(self.datasets, names)
        return replace(self, datasets=datasets, source=self._changed(f"Errors left out: {', '.join(names)}"))._checked()

    def __add__(self, other: "Problem") -> Self:
        """The likelihood of both, with the first one's settings."""
        if not isinstance(other, Problem):
            return NotImplemented
        if held := next((side for side in (self, other) if side.held_mass), None):
            raise held._held()
        coefficients = joining.merged_coefficients(self.parameters.given, other.parameters.given)
        parameters = Parameters(coefficients, list(dict.fromkeys(self.parameters.require + other.parameters.require)))
        joining.check_joinable(self.datasets, other.datasets)
        refuse_two_names(self.datasets + other.datasets, parameters)
        for side in (self, other):
            joining.check_assumptions(side.datasets, side.parameters.with_errors(()), parameters)
        if twice := {term.name for term in self.python_terms} & {term.name for term in other.python_terms}:
            raise InputError(f"the term {min(twice)!r} is in both, and would count twice. Leave it out of one.")
        source = self._changed(f"Joined with another problem's datasets: {', '.join(other.data.datasets)}")
        return self.from_datasets(
            self.datasets + other.datasets,
            parameters,
            python_terms=self.python_terms + other.python_terms,
            settings=self.settings,
            source=replace(source, hashes=source.hashes | other.source.hashes),
        )

    @cached_property
    def _without_inequalities(self) -> Self:
        return self.with_datasets(self.datasets, parameters=Parameters(self.parameters.given))

    @cached_property
    def _with_live_terms(self) -> Self:
        return replace(self, python_terms=tuple(term for term in self.python_terms if term.function))

    @cached_property
    def _objective(self) -> Objective:
        return Objective(self.predictions, self.likelihood, self.parameters, self.python_terms)

    @cached_property
    def _split(self) -> tuple[list[Dataset], Shifts]:
        return split_nuisances(self.datasets)

    def _checked(self) -> Self:
        """Bad input is refused now, and not in the middle of a fit."""
        if not self.parameters.of_interest:
            but = ", but for the nuisance parameters" if self.parameters.declared else ""
            raise InputError(f"coefficients: none is free{but}. Give at least one a min and a max.")
        self._check_settings()
        require_room(self.parameters)
        _ = self.data, self.likelihood, self.undefined_share
        return self

    def _check_settings(self) -> None:
        if self.settings.ignore_limits and self.parameters.require:
            raise InputError("fit.ignore_limits would ignore prior.require too. Remove one of the two.")

    def _matching(self, patterns: Sequence[str]) -> set[str]:
        names = set()
        for pattern in patterns:
            found = {dataset.name for dataset in self.datasets if dataset.matches(pattern)}
            found |= {term.name for term in self.python_terms if fnmatchcase(term.name, pattern)}
            if not found:
                known = [*self.data.datasets, *filter(None, self.data.groups), *(t.name for t in self.python_terms)]
                raise InputError(f"{pattern!r} matches no dataset or group. {suggest(pattern, dict.fromkeys(known))}")
            names |= found
        return names

    def _cut(self, names: set[str], keep: bool) -> Self:
        datasets = tuple(dataset for dataset in self.datasets if (dataset.name in names) == keep)
        python_terms = tuple(term for term in self.python_terms if (term.name in names) == keep)
        if not datasets and not python_terms:
            raise InputError("no dataset is left.")
        source = self._changed(f"Cut to {'only' if keep else 'all but'}: {', '.join(sorted(names))}")
        return replace(self, datasets=datasets, python_terms=python_terms, source=source)

    def _changed(self, note: str) -> Source:
        """A changed problem must not write over the result of its config."""
        return replace(self.source, notes=(*self.source.notes, note), output=None)

    def _held(self) -> NoMeaning:
        return NoMeaning(
            "a mass scan stores the running from its best mass alone, so its problem is right at no other. "
            "Use its config: with `bayesfit mass-scan`, or with the mass fixed."
        )

    def _points(self, points: ArrayLike) -> Array:
        points = np.atleast_2d(np.asarray(points, dtype=float))
        if points.shape[1:] != (len(self.parameters.free),):
            raise InputError(f"points have shape {points.shape}, but need (n, {len(self.parameters.free)}).")
        if self.held_mass and (points[:, self.free.index(self.held_mass[0])] != self.held_mass[1]).any():
            raise self._held()
        return points
