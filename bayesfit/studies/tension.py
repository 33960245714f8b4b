"""Whether each part of the data agrees with the rest.

The statistic is the rise of the least chi2 when the part joins the rest. A shared systematic that the rest has
measured is then already known to the part, so the statistic tests the part given the rest.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from bayesfit.arrays import Array, Arrays
from bayesfit.errors import InputError
from bayesfit.execution.executor import Executor, Report
from bayesfit.inference.svd import linear_part
from bayesfit.methods.shared.parabola import Parabola, with_priors
from bayesfit.methods.shared.truncation import cut_parameters
from bayesfit.model.problem import Problem
from bayesfit.model.python_term import refuse_python_terms
from bayesfit.result.result import Result
from bayesfit.result.verdict import (
    AT_CURVE_EDGE,
    CUT_BY_PRIOR,
    NOT_CONVERGED,
    WALL_MARKS,
    Check,
    Verdict,
)
from bayesfit.studies.chances import EXACT, MORE_THAN, UNKNOWN, UNTESTED, Chance, ranked, sigmas
from bayesfit.studies.parts import part_labels, without
from bayesfit.verdict.validity import Validity, validity_checks
from bayesfit.verdict.wall_marks import profile_marks

if TYPE_CHECKING:
    from bayesfit.inference.minimise.solutions import Solutions
    from bayesfit.studies.experiments import Experiments

EXPERIMENTS = 10_000  # which reach 3.1 sigma
_FEWEST = 100
_TOUCHING = 0.01  # in sigmas: a wall this near holds a minimum
_MARKS = (CUT_BY_PRIOR, *WALL_MARKS, NOT_CONVERGED)


@dataclass(frozen=True)
class Tension:
    """An entry for each label. `delta_chi2` is the statistic, and `expected` its mean for data that agree.

    `p_value` is the chance of a larger one, with the Monte Carlo `error` that its `experiments` leave. `how` has a word
    for each label. Where that is "more than", the p-value is an upper limit. Where there is none, it is NaN.
    The marks of the `verdict` are by label.
    """

    by: str
    labels: tuple[str, ...]
    delta_chi2: Array
    expected: Array
    p_value: Array
    error: Array
    experiments: Array
    how: tuple[str, ...]
    verdict: Verdict

    @property
    def significance(self) -> Array:
        """In sigmas, two-sided: p = 0.05 is 1.96."""
        return sigmas(self.p_value)


def tension(
    source: Result | Problem,
    by: Literal["dataset", "group"] = "dataset",
    parts: Sequence[str] | None = None,
    experiments: int = EXPERIMENTS,
    seed: int | None = None,
    executor: Executor | None = None,
) -> Tension:
    """All free coefficients vary together. Unless least squares are exact, it takes up to `experiments` toys."""
    if isinstance(source, Result):
        source.distribution.require_own_problem("tension")
        problem, own_seed = source.problem, source.seed
    else:
        problem, own_seed = source, source.settings.seed or 0
    _check(problem, by, experiments)
    labels, cut = part_labels(problem, by, parts), _cut(problem)
    if cut is not None and not cut.any():
        whole = _least_squares(problem)

        def compared(rest: Problem) -> Arrays:
            return _exact(*(whole - _least_squares(rest)))
    else:
        from bayesfit.studies.experiments import Experiments  # slow to import

        simulation = Experiments(problem, own_seed if seed is None else seed)

        def compared(rest: Problem) -> Arrays:
            return _simulated(simulation, rest, experiments, cut)

    def task(index: int, _: Report) -> Arrays:
        return compared(without(problem, by, labels[index]))

    done = (executor or Executor()).map("tension", task, range(len(labels)))
    columns = {key: np.array([each[key] for each in done]) for key in done[0]}
    verdict, how = _verdict(problem, labels, columns), tuple(columns["how"].tolist())
    numbers = {key: columns[key] for key in ("delta_chi2", "expected", "p_value", "error", "experiments")}
    return Tension(by, tuple(labels), how=how, verdict=verdict, **numbers)


def _check(problem: Problem, by: str, experiments: int) -> None:
    if by == "systematic":
        raise InputError("tension is between datasets or groups. For the errors, use impact.")
    refuse_python_terms(problem.python_terms, "tension", "pseudo-data cannot be drawn for a Python term")
    if experiments < _FEWEST:
        raise InputError(f"{experiments} pseudo-experiments are too few to calibrate with. Ask for {_FEWEST} or more.")


def _cut(problem: Problem) -> Array | None:
    """Of a linear model with Gaussian errors, the parameters that the priors' limits cut. Otherwise `None`."""
    if not problem.is_quadratic or (problem.objective.signs < 0).any():
        return None
    constant, table = linear_part(problem.objective.squares)
    origin = np.zeros(len(problem.free))
    return cut_parameters(problem, Parabola.of_positive_rows(problem, origin, table, constant, problem.objective.signs))


