"""What a result holds, whatever method made it: samples, a Gaussian, or curves."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from bayesfit.arrays import Array, Arrays
from bayesfit.model.problem import Problem
from bayesfit.result.marginal import Marginal


class Evidences(NamedTuple):
    """ln Z of each of several fits, and the coefficients that each varies."""

    members: tuple[tuple[str, ...], ...]
    log_evidence: Array
    error: Array


class PairBound(NamedTuple):
    """One coefficient in its fit with `partner`. `limits` has a row (low, high) for 68% and one for 95%.

    `one_sided` has the same for the intervals from an edge at which the density peaks, or is NaN.
    """

    name: str
    partner: str
    limits: Array
    marks: tuple[str, ...]
    one_sided: Array


class Distribution(ABC):
    """`arrays` are the method's own. A question that has no answer for this kind raises `NoMeaning`.

    What only some kinds have is `None` for the others.
    """

    joint = True  # whether all the free parameters vary together

    def __init__(self, problem: Problem, method: str, arrays: Arrays) -> None:
        self.problem, self.arrays = problem, arrays
        self.method_name, self.columns = method, problem.parameters.names  # the result's names

    @property
    def names(self) -> list[str]:
        """The coefficients that it has bounds for. Nuisance parameters are none."""
        parameters = self.problem.parameters
        return [*parameters.of_interest, *parameters.derived]

    @cached_property
    def marginals(self) -> dict[str, Marginal]:
        """Of each of the result's names, nuisance parameters too. One that is unbounded has none."""
        return self._marginals()

    @abstractmethod
    def _marginals(self) -> dict[str, Marginal]: ...

    @property
    @abstractmethod
    def points(self) -> Array:
        """Equally weighted samples of the free parameters."""

    @abstractmethod
    def covariance(self) -> Array:
        """Of the result's names, with NaN for one that has no marginal."""

    @abstractmethod
    def quantiles(self, combinations: Array, probabilities: Array) -> Array:
        """Of linear combinations of the free parameters: (rows, free) -> (rows, probabilities)."""

    @abstractmethod
    def prediction_quantiles(self, probabilities: Array) -> Array:
        """Of the prediction for each data point: (probabilities, data points)."""

    @abstractmethod
    def contours(self, x: str, y: str, levels: Sequence[float]) -> list[list[Array]]:
        """For each level, closed paths around the smallest region with that much of the mass."""

    def require_joint(self, what: str) -> None:
        """Refuse to give `what` unless the parameters vary together."""
        return

    def require_own_problem(self, what: str) -> None:
        """Refuse to give `what` if the stored problem is not all that was fitted, and so cannot be fitted again."""
        return

    def allowed(self, name: str, level: float) -> list[tuple[float, float]] | None:
        """The ranges that are not excluded at this level, where there is a chi2 curve in place of a density."""
        return None

    @property
    def best_point(self) -> Array | None:
        """The free parameters at the best fit, if the method stored them. Of separate fits, the best one's."""
        stored = self.arrays.get("best_point", self.arrays.get("best_fit"))
        return None if stored is None else stored[: len(self.problem.free)]

    @property
    def separate_best_values(self) -> dict[str, float] | None:
        """Each name's best value in its own fit."""
        return None

    @property
    def sigma_alone(self) -> Array | None:
        """Each free parameter's uncertainty from the data, with all others fixed."""
        return self.arrays.get("sigma_individual")

    @property
    def minima(self) -> tuple[Array, Array] | None:
        """The distinct minima that were found, heaviest first, and their chi2 plus Gaussian priors."""
        return (self.arrays["minima"], self.arrays["values"]) if "minima" in self.arrays else None

    @property
    def evidences(self) -> Evidences | None:
        """Of each separate fit."""
        return None

    @property
    def partners(self) -> dict[str, str] | None:
        """For each free coefficient, the other one in the pair that bounds it least."""
        return None

    @property
    def pair_bounds(self) -> list[PairBound] | None:
        """Each coefficient in each of its pairs."""
        return None
