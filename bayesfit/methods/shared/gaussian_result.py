"""What linear and iterative fits share: the result of a chi2 that is a parabola."""

from dataclasses import dataclass

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array, Arrays
from bayesfit.errors import InputError
from bayesfit.inference.svd import Decomposition, linear_part, spelled
from bayesfit.methods.shared.parabola import Parabola, determined
from bayesfit.methods.shared.truncation import cut_parameters, exact_names, truncated_samples, within_prior
from bayesfit.model.problem import Problem
from bayesfit.result.gaussian import WholeGaussian
from bayesfit.result.result import Result
from bayesfit.result.verdict import (
    FLAT,
    LIMITS_IGNORED,
    NEARLY_FLAT,
    SET_BY_PRIOR_OF,
    UNCONSTRAINED,
    Check,
    Verdict,
)
from bayesfit.verdict.prior_marks import LEANING, PRIOR_WIDTH, sample_marks, shape_marks

_NAMED = 5  # flat directions that the verdict spells out
_COPIES = 6  # of the samples, while they are drawn and stored


def require_memory(problem: Problem) -> None:
    limits.fits_in_memory(_COPIES * len(problem.parameters.names) * problem.settings.samples, "The samples")


def gaussian_result(problem: Problem, seed: int, parabola: Parabola) -> Result:
    """The Gaussian exp(-parabola / 2), within the priors' limits unless the settings ignore them."""
    method, parameters = problem.settings.method, problem.parameters
    tangent = _Tangent.of(problem, parabola)
    own = tangent.arrays()
    own["best_point"] = parabola.centre
    cut = cut_parameters(problem, parabola)
    samples: Array | None
    if cut.any():
        points, own["best_point"], checks = truncated_samples(problem, parabola, seed)
        own["exact"] = exact_names(problem, parabola, cut)
        samples = _with_derived(problem, points)
        verdict = Verdict(checks, sample_marks(parameters, samples))
    else:
        samples = None if len(parabola.svd.flat) else _with_derived(problem, _drawn(problem, parabola, seed))
        own["sampled"] = tangent.sampled()
        verdict = Verdict((), tangent.marks(WholeGaussian(problem, method, own, samples, seed)))
    verdict = verdict.with_mark(FLAT, np.compress(~tangent.bounded, parameters.names).tolist())
    verdict = verdict.with_mark(NEARLY_FLAT, np.compress(tangent.nearly_flat(), parameters.names).tolist())
    checks = (_solution(problem, parabola.svd), _limits(problem, cut), *verdict.checks)
    arrays = {f"{method}/{key}": array for key, array in own.items()}
    form = "truncated gaussian" if cut.any() else "gaussian"
    return Result(problem, method, seed, Verdict(checks, verdict.marks), samples, arrays=arrays, form=form)


def nearly_flat_names(problem: Problem) -> list[str]:
    """In a linear model, whatever the method, those that owe most of their variance to nearly flat directions."""
    if not problem.is_quadratic:
        return []
    constant, table = linear_part(problem.objective.squares)
    parabola = Parabola.of(problem, np.zeros(len(problem.free)), table, constant, problem.objective.signs)
    if parabola is None:
        return []
    return np.compress(_Tangent.of(problem, parabola).nearly_flat(), problem.parameters.names).tolist()


