"""The exact fit of a linear model, by SVD. It uses Gaussian priors, and ignores limits."""

import numpy as np

from bayesfit import limits
from bayesfit.arrays import Array
from bayesfit.errors import InputError
from bayesfit.execution.executor import Executor
from bayesfit.methods.demands import refuse_external
from bayesfit.model.problem import Problem
from bayesfit.numerics.svd import Decomposition, linear_part, spelled
from bayesfit.result.curves import parents
from bayesfit.result.result import Result
from bayesfit.result.verdict import FLAT, NEARLY_FLAT, UNCONSTRAINED, Check, Verdict

_PRIOR_WIDTH = 0.85  # a sigma this much of a Gaussian prior's is that prior's
_NAMED = 5


def fit(problem: Problem, seed: int, executor: Executor) -> Result:
    refuse_external(problem, "it solves the datasets' least squares")
    if not problem.is_linear:
        raise InputError(
            "fit.method = 'linear' needs predictions that are linear in the free coefficients. Drop the quadratic "
            "terms with --set model.quadratic=false. To keep them, or a non-linear expression, use nested or iterative."
        )
    constant, table = linear_part(problem.residual)
    svd, residual = with_priors(problem, table, constant, np.zeros(len(problem.free)))
    return gaussian_result(problem, "linear", seed, svd.solve(-residual), svd, table)


def with_priors(problem: Problem, table: Array, residual: Array, point: Array) -> tuple[Decomposition, Array]:
    """Decompose a whitened table with a row added for each Gaussian prior. Also returns the residual, with theirs."""
    prior = problem.prior
    rows, pulls = np.diag(1 / prior.sigma)[prior.gaussian], ((point - prior.mean) / prior.sigma)[prior.gaussian]
    return Decomposition.of(np.vstack([table, rows])), np.r_[residual, pulls]


def gaussian_result(problem: Problem, method: str, seed: int, best: Array, svd: Decomposition, table: Array) -> Result:
    """The Gaussian about `best` that `svd` describes. `table` is the data's part of what it decomposed."""
    parameters, size = problem.parameters, len(best)
    [gradients] = parameters.gradients(best[None])
    bounded = determined(problem, svd, gradients)
    spread = np.where(bounded[:, None], gradients @ svd.factor, np.nan)
    sigma = np.where(bounded, np.linalg.norm(spread, axis=1), np.inf)
    with np.errstate(divide="ignore"):
        alone = 1 / np.linalg.norm(table, axis=0)
    own = {
        "best_fit": parameters.values(best[None])[0],
        "sigma": sigma,
        "sigma_individual": alone,
        "covariance": spread @ spread.T,
        "factor": svd.factor,
        "flat_directions": svd.flat,
    }
    samples = None
    if not len(svd.flat):
        limits.fits_in_memory(4 * len(sigma) * problem.settings.samples, "The samples")
        noise = np.random.default_rng(seed).standard_normal((problem.settings.samples, size))
        points = best + noise @ svd.factor.T
        if (unfit := ~np.isfinite(samples := parameters.values(points)).all(axis=0)).any():
            raise InputError(
                f"coefficients.{parameters.names[unfit.argmax()]} is not defined everywhere that this {method} fit "
                "reaches, as it ignores the priors' limits. Use the nested method."
            )
    shaky = ~determined(problem, svd.firm, gradients, 1e-3)
    by_prior = _set_by_priors(problem, gradients, sigma)
    marks = {
        name: [UNCONSTRAINED, FLAT] if not known else [UNCONSTRAINED] * int(prior) + [NEARLY_FLAT] * int(weak)
        for name, known, prior, weak in zip(parameters.names, bounded, by_prior, shaky, strict=True)
    }
    verdict = Verdict(_checks(problem, best, svd), {name: given for name, given in marks.items() if given})
    return Result(problem, method, seed, verdict, samples, arrays={f"{method}/{k}": v for k, v in own.items()})


def determined(problem: Problem, svd: Decomposition, gradients: Array, slack: float = 1e-9) -> Array:
    """Whether each of the names, with these gradients, has no part in a flat direction."""
    known = svd.determines(gradients, slack)
    # A non-linear expression that merely has no slope here, like a*b at zero, still moves with its parents.
    blind = ~gradients.any(axis=1) | (
        problem.is_linear & np.isin(problem.parameters.names, problem.parameters.nonlinear)
    )
    return known & ~(blind & (parents(problem.parameters) & ~known[: len(problem.free)]).any(axis=1))


def _set_by_priors(problem: Problem, gradients: Array, sigma: Array) -> Array:
    """Whether each sigma is nearly that of the Gaussian priors alone."""
    prior = problem.prior
    only_gaussian = gradients.any(axis=1) & ~gradients[:, ~prior.gaussian].any(axis=1)
    before = np.linalg.norm(gradients[:, prior.gaussian] * prior.sigma[prior.gaussian], axis=1)
    return only_gaussian & (sigma > _PRIOR_WIDTH * before)


def _checks(problem: Problem, best: Array, svd: Decomposition) -> tuple[Check, ...]:
    size, rank, weak = len(best), len(svd.s), len(svd.s) - len(svd.firm.s)
    text = f"{rank} of {size} directions are constrained, and the least chi2 is {problem.chi2(best)[0]:.6g}"
    text += f" for {len(problem.data.values)} points."
    if rank < size:
        named = "; ".join(spelled(row, problem.free) for row in svd.flat[:_NAMED]) + "; ..." * (size - rank > _NAMED)
        text += f" Flat: {named}."
    if weak:
        text += f" Nearly flat: {weak}, whose width rests on the tables' last digits. `bayesfit pca` names them."
    return (Check("solution", True, text),)
