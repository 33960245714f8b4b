"""What a bound rests on: the priors' limits in Gaussian fits, the marks, and the checks that must be able to fail."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesfit
from bayesfit import InputError
from bayesfit.inference.integrate import quadrature
from bayesfit.methods import iterative
from bayesfit.result.marginal import SampleMarginal
from bayesfit.verdict.prior_marks import sample_marks, shape_marks
from tests.conftest import ROOT, toy

GAUSSIAN_METHODS = pytest.mark.parametrize("method", ["linear", "iterative"])
Z95 = stats.norm.ppf(0.975)


def fit(problem, method, **settings):
    return bayesfit.run(problem, method=method, **{"seed": 1, "jobs": 1} | settings)


def failed(result):
    return [check.name for check in result.verdict.checks if not check.passed]


def cut_normal(mean, sigma, low, high):
    return stats.truncnorm((low - mean) / sigma, (high - mean) / sigma, mean, sigma)


@GAUSSIAN_METHODS
@pytest.mark.parametrize("datum", [-1.0, 0.1, -0.2])
def test_limits_truncate_the_gaussian_and_leave_the_unlinked_exact(method, datum):
    problem = toy({"a": [1, 0], "b": [0, 1]}, {"a": (0, 5), "b": (-9, 9)}, [datum, 1.0], [0.3, 1])
    result, exact = fit(problem, method), cut_normal(datum, 0.3, 0, 5)
    assert exact.cdf(result.bounds()["a"]) == pytest.approx([0.025, 0.975], abs=0.004)
    assert exact.cdf(result.summary()["a"].limit) == pytest.approx(0.95, abs=0.005)
    assert result.bounds()["b"] == pytest.approx((1 - Z95, 1 + Z95), abs=1e-6)
    assert result.best_fit().point == pytest.approx([max(datum, 0), 1], abs=1e-5)
    assert result.verdict.marks == {"a": ["cut by prior", "upper limit"]}
    assert result.verdict.trusted and not result.caveats


@GAUSSIAN_METHODS
def test_ignoring_the_limits_is_said(method, tmp_path):
    fit(toy(None, {"c": (0, 5)}, -1.0, 0.3), method, ignore_limits=True).save(tmp_path / "fit.h5")
    result = bayesfit.load(tmp_path / "fit.h5")
    assert result.bounds()["c"] == pytest.approx((-1 - 0.3 * Z95, -1 + 0.3 * Z95))
    assert "ignore_limits" in result.caveats[0] and "ignore_limits" in str(result.verdict)
    with pytest.raises(InputError, match="ignore_limits is for linear and iterative"):
        fit(result.problem, "nested")


@pytest.mark.parametrize("seed", range(4))
def test_a_truncated_gaussian_equals_rejection_from_the_prior(seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(2 + seed % 2, 3))  # every other one has a flat direction
    priors = {"a": (0, 1.5), "b": (-1, 0.5), "c": {"mean": 0.0, "sigma": 1.0, "min": 0.2} if seed > 1 else (-2, 1)}
    problem = toy(dict(zip("abc", table.T, strict=True)), priors, rng.normal(size=len(table)), 0.8)
    points = problem.prior.draw(400_000, rng)
    chi2 = problem.chi2(points)
    kept = points[chi2 - chi2.min() < 2 * rng.exponential(size=len(points))]
    result = fit(problem, "linear")
    assert result.verdict.trusted
    for name, column in zip("abc", kept.T, strict=True):
        assert stats.ks_2samp(result[name], column).statistic < 0.02


def test_limits_bound_a_flat_direction():
    result = fit(toy({"a": 1, "b": 1}, {"a": (-50, 50), "b": (-1, 1)}, 3.0, 1e-3), "linear")
    assert result.bounds()["a"] == pytest.approx((2.05, 3.95), abs=0.01)
    assert result.verdict.marks["a"] == ["set by prior of b", "in a flat direction"]
    assert result.verdict.marks["b"] == ["unconstrained", "in a flat direction"]


def test_the_linear_global_fit_keeps_within_its_limits(shared):
    result = bayesfit.run(shared / "reference/lhc_linear.toml", seed=1, jobs=1)
    points, prior = result.samples[:, : len(result.problem.free)], result.problem.prior
    assert result.verdict.trusted and (points >= prior.low).all() and (points <= prior.high).all()
    # For any density that vanishes nowhere inside the limits, E[f' - f chi2' / 2] = 0 if f is zero on them.
    f, slope = (points - prior.low) * (prior.high - points), prior.high + prior.low - 2 * points
    terms = slope - f * (result.problem.residuals(points) @ result.problem.jacobian(points[0])[0])
    assert np.abs(terms.mean(axis=0) / terms.std(axis=0)).max() < 0.04


def test_the_four_top_coefficients_are_nearly_flat(shared):
    problem = bayesfit.Problem.from_config(shared / "reference/lhc_quadratic.toml", ["model.quadratic=false"])
    marked = fit(problem, "linear", ignore_limits=True, samples=1000).verdict.marked("in a nearly flat direction")
    assert marked == ["OQQ1", "OQQ8", "OQt1", "OQt8", "Ott1"]


@pytest.mark.parametrize("method", ["linear", "nested", "replicas"])
def test_a_direction_measured_by_the_fifth_digit_is_nearly_flat(method):
    terms = {"a": [1, 1, 0], "b": [1, 1.00005, 0], "c": [0, 0, 1]}
    result = fit(toy(terms, dict.fromkeys("abc", (-1e6, 1e6)), [0.0, 0, 0]), method)
    assert result.verdict.marks == {name: ["in a nearly flat direction"] for name in "ab"}


def test_the_global_fit_has_its_marks_and_no_false_ones(global_fit):
    assert "Obp" in global_fit.verdict.marked("solution beyond limit")
    assert not global_fit.verdict.marked("set by prior of")
    assert not global_fit.verdict.marked("upper limit") + global_fit.verdict.marked("lower limit")


def test_a_bound_that_another_prior_sets_is_marked():
    result = bayesfit.run(ROOT / "configs/top_decay.toml", seed=1, jobs=1)
    assert result.verdict.marks["ObW"] == ["set by prior of Optb"]


@pytest.mark.parametrize("method", ["linear", "nested"])
@pytest.mark.parametrize(("slope", "marked"), [(2.0, ["a"]), (0.2, [])])
def test_a_gaussian_prior_can_set_another_bound(method, slope, marked):
    problem = toy({"a": 1, "b": slope}, {"a": (-50, 50), "b": {"mean": 0.0, "sigma": 1.0}})
    assert fit(problem, method).verdict.marked("set by prior of b") == marked


@given(st.integers(0, 10**6))
def test_independent_coefficients_never_blame_each_other(seed):
    rng = np.random.default_rng(seed)
    priors = {"a": (0, 1), "b": (0, 9), "c": (-1e3, 1e3), "d": (-1e9, 1e9)}
    samples = [rng.random(4000), abs(rng.normal(size=4000)), rng.normal(size=4000), rng.standard_t(2, 4000)]
    marks = sample_marks(toy(dict.fromkeys(priors, 1), priors).parameters, np.column_stack(samples))
    assert marks == {"a": ["unconstrained"], "b": ["cut by prior", "upper limit"]}


@pytest.mark.parametrize("method", ["nested", "individual"])
def test_a_peak_at_the_edge_gives_a_limit(method):
    priors = {"br": (0, 1), "k": (-9, 1), "g": (-9, 9), "size": {"expression": "abs(g)"}, "inside": (0, 9)}
    terms = dict(zip(["br", "k", "g", "inside"], np.eye(4), strict=True))
    summary = fit(toy(terms, priors, [0.0, 1, 0, 2], [0.1, 1, 1, 1]), method).summary()
    assert summary["br"].one_sided == (0, pytest.approx(0.1 * Z95, rel=0.02))
    assert summary["k"].one_sided == (pytest.approx(1 - Z95, abs=0.04), 1) and "lower limit" in summary["k"].marks
    assert summary["size"].one_sided == (0, pytest.approx(Z95, rel=0.02))
    assert summary["g"].one_sided is summary["inside"].one_sided is None


def test_a_pair_has_its_own_one_sided_limit():
    result = fit(toy({"a": [1, 0], "b": [0, 1]}, {"a": (0, 9), "b": (-9, 9)}, [0.0, 0]), "pairwise")
    a, b = result.distribution.pair_bounds
    assert a.one_sided[1] == pytest.approx([0, Z95], abs=1e-3) and np.isnan(b.one_sided).all()


def test_a_long_tail_has_no_gap():
    problem = toy({"a*b": [1, 0], "b": [0, 1]}, {"a": (-5, 5), "b": (-8, 8)}, [0.0, 0], [0.05, 1])
    result = fit(problem, "nested")
    [(low, high, _)] = result.intervals()["a"]
    assert (high - low) / 2 == pytest.approx(3.84, abs=0.2) and not result.verdict.marked("several solutions")


@given(st.integers(0, 10**6), st.sampled_from([1, 10]))
def test_gaps_are_real_even_in_repeated_samples(seed, repeats):
    rng = np.random.default_rng(seed)
    tails = np.sinh(rng.uniform(-5, 5, 3000))
    two = rng.normal(size=3000) + 6 * (rng.random(3000) < 0.3)
    assert shape_marks(SampleMarginal(np.repeat(tails, repeats))) == []
    assert shape_marks(SampleMarginal(np.repeat(two, repeats))) == ["several solutions"]


@pytest.mark.parametrize("method", ["iterative", "individual", "pairwise"])
@pytest.mark.parametrize(("low", "marked"), [(-0.8, ["c"]), (0.3, ["c"]), (0.9, [])])
def test_a_solution_just_beyond_a_limit_is_marked(method, low, marked):
    # The other root is at -1, which is far from the narrowest prior.
    problem = toy({"c*c": [1, 0], "b": [0, 1]}, {"c": (low, 1.5), "b": (-9, 9)}, [1.0, 0], [0.02, 1])
    assert fit(problem, method).verdict.marked("solution beyond limit") == marked


def test_an_iterative_fit_ranks_solutions_by_mass():
    # Both solutions of c (c - 4) = 0 fit, and c = 0 a little better. But there b is 30 times better measured.
    terms = {"c": [-400, 0.25, 0], "c*c": [100, 0, 0], "b": [0, 0, 30], "b*c": [0, 0, -7.25]}
    result = fit(toy(terms, {"c": (-9, 9), "b": (-20, 20)}, [0.0, 0, 0]), "iterative")
    share = 1 / (1 + 30 * np.exp(-0.5))
    assert result.arrays["iterative/minima"][:, 0] == pytest.approx([4, 0], abs=1e-3)
    assert result.arrays["iterative/shares"] == pytest.approx([1 - share, share], abs=0.005)
    assert failed(result) == ["minima"] and result.verdict.marked("several solutions") == ["c"]


def test_an_iterative_fit_fails_if_its_search_or_its_descent_does(monkeypatch):
    search = iterative.find_solutions

    def cut_short(*arguments, **keys):
        found = search(*arguments, **keys)
        return replace(found, found=tuple(replace(each, converged=False) for each in found.found), complete=False)

    assert "convergence" in failed(
        fit(toy({"s": 1}, {"c": (1, 9), "s": {"expression": "c**3"}}), "iterative", ignore_limits=True)
    )
    monkeypatch.setattr(iterative, "find_solutions", cut_short)
    assert failed(fit(toy(), "iterative")) == ["solutions", "convergence"]


def test_an_iterative_fit_fails_where_limits_hide_a_bend():
    assert "linearity" in failed(fit(toy({"c": 1, "c*c": 1}, {"c": (0, 5)}), "iterative"))


def test_an_iterative_fit_fails_where_a_width_changes_along_a_valley():
    # Along both axes chi2 is a parabola. But b is better measured at higher a, so the posterior of a is skewed.
    problem = toy({"a": [1, 0], "b": [0, 1], "a*b": [0, 0.1]}, dict.fromkeys("ab", (-9, 9)), [0.0, 0])
    assert failed(fit(problem, "iterative")) == ["shape"]


@pytest.mark.parametrize("method", ["individual", "pairwise"])
def test_quadrature_fails_if_it_runs_out_of_cells(method, monkeypatch):
    monkeypatch.setattr(quadrature, "_MOST_CELLS", 1)
    assert "quadrature" in failed(fit(toy({"a": [1, 0], "b": [0, 1]}, dict.fromkeys("ab", (-9, 9)), [0.0, 0]), method))


@pytest.mark.parametrize("method", ["nested", "linear", "iterative", "individual", "replicas"])
def test_a_model_that_does_not_describe_the_data_is_not_trusted(project, method):
    project.dataset("fine", (0.5, -0.5)).dataset("typo", (40.0, -38.0, 1.0))
    result = fit(project.problem(), method, replicas=200)
    [check] = [check for check in result.verdict.checks if not check.passed]
    assert check.name == "goodness" and "typo" in check.text and "fine" not in check.text
    assert f"chi2 = {5 * np.var([0.5, -0.5, 40, -38, 1]):.1f} for 4 degrees" in check.text


@pytest.mark.parametrize(("p_value", "trusted"), [(2e-6, True), (5e-7, False)])
def test_the_p_value_is_that_of_a_chi2_distribution(p_value, trusted):
    data = [0.0, 0, np.sqrt(stats.chi2.isf(p_value, 2))]
    # The second coefficient is in no prediction, so it absorbs nothing.
    result = fit(toy({"a": [1, 0, 0], "b": [0, 0, 0]}, dict.fromkeys("ab", (-9, 9)), data), "linear", samples=8000)
    assert result.verdict.trusted == trusted and f"p = {p_value:.2g}" in str(result.verdict)


def test_separate_fits_are_judged_by_their_best_one():
    terms, priors = dict(zip("abc", np.eye(3), strict=True)), dict.fromkeys("abc", (-50, 50))
    one, two, three = (toy(terms, priors, data) for data in ([0.0, 20, 0], [0.0, 20, 20], [20.0, 20, 20]))
    assert [failed(fit(problem, "individual")) for problem in (one, two)] == [[], ["goodness"]]
    assert [failed(fit(problem, "pairwise")) for problem in (two, three)] == [[], ["goodness"]]


@GAUSSIAN_METHODS
def test_too_many_samples_are_refused_before_any_work(method):
    names = [f"c{index}" for index in range(300)]
    with pytest.raises(InputError, match="GB of memory"):
        fit(toy(dict.fromkeys(names, 1.0), dict.fromkeys(names, (-9, 9))), method, samples=10**8)


@GAUSSIAN_METHODS
def test_a_size_that_follows_from_a_gaussian_is_sampled_and_gets_its_limit(method):
    priors = {"g": (-9, 9), "c": (-9, 9), "size": {"expression": "g**2"}}
    terms = {"g": [1, 0], "c": [0, 1]} | ({"c*c": [0, 0.01]} if method == "iterative" else {})
    result = fit(toy(terms, priors, [0.5, 0]), method)
    assert result.summary()["size"].one_sided == (0, pytest.approx(stats.ncx2.ppf(0.95, 1, 0.25), rel=0.03))
    assert result.verdict.trusted
