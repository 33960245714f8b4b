"""What individual and pairwise fits share: how each fit is judged, and the result of them all."""

from collections.abc import Sequence

import numpy as np

from bayesfit.arrays import Array, Arrays
from bayesfit.inference.integrate.subspace import integrable
from bayesfit.methods.shared.separate_fits import SeparateFits
from bayesfit.model.problem import Problem
from bayesfit.result.curves import PAIR_MARKS, only_parents, packed
from bayesfit.result.marginal import GridMarginal
from bayesfit.result.result import Result
from bayesfit.result.verdict import (
    CUT_BY_PRIOR,
    SOLUTION_BEYOND,
    WALL_MARKS,
    Check,
    Verdict,
)
from bayesfit.verdict.negative_directions import driven_to_limits, negative_checks
from bayesfit.verdict.prior_marks import curve_marks, prior_marks
from bayesfit.verdict.validity import Validity, needs_judging, validity_checks
from bayesfit.verdict.wall_marks import POINTS, meets_a_wall, posterior_marks

_POINTS = 4000  # of each posterior: a bound then jitters by 1% of its width


def judged(fits: SeparateFits) -> Arrays:
    """For each fit: its `doubts`, its `validity`, and the marks that follow from that, among the `PAIR_MARKS`."""
    problem, count = fits.problem, len(fits.members)
    validities, flags = np.zeros((count, len(Validity()))), np.zeros((count, len(PAIR_MARKS)), dtype=bool)
    for fit in range(count if needs_judging(problem) else 0):
        points, name = fits.points(fit, _POINTS), problem.free[fits.members[fit, 0]]
        if meets_a_wall(problem, points):
            points = fits.points(fit, POINTS)
        validities[fit] = Validity.of_posterior(problem, points)
        flags[fit] = np.isin(PAIR_MARKS, posterior_marks(problem, points, [name])[name])
    return {"doubts": np.array(fits.doubts), "validity": validities, "marks": flags}


def described(fits: SeparateFits) -> Arrays:
    """For the fit that gives each coefficient its bound: the curve, the best fit, and what lies at its limits."""
    problem, best = fits.problem, fits.best_points
    driven = np.zeros(len(best), dtype=bool)
    for fit, members in enumerate(fits.members if (problem.likelihood.signs < 0).any() else ()):
        if CUT_BY_PRIOR in prior_marks(GridMarginal(*fits.curves[fit]), problem.prior, members[0]):
            varied, cut = (np.isin(np.arange(len(problem.free)), own) for own in (members, members[0]))
            driven[fit] = driven_to_limits(problem, varied, fits.points(fit, _POINTS), cut).any()
    own = {"best_points": best, "best_fit": best[np.arange(len(best)), fits.members[:, 0]]}
    return packed(fits.curves) | own | {"beyond": fits.beyond, "driven": driven, "leanings": np.array(fits.leanings)}


def separate_result(problem: Problem, seed: int, own: Arrays, flags: Array, check: Check) -> Result:
    """`own` has what `described` gave, and each fit's `validity`. `flags` are each bound's marks from `judged`."""
    method, names = problem.settings.method, problem.free[: len(flags)]
    checks = negative_checks(problem, own.pop("driven")) + validity_checks(
        problem, own.pop("validity"), "one posterior"
    )
    verdict = Verdict((check, *checks), curve_marks(problem.parameters, own))
    verdict = verdict.with_mark(SOLUTION_BEYOND, np.compress(own.pop("beyond"), names).tolist())
    parents = {name: index for index, name in enumerate(names)} | only_parents(problem.parameters)
    for mark in WALL_MARKS:
        verdict = verdict.with_mark(mark, [name for name, i in parents.items() if flags[i, PAIR_MARKS.index(mark)]])
    leanings = own.pop("leanings").tolist()
    verdict = verdict.with_marks({name: [leanings[index]] for name, index in parents.items() if leanings[index]})
    best = own.pop("best_points")
    # Each fit has other priors of the coefficients, so those do not count.
    own["best_point"] = best[np.argmin(problem.chi2(best) + problem.pulls_chi2(best))]
    arrays = {f"{method}/{key}": array for key, array in own.items()}
    return Result(problem, method, seed, verdict, arrays=arrays, form="pair curves" if "pairs" in own else "curves")


def integration_check(problem: Problem, members: Array, doubts: Sequence[str] | Array, finding: str) -> Check:
    """It names the first of the fits that has a doubt. If none has, the `finding` is that of quadrature."""
    name = "quadrature" if integrable(problem) else "sampling"
    for own, doubt in zip(members, doubts, strict=True):
        if doubt:
            return Check(name, False, f"the fit of {' and '.join(problem.free[i] for i in own)} is in doubt. {doubt}")
    sampled = "the nuisance parameters cannot be integrated out, so each fit is a nested one. All pass their checks."
    return Check(name, True, finding if integrable(problem) else sampled)
