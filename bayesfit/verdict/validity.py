"""Whether a fit reaches beyond what its likelihood can say: into a deficit of events, or between a table's nodes.

Every fit, scan and study is judged here, from the points of its posterior or of its profile.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bayesfit.arrays import Array
from bayesfit.model.likelihood.term import Term
from bayesfit.model.predictions import Predictions
from bayesfit.model.problem import Problem
from bayesfit.result.verdict import Check

_DEFICIT = -1.0  # events: below this the floor hides a prediction that the data would rule out
_MOST_IN_DEFICIT = 0.01  # of the posterior
_DOUBT = 0.1  # in chi2, rms: an error of the worst shape then moves a bound by 2% of its width
_ALONG_PROFILE = 0.4  # the rms that an error of one between a profile's best fit and its end is as bad as


class Validity(NamedTuple):
    """The share of the points with a `deficit` of events, and the `doubt` in chi2 that a table's steps leave."""

    deficit: float = 0.0
    doubt: float = 0.0

    @classmethod
    def of_posterior(cls, problem: Problem, points: Array) -> "Validity":
        deficit = np.mean(predicted(problem, points, floored(problem)).min(axis=1, initial=0) < _DEFICIT)
        return cls(float(deficit), float(np.sqrt(np.mean(_doubts(problem, points) ** 2))))

    @classmethod
    def of_profile(cls, problem: Problem, points: Array) -> "Validity":
        """For the points within an interval. All are allowed, so one that has a deficit is as bad as many."""
        deficit = (predicted(problem, points, floored(problem)) < _DEFICIT).any()
        return cls(float(deficit), _ALONG_PROFILE * float(np.ptp(_doubts(problem, points))))

    @classmethod
    def of_minimum(cls, problem: Problem, point: Array) -> "Validity":
        """Where the value of chi2 itself counts."""
        deficit, doubt = cls.of_posterior(problem, point[None])
        return cls(deficit, _ALONG_PROFILE * doubt)


def validity_checks(problem: Problem, validities: Iterable[Sequence[float] | Array], whose: str) -> tuple[Check, ...]:
    """By the worst of the `validities`. They are those of `whose` points: the posterior's, say."""
    worst, checks = Validity(*np.array([Validity(), *validities]).max(axis=0)), []
    if floored(problem).any():
        finding = f"{worst.deficit:.1%} of {whose} predicts less than minus one event in some bin"
        remedy = 'The floor takes that for a good fit. Keep the quadratic terms, or set negative_counts = "forbidden".'
        checks.append(Check.of("negative counts", worst.deficit <= _MOST_IN_DEFICIT, finding, remedy))
    if tabulated(problem).any():
        finding = f"over {whose}, chi2 between a table's nodes is uncertain by about {worst.doubt:.2f}"
        checks.append(Check.of("interpolation", worst.doubt <= _DOUBT, finding, "Give the table more nodes there."))
    return tuple(checks)


def undefined_checks(problem: Problem) -> tuple[Check, ...]:
    """A report, which cannot fail."""
    if not problem.undefined_share:
        return ()
    text = (
        f"a prediction is undefined in about {problem.undefined_share:.1%} of the prior. "
        "The likelihood is zero there, and the evidence counts that."
    )
    return (Check("domain", True, text),)


def needs_judging(problem: Problem) -> bool:
    """Whether there is anything to judge."""
    return bool(problem.inequalities or (floored(problem) | tabulated(problem) | nearly_empty(problem)).any())


def floored(problem: Problem) -> Array:
    return problem.likelihood.points_of(lambda term: term.has_floor)


def tabulated(problem: Problem) -> Array:
    return problem.likelihood.points_of(lambda term: term.is_tabulated)


def nearly_empty(problem: Problem) -> Array:
    """The counts that only the wall keeps from zero. Where an event was seen, the data do that themselves."""

    def walled(term: Term) -> bool:
        return term.counts_events and not term.has_floor

    return problem.likelihood.points_of(walled) & (problem.data.values < 1)


@np.errstate(all="ignore")
def predicted(problem: Problem, points: Array, chosen: Array) -> Array:
    if not chosen.any():
        return np.zeros((len(points), 0))
    predictions, variables = _selected(problem, tuple(np.flatnonzero(chosen).tolist())), problem.variables(points)
    # In a separate fit most variables are zero, and so are all the terms that have one of those.
    orders = np.where(variables.any(axis=0), 0, 1)
    return replace(predictions, polynomial=predictions.polynomial.truncated(orders, 0))(variables)


@lru_cache(maxsize=4)
def _selected(problem: Problem, points: tuple[int, ...]) -> Predictions:
    return problem.predictions.select(np.array(points))


def _doubts(problem: Problem, points: Array) -> Array:
    doubts = np.zeros(len(points))
    for term, own in zip(problem.likelihood.terms, problem.likelihood.points, strict=True):
        if term.is_tabulated:
            doubts += term.doubt(predicted(problem, points, np.isin(np.arange(problem.likelihood.size), own)))
    return np.nan_to_num(doubts)
