"""How well the SM describes the data. It has no parameters but the nuisances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesfit.arrays import Array
from bayesfit.likelihood.whole import Likelihood

_DRAWS = 20_000  # for the integral over the nuisance parameters
_FREEDOM = 30  # of the Student's t that they are drawn from


@dataclass(frozen=True, eq=False)
class StandardModel:
    """`nominal` is each point's SM prediction, and `shifts` its change with each nuisance: (nuisances, points).

    Python terms are no part of it.
    """

    likelihood: Likelihood
    nominal: Array
    shifts: Array

    @cached_property
    def nuisances(self) -> Array:
        """Their best values."""
        start = np.zeros(len(self.shifts))
        if not len(start):
            return start
        from scipy.optimize import minimize

        found = minimize(
            lambda x: self._chi2(x[None])[0] / 2, start, jac=self._gradient, hess=self._hessian, method="trust-exact"
        )
        return found.x

    @cached_property
    def predictions(self) -> Array:
        """At the best values of the nuisances."""
        return self.nominal + self.nuisances @ self.shifts

    @cached_property
    def known(self) -> Array:
        """Which points the likelihood can judge: not those beyond the range of a table."""
        return self.likelihood.near_edge(self.nominal[None])[0] > -1e-9

    @property
    def chi2(self) -> float:
        """The least, with the nuisances' priors. NaN unless every point is `known`."""
        return float(self._chi2(self.nuisances[None])[0]) if self.known.all() else np.nan

    @cached_property
    def log_evidence(self) -> tuple[float, float]:
        """ln of the likelihood's mean over the nuisances' priors, and its error."""
        if not len(self.shifts) or not np.isfinite(self.chi2):
            return -self.chi2 / 2, 0.0
        from scipy.stats import multivariate_t

        proposal = multivariate_t(self.nuisances, np.linalg.inv(self._hessian(self.nuisances)), _FREEDOM, seed=0)
        draws = proposal.rvs(_DRAWS).reshape(_DRAWS, -1)
        chi2 = np.concatenate([self._chi2(batch) for batch in np.array_split(draws, 20)])
        logs = -(chi2 + len(self.shifts) * np.log(2 * np.pi)) / 2 - proposal.logpdf(draws)
        weights = np.exp(logs - logs.max())
        return float(logs.max() + np.log(weights.mean())), float(weights.std() / weights.mean() / np.sqrt(_DRAWS))

    def _chi2(self, nuisances: Array) -> Array:
        return self.likelihood.chi2(self.nominal + nuisances @ self.shifts) + (nuisances**2).sum(axis=1)

    def _gradient(self, nuisances: Array) -> Array:
        return self.shifts @ self.likelihood.gradient(self.nominal + nuisances[None] @ self.shifts)[0] + nuisances

    def _hessian(self, nuisances: Array) -> Array:
        [root] = self.likelihood.curvature(self.nominal + nuisances[None] @ self.shifts, self.shifts.T[None])
        return root.T @ root + np.eye(len(nuisances))
