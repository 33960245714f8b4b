"""How well the SM describes the data. It has no parameters but the nuisances. Python terms are no part of it."""

from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from bayesfit.arrays import Array
from bayesfit.errors import NoMeaning, ZeroLikelihood
from bayesfit.inference.integrate.marginalise import MarginalLikelihood
from bayesfit.methods.shared.separate_fits import nested_fit
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial
from bayesfit.model.problem import Problem
from bayesfit.verdict.validity import tabulated


class StandardModel:
    """Its `problem` has the SM's predictions, and the same nuisance parameters as the fit's."""

    def __init__(self, fitted: Problem) -> None:
        self._fitted, self.nominal = fitted, fitted.data.sm

    @cached_property
    def problem(self) -> Problem:
        datasets = []
        for dataset in self._fitted.datasets:
            constant = Polynomial.from_terms({(): np.nan_to_num(dataset.sm)})
            datasets.append(replace(dataset, prediction=constant, formulas=(), scales=None))
        return Problem(tuple(datasets), Parameters({}))

    @cached_property
    def nuisances(self) -> Array:
        """Their best values."""
        zeros = np.zeros(len(self._fitted.shifts))
        if not len(zeros):
            return zeros
        from bayesfit.inference.minimise.descent import descend  # slow to import
        from bayesfit.inference.minimise.search import find_solutions

        try:
            solutions = find_solutions(self.problem, np.random.default_rng(0), zeros[None])
        except ZeroLikelihood:
            return zeros
        return descend(self.problem, solutions.points[[solutions.best]], tolerance=1e-8).points[0]

    @cached_property
    def predictions(self) -> Array:
        """At the best values of the nuisances."""
        return self.nominal + self.nuisances @ self._fitted.shifts

    @cached_property
    def known(self) -> Array:
        """Which points the likelihood can judge: not those beyond the range of a table."""
        [low], [high] = self._fitted.likelihood.walls
        slack = 1e-12 * (high - low)  # for rounding
        within = (self.nominal >= low - slack) & (self.nominal <= high + slack)
        return within | ~tabulated(self._fitted)

    @property
    def chi2(self) -> float:
        """The least, with the nuisances' priors. NaN unless every point is `known`."""
        if not self.known.all():
            return np.nan
        return float(self._fitted.likelihood.chi2(self.predictions[None])[0] + self.nuisances @ self.nuisances)

    @cached_property
    def log_evidence(self) -> tuple[float, float]:
        """ln of the likelihood's mean over the nuisances' priors, and its error."""
        if marginal := MarginalLikelihood.of(self._fitted):
            return -float(marginal.chi2(self.nominal[None])[0]) / 2, 0.0
        if not np.isfinite(self.chi2):
            return -np.inf, 0.0
        from bayesfit.inference.nested.evidence import bridged

        result = nested_fit(self.problem, 0)
        if not result.verdict.trusted:
            raise NoMeaning(f"the SM's evidence is in doubt, so there is no Bayes factor. {result.verdict.doubts[0]}")
        return bridged(result.arrays["nested/runs/bridge"])


@lru_cache(maxsize=4)  # a report asks several times, and the evidence may take a nested fit
def standard_model_of(problem: Problem) -> StandardModel:
    return StandardModel(problem)