@dataclass(frozen=True)
class _Tangent:
    """The free and derived names as linear functions of the parameters, with no limits."""

    problem: Problem
    parabola: Parabola
    gradients: Array
    bounded: Array
    spread: Array  # times unit normal numbers, each name's distance from its best fit
    sigma: Array

    @classmethod
    def of(cls, problem: Problem, parabola: Parabola) -> "_Tangent":
        [gradients] = problem.parameters.gradients(parabola.point[None])
        bounded = determined(problem, parabola.svd, gradients)
        spread = np.where(bounded[:, None], gradients @ parabola.svd.factor, np.nan)
        sigma = np.where(bounded, np.linalg.norm(spread, axis=1), np.inf)
        return cls(problem, parabola, gradients, bounded, spread, sigma)

    def arrays(self) -> Arrays:
        with np.errstate(divide="ignore", invalid="ignore"):
            alone = np.maximum(self.parabola.information, 0) ** -0.5
            [best_fit] = self.problem.parameters.values(self.parabola.centre[None])
        return {
            "best_fit": best_fit,
            "sigma": self.sigma,
            "sigma_individual": alone,
            "covariance": self.spread @ self.spread.T,
            "factor": self.parabola.svd.factor,
            "flat_directions": self.parabola.svd.flat,
        }

    def nearly_flat(self) -> Array:
        """Whether most of each name's variance comes from the nearly flat directions."""
        without_them = np.linalg.norm(self.gradients @ self.parabola.svd.firm.factor, axis=1)
        return self.bounded & (without_them**2 < self.sigma**2 / 2)

    def sampled(self) -> Array:
        """Which names are non-linear functions of the Gaussian, with no closed form.

        Where the data measure an expression itself, its tangent is nearer the truth than its parents' Gaussian.
        """
        parameters = self.problem.parameters
        measured = np.isin(parameters.names, self.problem.variable_names) & (self.sigma > 0)
        return np.isin(parameters.names, parameters.nonlinear) & self.bounded & ~measured

    def marks(self, gaussian: WholeGaussian) -> dict[str, list[str]]:
        marks = self._prior_marks()
        for name in np.compress(self.sampled(), self.problem.parameters.names).tolist():
            if UNCONSTRAINED not in marks.get(name, []):
                marks[name] = marks.get(name, []) + shape_marks(gaussian.marginals[name])
        return {name: own for name, own in marks.items() if own}

    def _prior_marks(self) -> dict[str, list[str]]:
        """For the names that flat directions leave unbounded, and those whose width is that of Gaussian priors."""
        prior, names = self.problem.prior, self.problem.parameters.names
        only_gaussian = self.gradients.any(axis=1) & ~self.gradients[:, ~prior.gaussian].any(axis=1)
        before = np.linalg.norm(self.gradients[:, prior.gaussian] * prior.sigma[prior.gaussian], axis=1)
        loose = ~self.bounded | (only_gaussian & (self.sigma > PRIOR_WIDTH * before))
        measured = np.array([self.problem.parameters.is_measured(name) for name in names])
        loose &= ~measured
        marks = {name: [UNCONSTRAINED] for name in np.compress(loose, names).tolist()}
        culprits = np.flatnonzero(loose[: len(prior.sigma)] & prior.gaussian)
        for index in np.flatnonzero(~loose & (self.sigma > 0) & ~measured):
            # d ln(sigma_i) / d ln(s_j) = (V_ij / (sigma_i s_j))^2, for a prior of width s_j.
            covariances = self.spread[culprits] @ self.spread[index]
            leanings = (covariances / self.sigma[index] / prior.sigma[culprits]) ** 2
            if leanings.max(initial=0) > LEANING:
                marks[names[index]] = [f"{SET_BY_PRIOR_OF} {names[culprits[leanings.argmax()]]}"]
        return marks


def _drawn(problem: Problem, parabola: Parabola, seed: int) -> Array:
    """Samples of a Gaussian that the limits hardly cut. The rare one beyond them is drawn again."""
    rng = np.random.default_rng(seed)
    points = parabola.draw(problem.settings.samples, rng)
    while not problem.settings.ignore_limits:
        outside = ~within_prior(problem, points)
        if not outside.any():
            break
        points[outside] = parabola.draw(int(outside.sum()), rng)
    return points


def _with_derived(problem: Problem, points: Array) -> Array:
    samples = problem.parameters.values(points)
    undefined = np.compress(~np.isfinite(samples).all(axis=0), problem.parameters.names)
    if len(undefined):
        raise InputError(
            f"coefficients.{undefined[0]} is not defined everywhere that this {problem.settings.method} fit reaches. "
            "Use the nested method."
        )
    return samples


def _solution(problem: Problem, svd: Decomposition) -> Check:
    """What was solved. It cannot fail: the marks say which bounds the flat directions spoil."""
    text = f"the data and the Gaussian priors constrain {len(svd.s)} of {len(problem.free)} directions."
    if len(svd.flat):
        named = [spelled(direction, problem.free) for direction in svd.flat[:_NAMED]]
        if len(svd.flat) > _NAMED:
            named.append("...")
        text += f" Flat: {'; '.join(named)}."
    if len(svd.firm.s) < len(svd.s):
        text += f" Nearly flat: {len(svd.s) - len(svd.firm.s)}. `bayesfit pca` names them."
    return Check("solution", True, text)


def _limits(problem: Problem, cut: Array) -> Check:
    if problem.settings.ignore_limits:
        return Check("limits", True, LIMITS_IGNORED)
    if not cut.any():
        return Check("limits", True, "the priors' limits cut nothing off the Gaussian.")
    names = ", ".join(np.compress(cut, problem.free))
    walls = "limits or inequalities" if problem.inequalities else "limits"
    return Check("limits", True, f"the priors' {walls} cut the Gaussian in {names}, so it is sampled within them.")