def _least_squares(problem: Problem, held: Array | bool = False) -> Array:
    """The least chi2 with no limits, and its degrees of freedom. A Gaussian prior counts as a measurement.

    Parameters that are `held` absorb nothing.
    """
    constant, table = linear_part(problem.objective.squares)
    svd, residual = with_priors(problem, table * np.logical_not(held), constant, np.zeros(len(problem.free)))
    best = svd.solve(-residual)
    chi2 = np.sum((constant + table @ best) ** 2) + problem.prior.chi2(best)
    return np.array([chi2, problem.likelihood.degrees_of_freedom + problem.prior.gaussian.sum() - len(svd.s)])


def _exact(rise: float, freedom: float) -> Arrays:
    """The rise has a chi2 distribution: of the part's points, less the directions that only it measures."""
    if freedom < 1:
        return _row(0.0, Chance(UNTESTED, expected=0.0))
    return _row(max(rise, 0.0), Chance(EXACT, chdtrc(freedom, max(rise, 0.0)), 0.0, freedom))


def _simulated(simulation: "Experiments", rest: Problem, most: int, cut: Array | None) -> Arrays:
    problem, whole, own = simulation.problem, simulation.solutions, simulation.solutions_of(rest)
    rise = max(whole.values.min() - own.values.min(), 0.0)
    marks = _marks(problem, whole) | (_marks(rest, own) - {CUT_BY_PRIOR})
    if marks & {AT_CURVE_EDGE, NOT_CONVERGED}:  # the least chi2 is not known, and so neither is the rise
        chance = Chance(UNKNOWN)
    else:
        chance = ranked(rise, simulation.rises(rest, own), most)
    if cut is not None and chance.how == MORE_THAN:
        # What a limit holds can absorb less than a free parameter. Counting it as fixed errs towards agreement.
        _, freedom = _least_squares(problem, cut) - _least_squares(rest, cut)
        chance = chance._replace(p_value=min(chance.p_value, chdtrc(max(freedom, 1), rise)))
    if any(term.is_cut_short for term in problem.likelihood.terms):  # the experiments lack the table's tails
        marks.add(AT_CURVE_EDGE)
    validities = [
        Validity.of_minimum(each, found.points[found.best]) for each, found in ((problem, whole), (rest, own))
    ]
    return _row(rise, chance, marks, whole.complete and own.complete, np.max(validities, axis=0))


def _marks(problem: Problem, solutions: "Solutions") -> set[str]:
    """Of the lowest minimum."""
    best = solutions.found[solutions.best]
    steps, (low, high) = _TOUCHING * np.linalg.norm(best.shape.factor, axis=1), problem.prior.box
    found = profile_marks(problem, best.point[None], steps, (low, high))
    found |= {CUT_BY_PRIOR: (best.point == low) | (best.point == high), NOT_CONVERGED: np.array(not best.converged)}
    return {mark for mark, applies in found.items() if applies.any()}


def _row(
    rise: float, chance: Chance, marks: Collection[str] = (), complete: bool = True, validity: ArrayLike = (0.0, 0.0)
) -> Arrays:
    row = chance._asdict() | {"delta_chi2": rise, "marks": np.isin(_MARKS, list(marks))}
    return {key: np.array(value) for key, value in (row | {"complete": complete, "validity": validity}).items()}


def _verdict(problem: Problem, labels: list[str], columns: Arrays) -> Verdict:
    marks = {label: np.compress(own, _MARKS).tolist() for label, own in zip(labels, columns["marks"], strict=True)}
    settled = columns["complete"] & ~columns["marks"][:, _MARKS.index(NOT_CONVERGED)]
    if settled.all():
        check = Check("solutions", True, "the least chi2 was found with each part, and without it.")
    else:
        unsettled = ", ".join(np.compress(~settled, labels))
        check = Check("solutions", False, f"the search for minima did not settle for {unsettled}. Raise fit.starts.")
    return Verdict((check, *validity_checks(problem, columns["validity"], "one best fit"))).with_marks(marks)
