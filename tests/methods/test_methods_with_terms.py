"""The methods and analyses on counts, forms, asymmetric errors, curves and poles, and about an SM that is not zero."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import bayesfit
from bayesfit import InputError
from bayesfit.config.schema import Coefficient
from bayesfit.inference.integrate import quadrature
from bayesfit.model.dataset import Dataset
from bayesfit.model.likelihood.terms.curve import tabulated
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.model.parameters import Parameters
from bayesfit.model.polynomial import Polynomial, parse_terms
from tests.conftest import toy

Z95 = stats.norm.ppf(0.975)


def fit(problem, method, **keys):
    return bayesfit.run(problem, method=method, **{"seed": 1, "jobs": 1} | keys)


def failed(result):
    return [check.name for check in result.verdict.checks if not check.passed]


def dataset(name, values, terms, *errors, **keys):
    prediction = Polynomial.from_terms(parse_terms(terms))
    return Dataset(name, np.array(values, dtype=float), prediction=prediction, uncertainties=errors, **keys)


def gaussian(values, terms, error=1.0):
    return dataset("plain", values, terms, Uncertainty("stat", "statistical", sigmas=np.full(len(values), error)))


def counts(values, terms, sigmas=None, shifts=None):
    errors = [] if sigmas is None else [Uncertainty("background", "systematic", sigmas=np.array(sigmas))]
    errors += [] if shifts is None else [Uncertainty("lumi", "systematic", shifts=np.array(shifts))]
    return dataset("counts", values, terms, *errors, likelihood="poisson")


def form(precision, mean=(0.0, 0.0)):
    return dataset(
        "form", mean, {"a": [1, 0], "b": [0, 1]}, likelihood="form", arrays={"precision": np.array(precision)}
    )


def problem_of(*datasets, **priors):
    coefficients = {name: Coefficient(min=low, max=high) for name, (low, high) in priors.items()}
    return bayesfit.Problem.from_datasets(datasets, Parameters(coefficients))


def likelihood(n, t):
    """Of one bin, as a share of its highest value."""
    return stats.poisson.pmf(n, np.where(t > 0, t, 1e-6)) / stats.poisson.pmf(n, n)


def assert_matches(result, name, grid, density, tolerance):
    cumulative = integrate.cumulative_trapezoid(density, grid, initial=0)
    masses = np.interp(result.bounds()[name], grid, cumulative / cumulative[-1])
    assert masses == pytest.approx([0.025, 0.975], abs=tolerance)
    log_evidence = np.log(cumulative[-1] / np.ptp(grid))
    assert result.distribution.evidences.log_evidence[0] == pytest.approx(log_evidence, abs=10 * tolerance)
    assert result.verdict.trusted


@pytest.mark.parametrize("n", [0, 3, 1_000_000])
def test_one_bin_of_counts_gives_a_gamma_distribution(n):
    result = fit(problem_of(counts([n], {"s": [1.0]}), s=(0, 1e8)), "individual")
    assert stats.gamma(n + 1).cdf(result.bounds()["s"]) == pytest.approx([0.025, 0.975], abs=2e-5)
    assert ("upper limit" in result.verdict.marks.get("s", [])) == (n == 0)


def test_counts_have_two_narrow_solutions():
    problem = problem_of(counts([4e8], {"SM": [1e8], "c": [2e8], "c*c": [1e8]}), c=(-700, 1000))
    left, right = fit(problem, "individual").intervals()["c"]
    assert [left.low, right.high] == pytest.approx([-3 - 5e-5 * Z95, 1 + 5e-5 * Z95], abs=2e-6)


@pytest.mark.parametrize(
    ("n", "background", "error"), [(0, 3.0, 0.5), (1, 3.0, 2.0), (5, 3.0, 1.0), (9000, 1e4, 800.0)]
)
def test_a_background_error_is_integrated_out(n, background, error):
    top = 20 * error + 20
    problem = problem_of(counts([n], {"SM": [background], "s": [1.0]}, [error]), s=(0, top))
    grid, theta = np.linspace(0, top, 801), np.linspace(-25, 8, 3001)[:, None]
    density = np.trapezoid(likelihood(n, background + grid + error * theta) * stats.norm.pdf(theta), theta, axis=0)
    result = fit(problem, "individual")
    assert_matches(result, "s", grid, density, 3e-4)
    assert list(result.bounds()) == ["s"] and not result.nuisances()
    assert result.bayes_factor().log_factor == pytest.approx(
        np.log(np.trapezoid(density, grid) / top / density[0]), abs=0.02
    )


def test_errors_of_each_bin_and_of_all_are_integrated_out_together():
    n, sm, slope = np.array([12, 4, 1]), np.array([10.0, 5, 2]), np.array([1.0, 1, 2])
    problem = problem_of(counts(n, {"SM": sm, "s": slope}, 0.15 * sm, [0.2 * sm]), s=(0, 12))
    grid, theta = np.linspace(0, 12, 241), np.linspace(-6, 6, 61)
    weights = stats.norm.pdf(theta) * 0.2
    t = sm + np.outer(grid, slope) + sm * (0.15 * theta[:, None] + 0.2 * theta)[..., None, None]
    density = weights @ np.tensordot(weights, likelihood(n, t), 1).prod(axis=-1)
    assert_matches(fit(problem, "individual"), "s", grid, density, 1e-3)


def test_a_pair_with_counts_and_a_nuisance_equals_a_grid():
    problem = problem_of(
        counts([6], {"SM": [4.0], "a": [1.0], "b*b": [1.0]}, [0.5]), gaussian([0.5], {"b": [1.0]}), a=(0, 9), b=(-3, 3)
    )
    a, b, theta = np.linspace(0, 9, 301), np.linspace(-3, 3, 121)[:, None], np.linspace(-6, 6, 31)[:, None, None]
    density = (likelihood(6, 4 + a + b**2 + 0.5 * theta) * stats.norm.pdf(theta)).sum(axis=0) * 0.4
    density = np.trapezoid(density * np.exp(-((b - 0.5) ** 2) / 2), b, axis=0) / 6
    assert_matches(fit(problem, "pairwise"), "a", a, density, 2e-4)


@pytest.mark.parametrize("method", ["iterative", "nested"])
def test_nuisances_are_shown_apart(method):
    result = fit(problem_of(counts([10_300], {"SM": [1e4], "c": [100.0]}, [300.0]), c=(-50, 50)), method)
    sigma = np.sqrt(10_300 + 300**2) / 100
    assert result.bounds() == {"c": pytest.approx((3 - Z95 * sigma, 3 + Z95 * sigma), abs=0.2)}
    [nuisance] = result.nuisances().values()
    assert (nuisance.mean, nuisance.std) == pytest.approx((0, 1), abs=0.04) and np.isnan(nuisance.reach)
    assert result.verdict.trusted and not result.verdict.marks
    assert result.chi2().total_sm == pytest.approx((3 / sigma) ** 2, rel=0.01)


@pytest.mark.parametrize("rule", ["interpolated", "linear-variance"])
def test_asymmetric_errors_give_their_own_shape(rule):
    errors = Uncertainty("stat", "statistical", sigmas=np.array([1.5]), up=np.array([2.0]), down=np.array([1.0]))
    problem = problem_of(dataset("skew", [0.0], {"c": [1.0]}, errors, asymmetric=rule), c=(-9, 40))
    grid = np.linspace(-9, 40, 200_001)
    variance = np.clip((4 + grid) / 3, 1, 2) ** 2 if rule == "interpolated" else np.maximum(2 + grid, 1e-9)
    assert_matches(fit(problem, "individual"), "c", grid, np.exp(-(grid**2) / variance / 2), 1e-5)
    assert "linearity" in failed(fit(problem, "iterative"))


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_random_counts_and_gaussians_equal_a_fine_grid(seed):
    rng = np.random.default_rng(seed)
    sm = 10 ** rng.uniform(0, 3, 3)
    terms = {"SM": sm, "c": sm * rng.normal(size=3), "c*c": sm * rng.random(3)}
    problem = problem_of(counts(rng.poisson(sm), terms), gaussian([0.0], {"c": [0.3], "c*c": [0.1]}), c=(-6, 5))
    grid = np.linspace(-6, 5, 200_001)
    assert_matches(fit(problem, "individual"), "c", grid, np.exp(-problem.chi2(grid[:, None]) / 2), 1e-4)


def test_gaussian_methods_say_where_they_are_not_exact():
    problem = problem_of(counts([2], {"SM": [1.0], "s": [1.0]}), s=(0, 20))
    with pytest.raises(InputError, match=r"'counts'.*Poisson.*Use nested"):
        fit(problem, "linear")
    assert failed(fit(problem, "iterative")) == ["linearity", "shape"]


@pytest.mark.parametrize("method", ["linear", "iterative", "pairwise"])
def test_other_data_outweigh_an_indefinite_form(method):
    precision, mean = np.array([[1.0, 1.5], [1.5, 1.0]]), np.array([0.3, -0.2])
    problem = problem_of(
        form(precision, mean), gaussian([1.0, 0], {"a": [1, 0], "b": [0, 1]}), a=(-30, 30), b=(-30, 30)
    )
    covariance = np.linalg.inv(precision + np.eye(2))
    best = covariance @ (precision @ mean + [1, 0])
    result = fit(problem, method)
    expected = stats.norm.interval(0.95, best[0], covariance[0, 0] ** 0.5)
    assert result.bounds()["a"] == pytest.approx(expected, abs=1e-3 if method == "pairwise" else 1e-8)
    assert result.verdict.trusted and not result.verdict.marks


@pytest.mark.parametrize("method", ["linear", "iterative", "pairwise", "nested"])
def test_a_negative_direction_that_reaches_a_limit_fails(method):
    problem = problem_of(form([[1.0, 1.5], [1.5, 1.0]]), a=(-4, 4), b=(-4, 4))
    assert "negative directions" in failed(fit(problem, method, samples=8000))


def test_a_saddle_needs_limits_and_a_physical_limit_is_no_runaway():
    with pytest.raises(InputError, match="no minimum"):
        fit(problem_of(form([[1.0, 1.5], [1.5, 1.0]]), a=(-4, 4), b=(-4, 4)), "linear", ignore_limits=True)
    data = gaussian([0.0, 0], {"a": [1, 0], "b": [0, 1]})
    result = fit(problem_of(form([[1.0, 1.5], [1.5, 1.0]]), data, a=(0, 30), b=(-30, 30)), "linear")
    assert result.verdict.trusted and "upper limit" in result.verdict.marks["a"]
    downhill = problem_of(form([[-1.0, 0], [0, 1.0]]), a=(-3, 3), b=(-9, 9))
    assert failed(fit(downhill, "individual")) == ["negative directions"]


@pytest.mark.parametrize("method", ["individual", "nested"])
@pytest.mark.parametrize(("end", "marked"), [(6.0, []), (1.5, ["a"])])
def test_a_posterior_at_a_curves_edge_is_marked(method, end, marked):
    axis = np.linspace(-6, end, 61)
    values, arrays = tabulated([axis], axis**2)
    curve = dataset("curve", values, {"a": [1.0]}, likelihood="curve", arrays=arrays)
    result = fit(problem_of(curve, gaussian([0.0], {"b": [1.0]}), a=(-9, 9), b=(-9, 9)), method, samples=8000)
    assert result.verdict.marked("at a curve's edge") == marked
    assert stats.truncnorm(-6, end).cdf(result.bounds()["a"]) == pytest.approx([0.025, 0.975], abs=0.008)


def test_an_undefined_part_of_the_prior_has_no_likelihood_and_is_reported():
    problem = toy({"root": 1}, {"c": (-1, 3), "root": {"expression": "sqrt(c)"}}, 0.5, 0.4)
    grid = np.linspace(-1, 3, 400_001)
    density = np.where(grid > 0, np.exp(-(((np.sqrt(np.abs(grid)) - 0.5) / 0.4) ** 2) / 2), 0)
    result = fit(problem, "individual")
    assert_matches(result, "c", grid, density, 1e-4)
    [check] = [check for check in result.verdict.checks if check.name == "domain"]
    assert float(re.search(r"([\d.]+)%", check.text)[1]) == pytest.approx(25, abs=4)


def test_a_line_through_a_pole_is_integrated():
    problem = toy({"r": 1}, {"c": (-50, 50), "r": {"expression": "1 / (c - 3)", "helper": True}}, 200.0, 5.0)
    grid = np.linspace(3.004, 3.007, 20_001)
    cumulative = np.cumsum(np.exp(-(((1 / (grid - 3) - 200) / 5) ** 2) / 2))
    masses = np.interp(fit(problem, "individual").bounds()["c"], grid, cumulative / cumulative[-1])
    assert masses == pytest.approx([0.025, 0.975], abs=2e-4)


@pytest.mark.parametrize("method", ["individual", "pairwise", "nested"])
def test_fits_are_about_the_sm_point(method):
    kappa = {"min": 0.5, "max": 1.5, "sm": 1.0}
    problem = toy({"a*b": [1, 0, 0], "b*c": [0, 1, 0], "a*c": [0, 0, 1]}, dict.fromkeys("abc", kappa), np.ones(3), 0.01)
    result = fit(problem, method)
    # At the SM the curvature is 1e4 (1 + J), with J all ones.
    size = {"individual": 1, "pairwise": 2, "nested": 3}[method]
    covariance = np.linalg.inv(1e4 * (np.eye(size) + 1))
    bound, factor = result.summary()["a"], result.bayes_factor()
    assert bound.std == pytest.approx(covariance[0, 0] ** 0.5, rel=0.02)
    assert abs(bound.pull) < 0.05 and bound.sm == 1 and np.isnan(bound.reach)
    assert result.chi2().total_sm == pytest.approx(0, abs=1e-12) and result.verdict.trusted
    expected = np.log(np.linalg.det(2 * np.pi * covariance)) / 2
    assert factor.log_factor[0] == pytest.approx(expected, abs=1e-3 + 4 * factor.error[0])


def test_the_dimension_sets_the_power_of_the_reach():
    priors = {name: {"min": -9, "max": 9, "dimension": int(name[1])} for name in ("c4", "c6", "c8")}
    summary = fit(toy(dict(zip(priors, np.eye(3), strict=True)), priors, np.zeros(3), 0.0625 / Z95), "linear").summary()
    assert [bound.reach for bound in summary.values()] == pytest.approx([np.nan, 4, 2], nan_ok=True)


def test_a_solution_within_rounding_of_a_node_has_a_best_fit():
    """Data that are exactly the SM put the search's minimum next to the SM's own node."""
    edges = np.array([[0.9, 1.0, np.nextafter(1.0, 2), 1.1]])
    found = quadrature.integrate(lambda line, k: ((k - 1) / 0.01) ** 2, edges, 1e-10)
    assert found.lowest(0) == pytest.approx((1, 0), abs=1e-9)


def test_a_pair_has_the_evidence_of_a_narrow_solution_beside_a_pole():
    """1 / a = 2000 +- 20 and b = 0 +- 1. In u = 1 / a the prior has the density 1 / (2 u^2)."""
    coefficients = {"a": (-1, 1), "b": (-10, 10), "u": {"expression": "1 / a"}}
    problem = toy({"u": [1.0, 0.0], "b": [0.0, 1.0]}, coefficients, [2000.0, 0.0], [20.0, 1.0])
    result = bayesfit.run(problem, method="pairwise", jobs=1)
    exact = np.log(2 * np.pi * 20 / 2000**2 * (1 + 3e-4) / 40)
    assert result.verdict.trusted
    assert result.arrays["pairwise/log_evidence"] == pytest.approx([exact], abs=1e-4)
