"""What a mass scan holds: chi2 against the mass, and the masses that it allows. It has no posterior."""

from collections.abc import Sequence
from dataclasses import replace

from bayesfit.arrays import Array, Arrays
from bayesfit.errors import NoMeaning
from bayesfit.model.problem import Problem
from bayesfit.result.distribution import Distribution
from bayesfit.result.marginal import Marginal


def held_at_best_mass(problem: Problem, arrays: Arrays) -> Problem:
    """The problem of a scan with these arrays. Its running is that from the best mass, and is wrong at any other."""
    column = int(arrays["column"])
    return replace(problem, held_mass=(problem.free[column], float(arrays["best_point"][column])))


class MassProfile(Distribution):
    """`column` is the mass's place among the free parameters. `allowed` has a row (level, low, high) for each interval.

    An interval that reaches the lightest scanned mass starts at -inf, as no limit is known there.
    """

    joint = False

    @property
    def names(self) -> list[str]:
        return [self.problem.free[int(self.arrays["column"])]]

    def allowed(self, name: str, level: float) -> list[tuple[float, float]]:
        rows = self.arrays["allowed"].tolist()
        intervals = [(low, high) for own, low, high in rows if own == level]
        if not intervals:
            levels = " and ".join(dict.fromkeys(f"{row[0]:g}" for row in rows))
            raise NoMeaning(f"this mass scan has limits at the levels {levels}. Scan again with --level {level:g}.")
        return intervals

    @property
    def separate_best_values(self) -> dict[str, float]:
        return {self.names[0]: float(self.arrays["best_mass"])}

    def require_own_problem(self, what: str) -> None:
        raise NoMeaning(
            f"a mass scan stores the running from its best mass alone, so it gives no {what}. "
            "Use `bayesfit mass-scan` on its config."
        )

    def _marginals(self) -> dict[str, Marginal]:
        return {}

    @property
    def points(self) -> Array:
        raise _without("samples")

    def covariance(self) -> Array:
        raise _without("correlations")

    def quantiles(self, combinations: Array, probabilities: Array) -> Array:
        raise _without("bounds on combinations of coefficients")

    def prediction_quantiles(self, probabilities: Array) -> Array:
        raise _without("band of predictions")

    def contours(self, x: str, y: str, levels: Sequence[float]) -> list[list[Array]]:
        raise _without("contours")


def _without(what: str) -> NoMeaning:
    return NoMeaning(f"a mass scan has no posterior, and so no {what}. Fix the mass, and fit the couplings for that.")
