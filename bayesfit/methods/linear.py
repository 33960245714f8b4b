"""The exact fit of a linear model, by SVD."""

import numpy as np

from bayesfit.errors import InputError
from bayesfit.execution.executor import Executor
from bayesfit.inference.svd import linear_part
from bayesfit.methods.shared.gaussian_result import gaussian_result, require_memory
from bayesfit.methods.shared.parabola import Parabola
from bayesfit.methods.shared.truncation import walked_samples
from bayesfit.model.problem import Problem
from bayesfit.model.python_term import refuse_python_terms
from bayesfit.result.result import Result
from bayesfit.result.verdict import Verdict
from bayesfit.verdict.prior_marks import sample_marks


def fit(problem: Problem, seed: int, executor: Executor) -> Result:
    """With the whitened residuals r + M x, the posterior is a Gaussian of mean -M^+ r and covariance (M^T M)^-1."""
    _require_quadratic(problem)
    require_memory(problem)
    origin, signs = np.zeros(len(problem.free)), problem.objective.signs
    constant, table = linear_part(problem.objective.squares)
    parabola = Parabola.of(problem, origin, table, constant, signs)
    if parabola is not None:
        return gaussian_result(problem, seed, parabola)
    if problem.settings.ignore_limits:
        raise InputError(
            "a quadratic form's negative direction outweighs the other data, so without the priors' limits chi2 has "
            "no minimum. Add data that measure that direction, or set fit.ignore_limits = false."
        )
    # A saddle is no Gaussian, but within the limits it is a posterior all the same.
    points, checks = walked_samples(problem, seed)
    samples = problem.parameters.values(points)
    return Result(problem, "linear", seed, Verdict(checks, sample_marks(problem.parameters, samples)), samples)


def _require_quadratic(problem: Problem) -> None:
    refuse_python_terms(problem.python_terms, "fit.method = 'linear'", "it solves the datasets' least squares")
    inexact = [term for term in problem.likelihood.terms if term.whitening is None]
    if inexact:
        raise InputError(
            f"fit.method = 'linear' cannot be exact for dataset {inexact[0].observations[0].name!r}, whose likelihood "
            f"({inexact[0].description}) is not Gaussian. Use nested, or iterative for the Gaussian approximation."
        )
    if not problem.is_linear:
        raise InputError(
            "fit.method = 'linear' needs predictions that are linear in the free coefficients. Drop the quadratic "
            "terms with --set model.quadratic=false, and expand any formula. To keep them, or a non-linear "
            "expression, use nested or iterative."
        )
