"""chi2 curves of each free parameter: with the others as in the SM, and profiled over them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesfit.analysis.chi2_curve import Curve
from bayesfit.analysis.scope import left_out
from bayesfit.errors import InputError, suggest
from bayesfit.execution.executor import Executor
from bayesfit.model.problem import Problem
from bayesfit.result.result import Result, problem_of
from bayesfit.result.verdict import LIMITS_IGNORED, NOT_CONVERGED, Check, Verdict
from bayesfit.verdict.validity import validity_checks


@dataclass(frozen=True)
class Scan:
    """`individual` has all other coefficients as in the SM, and `profile` has them at their best.

    The `verdict` judges the search for minima and the curves, and has the marks of the profiles' 95% intervals.
    If it failed, the `notes` say so too.
    """

    individual: dict[str, Curve]
    profile: dict[str, Curve]
    notes: tuple[str, ...]
    verdict: Verdict


def scan(
    source: Result | Problem,
    names: Sequence[str] | None = None,
    seed: int | None = None,
    executor: Executor | None = None,
) -> Scan:
    """For `names`, by default every free coefficient. The seed is by default the result's or the config's, or 0."""
    from bayesfit.analysis.profiles import Profiles, individual_curves  # which load the compiler

    if isinstance(source, Result):
        source.distribution.require_own_problem("chi2 curves")
    whole = problem_of(source)
    problem, names = whole.stored_part, _chosen(whole, names)
    if seed is None:
        seed = (problem.settings.seed or 0) if isinstance(source, Problem) else source.seed
    indices, notes = np.array([problem.free.index(name) for name in names]), []
    if problem.prior.gaussian.any():
        notes.append("Gaussian priors count in chi2.")
    if problem is not whole:
        notes += left_out(whole)
    if problem.settings.ignore_limits and isinstance(source, Problem):
        notes.append(LIMITS_IGNORED)
    profiles = Profiles(problem, None if isinstance(source, Problem) else source.samples, seed)
    try:
        individual, validities = individual_curves(problem, indices, seed)
    except InputError as reason:
        individual, validities = [], []
        notes.append(f"There are no individual curves: {reason}")
    profile = individual
    if problem.coefficient_count > 1 or not individual or indices.max() >= problem.coefficient_count:
        profile, further = profiles.curves(indices, executor or Executor())
        validities += further
    checks = (
        *profiles.checks,
        *validity_checks(problem, validities, "one interval"),
        _convergence(names, individual, profile),
    )
    verdict = Verdict(checks).with_marks({name: curve.marks() for name, curve in zip(names, profile, strict=True)})
    if not verdict.trusted:
        notes += ["Do not trust this scan.", *verdict.doubts]
    return Scan(
        dict(zip(names, individual, strict=False)), dict(zip(names, profile, strict=True)), tuple(notes), verdict
    )


def _convergence(names: list[str], *kinds: list[Curve]) -> Check:
    pairs = [pair for curves in kinds for pair in zip(names, curves, strict=False)]
    if failed := dict.fromkeys(name for name, curve in pairs if NOT_CONVERGED in curve.marks()):
        text = f"the minima that decide the interval of {', '.join(failed)} have not settled. Try another seed."
        return Check("convergence", False, text)
    return Check("convergence", True, "the minima that decide each 95% interval have converged.")


def _chosen(problem: Problem, names: Sequence[str] | None) -> list[str]:
    coefficients = problem.parameters.of_interest
    chosen = list(dict.fromkeys([names] if isinstance(names, str) else names or coefficients))
    if unknown := next((name for name in chosen if name not in problem.free), None):
        raise InputError(
            f"only free coefficients are scanned, and {unknown!r} is none. {suggest(unknown, coefficients)}"
        )
    return chosen
