"""How well the SM describes the data. It has no parameters but the nuisances."""

from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import InputError, NoMeaning, ZeroLikelihood
from bayesfit.inference.integrate.marginalise import MarginalLikelihood
from bayesfit.methods.shared.separate_fits import nested_evidence, nested_fit
from bayesfit.model.dataset import Dataset
from bayesfit.model.domain import allowed_points
from bayesfit.model.folding import folded
from bayesfit.model.inequalities import names_in
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import Problem
from bayesfit.verdict.validity import tabulated


class StandardModel:
    """Its `problem` has the SM's predictions, and the same nuisance parameters as the fit's, but no Python terms."""

    def __init__(self, fitted: Problem) -> None:
        self._fitted, self._nominal, parameters = fitted, fitted.data.sm, fitted.parameters
        declared = set(parameters.declared)
        self._moved = [each for each in fitted.datasets if declared & parameters.ancestors(each.prediction.used)]

    @cached_property
    def problem(self) -> Problem:
        parameters = self._parameters
        moved = {each.name: each for each in folded([d for d in self._moved if d.name not in self._lost], parameters)}
        return Problem(tuple(moved.get(each.name) or _constant(each) for each in self._fitted.datasets), parameters)

    @cached_property
    def nuisances(self) -> Array:
        """Their best values."""
        usual = self._fitted.parameters.sm_point[self._fitted.is_nuisance]
        if not len(usual):
            return usual
        from bayesfit.inference.minimise.descent import descend  # slow to import
        from bayesfit.inference.minimise.search import find_solutions

        try:
            solutions = find_solutions(self.problem, np.random.default_rng(0), usual[None])
        except ZeroLikelihood:
            return usual
        return descend(self.problem, solutions.points[[solutions.best]], tolerance=1e-8).points[0]

    @cached_property
    def predictions(self) -> Array:
        """At the best values of the nuisances."""
        return self.problem.predict(self.nuisances)[0] if len(self.nuisances) else self._nominal

    @cached_property
    def known(self) -> Array:
        """Which points the likelihood can judge. For the others there is a `reason`."""
        [low], [high] = self._fitted.likelihood.walls
        slack = 1e-12 * (high - low)  # for rounding
        within = (self._nominal >= low - slack) & (self._nominal <= high + slack)
        data = self._fitted.data
        return (within | ~tabulated(self._fitted)) & ~np.repeat(np.isin(data.datasets, list(self._lost)), data.sizes)

    @property
    def reason(self) -> str:
        for dataset, name in self._lost.items():
            return (
                f"dataset {dataset!r} is known as a function of its nuisance parameters only with {name} as it was "
                f"fitted, and not as in the SM (give {name} that value as its `sm`, or set it free)"
            )
        return "the SM lies beyond the range of a tabulated likelihood"

    @property
    def chi2(self) -> float:
        """The least, with the nuisances' Gaussian priors. NaN unless every point is `known`."""
        if not self.known.all():
            return np.nan
        chi2 = float(self._fitted.likelihood.chi2(self.predictions[None])[0])
        return chi2 + float(self.problem.prior.chi2(self.nuisances)) if len(self.nuisances) else chi2

    @cached_property
    def log_evidence(self) -> tuple[float, float]:
        """ln of the likelihood's mean over the nuisances' priors, with the Python terms, and its error."""
        fitted = self._fitted
        if fitted.stored_part is not fitted or self._not_as_in_sm(self._read_by_python):
            raise NoMeaning(
                "the evidence includes extra likelihood terms whose value in the SM is not known here, "
                "so there is no Bayes factor. Compare `log_evidence` with -chi2 / 2 of the SM yourself."
            )
        if marginal := MarginalLikelihood.of(fitted):
            of_python = fitted.without_inequalities.objective.python_chi2(fitted.parameters.sm_point[None])
            return -float((marginal.chi2(self._nominal[None]) + of_python)[0]) / 2, 0.0
        if not np.isfinite(self.chi2) or not len(allowed_points(self._parameters)):
            return -np.inf, 0.0
        result = nested_fit(replace(self.problem, python_terms=fitted.python_terms), 0)
        if not result.verdict.trusted:
            raise NoMeaning(f"the SM's evidence is in doubt, so there is no Bayes factor. {result.verdict.doubts[0]}")
        return nested_evidence(result)

    @cached_property
    def _parameters(self) -> Parameters:
        """With the coefficients of interest held. What then has no value, such as g**2 / m**2, is as in the SM too."""
        fitted = self._fitted.parameters
        declared, derived = set(fitted.declared), list(fitted.expressions)
        [values] = fitted.values(fitted.sm_point[None], derived)
        undefined = [
            name for name in np.compress(~np.isfinite(values), derived) if not declared & fitted.ancestors([name])
        ]
        held = {name: fitted.as_in_sm(name) for name in (*fitted.of_interest, *undefined)}
        # The SM need not lie within the prior of the coefficients, but the nuisance parameters keep theirs.
        require = [text for text in fitted.require if declared & fitted.ancestors(names_in(text))]
        try:
            return Parameters(fitted.given | held, require)
        except InputError as error:
            raise NoMeaning(f"the SM has no prediction. With the free coefficients as in the SM, {error}") from None

    @cached_property
    def _lost(self) -> dict[str, str]:
        """The datasets that a nuisance parameter moves, but whose tables were folded with a coefficient off the SM."""
        given = self._fitted.parameters.given
        found = {each.name: self._not_as_in_sm(each.provenance.operators or tuple(given)) for each in self._moved}
        return {dataset: name for dataset, name in found.items() if name}

    @property
    def _read_by_python(self) -> tuple[str, ...]:
        return tuple(name for term in self._fitted.python_terms for name in term.reads(self._fitted.parameters))

    def _not_as_in_sm(self, names: tuple[str, ...]) -> str:
        """The first of these coefficients that is fixed at another value than the SM's, or derived to have one."""
        fitted = self._fitted.parameters
        names = tuple(name for name in names if name in fitted.given)
        if not names:
            return ""
        [values] = self._parameters.values(self._parameters.sm_point[None], names)
        differs = np.isfinite(values) & ~np.isclose(values, [fitted.sm[name] for name in names], atol=0)
        return names[differs.argmax()] if differs.any() else ""


def _constant(dataset: Dataset) -> Dataset:
    constant = Polynomial.from_terms({(): np.nan_to_num(dataset.sm)})
    return replace(dataset, prediction=constant, formulas=(), scales=None)


@lru_cache(maxsize=4)  # a report asks several times, and the evidence may take a nested fit
def standard_model_of(problem: Problem) -> StandardModel:
    return StandardModel(problem)
