"""A problem: measurements, their prediction and the parameters, which together give the likelihood."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesfit.arrays import Array
from bayesfit.config.settings import FitSettings
from bayesfit.errors import InputError, suggest
from bayesfit.model.data import Dataset, Measurements
from bayesfit.model.expression import Expression
from bayesfit.model.formula import Formula
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.prior import Prior

_BATCH_ENTRIES = 2**21  # bounds the memory of one evaluation, however many points are asked for


@dataclass(frozen=True)
class External:
    """A user's term of chi2. `function` maps each coefficient's name to n values, and returns n values.

    It is `None` once loaded from a result file. `digest` changes whenever the function does.
    If `coefficients` are listed, it is given only those.
    """

    name: str
    function: Callable[[Mapping[str, Array]], ArrayLike] | None
    digest: str = ""
    coefficients: tuple[str, ...] = ()


@dataclass(frozen=True)
class Source:
    """Where a problem came from: the config's text, each file's SHA-256, remarks for `check`, the output."""

    config: str = ""
    hashes: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    output: Path | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """What is fitted.

    `prediction` is a polynomial in the free parameters, then any non-linear expressions and formulas.
    """

    data: Measurements
    prediction: Polynomial
    parameters: Parameters
    external: tuple[External, ...] = ()
    settings: FitSettings = field(default_factory=FitSettings)
    source: Source = field(default_factory=Source)

    @classmethod
    def from_config(cls, path: str | Path, overrides: Iterable[str] = ()) -> "Problem":
        """Read a config and its data. Each override is `KEY=VALUE`, as after `--set`."""
        from bayesfit.building.problem import read_problem

        return read_problem(Path(path), overrides)

    @classmethod
    def from_arrays(
        cls,
        data: ArrayLike,
        terms: Mapping[str, ArrayLike],
        coefficients: Mapping[str, Any],
        *,
        errors: ArrayLike | None = None,
        covariance: ArrayLike | None = None,
    ) -> "Problem":
        """One dataset with `errors` or a `covariance`. The keys of `terms` are `SM`, `a` and `a*b`.

        Each coefficient is `(min, max)`, or a dict with the keys that a config takes.
        """
        from bayesfit.model.memory import array_dataset, array_parameters

        dataset = array_dataset("data", data, terms, errors=errors, covariance=covariance)
        return cls.from_datasets([dataset], array_parameters(coefficients))

    @classmethod
    def from_datasets(
        cls, datasets: Sequence[Dataset], parameters: Parameters, sm: Array | None = None, **details: Any
    ) -> "Problem":
        """Join datasets, and check that they make a likelihood. `details` are the remaining fields.

        Give the `sm` prediction if fixed coefficients are already folded into the datasets.
        """
        operators = Polynomial.stack([dataset.prediction for dataset in datasets])
        known = set(operators.names).union(*(e.names for e in parameters.expressions.values()))
        for name in parameters.free:
            if name not in known and not details.get("external"):
                raise InputError(
                    f"coefficients.{name} is free, but is in no table and no expression. "
                    + suggest(name, operators.names)
                )
        if any(dataset.formulas for dataset in datasets):
            operators, parameters = _with_formulas(datasets, parameters)
        if notes := tuple(f"{dataset.name}: {note}" for dataset in datasets for note in dataset.notes):
            source = details.get("source", Source())
            details["source"] = replace(source, notes=source.notes + notes)
        problem = cls(Measurements.join(datasets, sm), parameters.fold(operators), parameters, **details)
        _ = problem.residual  # a bad covariance is refused now, not in the middle of a fit
        return problem

    @property
    def free(self) -> list[str]:
        return list(self.parameters.free)

    @property
    def prior(self) -> Prior:
        return self.parameters.prior

    @property
    def is_linear(self) -> bool:
        """Whether the predictions are linear in the free parameters."""
        return self.prediction.is_linear and self.prediction.names == self.parameters.free

    @property
    def is_polynomial(self) -> bool:
        """Whether chi2 is a quartic in the free parameters, as the compiled walk needs."""
        return self.prediction.names == self.parameters.free and not self.external

    @cached_property
    def beyond_quartic(self) -> Array:
        """Which free parameters enter a non-linear expression, a formula or a user's term."""
        names = [*self.prediction.names[len(self.free) :]]
        names += [name for term in self.external for name in term.coefficients or self.free]
        return np.isin(self.free, list(self.parameters.ancestors(names)))

    @cached_property
    def residual(self) -> Polynomial:
        """The whitened prediction minus data. Its sum of squares is chi2."""
        return self.data.whitening.polynomial(self.prediction.shifted(-self.data.values))

    @cached_property
    def short_residual(self) -> Polynomial:
        """The same sum of squares as `residual`, in as few rows as is worthwhile."""
        return self.residual.shortened()

    def variables(self, points: ArrayLike) -> Array:
        """The polynomial's variables at `points`: (n, free) -> (n, variables)."""
        return self.parameters.values(self._points(points), self.prediction.names)

    def predict(self, points: ArrayLike) -> Array:
        """(n, free) -> (n, data points)."""
        return self.prediction(self.variables(points))

    def residuals(self, points: ArrayLike) -> Array:
        """Whitened prediction minus data: (n, free) -> (n, data points)."""
        return self.residual(self.variables(points))

    def jacobian(self, points: ArrayLike, polynomial: Polynomial | None = None) -> Array:
        """Derivatives of `residuals`, or of another polynomial in the same variables: (n, rows, free)."""
        jacobian = (self.residual if polynomial is None else polynomial).jacobian(self.variables(points))
        if self.prediction.names == self.parameters.free:
            return jacobian
        return jacobian @ self.parameters.gradients(self._points(points), self.prediction.names)

    def chi2(self, points: ArrayLike) -> Array:
        """-2 ln L, with no prior: (n, free) -> (n,)."""
        points, residual = self._points(points), self.short_residual
        step = max(1, _BATCH_ENTRIES // (len(residual) + len(residual.monomials)))
        chi2 = self.external_chi2(points)
        for start in range(0, len(points), step):
            values = residual(self.variables(points[start : start + step]))
            chi2[start : start + step] += np.einsum("nk,nk->n", values, values)
        return chi2

    def external_chi2(self, points: Array) -> Array:
        """The users' terms of chi2. Those that a result file could not store count as zero."""
        total = np.zeros(len(points))
        for term in self.external:
            if term.function is None or not len(points):
                continue
            names = term.coefficients or tuple(self.parameters.coefficients)
            columns = np.array(self.parameters.values(points, names).T)
            chi2 = np.asarray(term.function(dict(zip(names, columns, strict=True))), dtype=float)
            if chi2.shape != total.shape or not np.isfinite(chi2).all():
                raise InputError(
                    f"the likelihood term {term.name!r} must return one finite chi2 for each of the "
                    f"{len(points)} points that it is given, but returned {np.array2string(chi2, threshold=6)}."
                )
            total += chi2
        return total

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that the posterior depends on, but not of rounding, which varies with the machine."""
        definitions = self.parameters.coefficients.items()
        described = [(n, c.model_dump(exclude={"label", "group"})) for n, c in definitions]
        digest = hashlib.sha256(repr((described, [(e.name, e.digest) for e in self.external])).encode())
        covariance = self.data.covariance.sorted_indices()
        difference = self.prediction.shifted(-self.data.values)
        arrays = [*difference.entries(), covariance.indptr, covariance.indices, covariance.data]
        if self.parameters.arguments is not None:
            arrays += self.parameters.arguments.entries()
            digest.update(repr([(f.expression.text, f.rows) for f in self.parameters.formulas.values()]).encode())
        for array in arrays:
            mantissa, exponent = np.frexp(array.astype(float))
            digest.update(np.ldexp(np.round(mantissa * 2.0**24), exponent).tobytes())
        return digest.hexdigest()

    def _points(self, points: ArrayLike) -> Array:
        points = np.atleast_2d(np.asarray(points, dtype=float))
        if points.shape[1:] != (len(self.parameters.free),):
            raise InputError(f"points have shape {points.shape}, but need (n, {len(self.parameters.free)}).")
        return points


def _with_formulas(datasets: Sequence[Dataset], parameters: Parameters) -> tuple[Polynomial, Parameters]:
    """Make each formula's departure from the SM a variable, so that the prediction is again a polynomial."""
    parts, formulas = [], {}
    arguments: list[Polynomial] = []
    for dataset in datasets:
        if not dataset.formulas:
            parts.append(dataset.prediction)
            continue
        names = [f"{dataset.name}[{label}]" for label in dataset.labels]
        sm = [float(f"{value:.10g}") for value in dataset.sm]  # it cancels; rounded, its text is the same anywhere
        for name, formula, value in zip(names, dataset.formulas, sm, strict=True):
            departure = Formula(Expression(f"({formula.expression.text}) - {value!r}"), formula.rows)
            formulas[name] = departure.moved(sum(map(len, arguments)))
        arguments.append(dataset.prediction)
        units: dict[tuple[str, ...], ArrayLike] = {
            (name,): unit for name, unit in zip(names, np.eye(len(names)), strict=True)
        }
        parts.append(Polynomial.from_terms({(): sm, **units}))
    parameters = parameters.with_formulas(formulas, parameters.fold(Polynomial.stack(arguments)))
    points = parameters.prior.draw(1000, np.random.default_rng(0))
    for point, column in np.argwhere(~np.isfinite(parameters.values(points, list(formulas))))[:1]:
        at = ", ".join(f"{name} = {value:.3g}" for name, value in zip(parameters.free, points[point], strict=True))
        raise InputError(
            f"the prediction for {list(formulas)[column]} is not a finite number at {at}. "
            "Narrow the priors to where it is defined."
        )
    return Polynomial.stack(parts), parameters
