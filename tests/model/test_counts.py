"""Counts at their hard corners: empty bins, the wall at zero, the floor, and nuisance parameters. All are synthetic."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import bayesfit
from bayesfit import InputError
from bayesfit.analysis.scan import scan
from bayesfit.analysis.standard_model import StandardModel
from bayesfit.inference.integrate.smearing import smeared_chi2
from bayesfit.studies.calibration import truths
from bayesfit.verdict.goodness import goodness_check
from bayesfit.verdict.p_values import chance_of_chi2
from tests.conftest import ROOT
from tests.methods.test_methods_with_terms import counts, failed, fit, gaussian, problem_of

MARK = "rests on negative counts"


def floored(dataset):
    return replace(dataset, negative_counts="floor")


def central(grid, density):
    cumulative = integrate.cumulative_trapezoid(density, grid, initial=0)
    return np.interp([0.025, 0.975], cumulative / cumulative[-1], grid)


def test_a_negative_count_has_no_likelihood_and_an_empty_bin_may_predict_nothing():
    problem = problem_of(counts([0, 2], {"SM": [1.0, 4], "c": [1.0, -1]}), c=(-9, 9))
    assert problem.chi2([[-1.0], [-1.001], [4.0], [5.0]]) == pytest.approx(
        [6 + 4 * np.log(0.4), np.inf, np.inf, np.inf]
    )


@pytest.mark.parametrize("method", ["nested", "individual"])
def test_an_empty_bin_bounds_a_coefficient_at_its_wall(method):
    """exp(-t) with t = 2 + 4 c is an exponential from c = -1/2."""
    result = fit(problem_of(counts([0], {"SM": [2.0], "c": [4.0]}), c=(-30, 30)), method)
    assert result.bounds()["c"] == pytest.approx(stats.expon(-0.5, 0.25).interval(0.95), abs=1e-3)
    assert result.verdict.trusted and result.verdict.marks == {"c": [MARK]}
    factor = result.bayes_factor()
    assert factor.log_factor[0] == pytest.approx(np.log(0.25 / 60) + 2, abs=1e-6 + 4 * factor.error[0])


def test_a_count_that_only_touches_zero_has_no_mark():
    result = fit(problem_of(counts([0], {"SM": [0.0], "c*c": [0.5]}), c=(-9, 9)), "nested")
    assert result.bounds()["c"] == pytest.approx([-1.96, 1.96], abs=0.01) and not result.verdict.marks


def test_a_wall_marks_the_coefficient_that_it_drags_along():
    """The data want b = -6, which the wall forbids, and a follows b."""
    data = gaussian([-6.0, 0, 0], {"b": [1, -1, 0], "a": [0, 1, 0], "d": [0, 0, 1]})
    problem = problem_of(counts([0], {"SM": [0.1], "b": [0.1]}), data, a=(-20, 20), b=(-20, 20), d=(-9, 9))
    assert sorted(fit(problem, "nested").verdict.marked(MARK)) == ["a", "b"]


@pytest.mark.parametrize("method", ["nested", "individual"])
@pytest.mark.parametrize(("slope", "trusted"), [(0.1, True), (2.0, False)])
def test_the_floor_passes_a_small_deficit_with_a_mark_and_fails_a_large_one(method, slope, trusted):
    data = floored(counts([0], {"SM": [0.5 * slope], "c": [slope]})), gaussian([0.0, 0], {"c": [1, 0], "d": [0, 1]})
    result = fit(problem_of(*data, c=(-9, 9), d=(-9, 9)), method)
    grid = np.linspace(-9, 9, 9001)
    exact = central(grid, np.exp(-(grid**2) / 2 - np.maximum(slope * (0.5 + grid), 0)))
    assert result.bounds()["c"] == pytest.approx(exact, abs=0.07)
    assert failed(result) == ([] if trusted else ["negative counts"]) and result.verdict.marks == {"c": [MARK]}


@pytest.mark.parametrize(("slope", "share"), [(0.35, 0.0024), (0.5, 0.027)])
def test_the_floor_fails_from_one_percent_below_minus_one_event(slope, share):
    def density(c):
        return np.exp(-(c**2) / 2 - max(slope * c, 0))

    exact = integrate.quad(density, -9, -1 / slope)[0] / integrate.quad(density, -9, 9, points=[0])[0]
    assert exact == pytest.approx(share, rel=0.1)
    data = floored(counts([0], {"c": [slope]})), gaussian([0.0], {"c": [1]})
    assert failed(fit(problem_of(*data, c=(-9, 9)), "individual")) == ([] if share < 0.01 else ["negative counts"])


@pytest.mark.parametrize("seed", range(3))
def test_a_solution_is_found_beside_the_floors_plateau(seed):
    data = floored(counts([4, 3, 9], {"SM": [3.0, 5, 9], "a": [1, 0, 0], "b": [0, 2, 0]}))
    result = fit(problem_of(data, a=(-3e6, 1e6), b=(-1e6, 2e6)), "nested", seed=seed)
    assert result.bounds()["a"] == pytest.approx(np.array(stats.gamma(5).interval(0.95)) - 3, abs=0.17)
    exact = -np.log(stats.poisson.pmf(4, 4) * stats.poisson.pmf(3, 3) * 2 * 12e12)
    assert result.log_evidence == pytest.approx(exact, abs=4 * result.log_evidence_error) and result.verdict.trusted


@pytest.mark.parametrize("has_floor", [False, True])
@pytest.mark.parametrize(("n", "t", "sigma"), [(0, 2, 3), (0, -4, 0.5), (1, 0.01, 0.003), (3, 0, 1), (400, 380, 60)])
def test_a_smeared_count_equals_quadrature(n, t, sigma, has_floor):
    def density(u):
        return stats.poisson.pmf(n, u) / stats.poisson.pmf(n, n) * stats.norm.pdf(u, t, sigma)

    grid = np.linspace(0, max(t, 0) + 12 * sigma, 400_001)
    exact = integrate.simpson(density(grid), x=grid)
    exact += has_floor * stats.norm.cdf(0, t, sigma) * stats.poisson.pmf(n, 1e-6) / stats.poisson.pmf(n, n)
    assert smeared_chi2(np.array([t], float), n, sigma, has_floor) == pytest.approx(-2 * np.log(exact), abs=1e-4)


@pytest.mark.parametrize("method", ["individual", "pairwise"])
def test_many_sources_on_one_bin_are_one_gaussian(method):
    """With no event, the likelihood of t +- 2 is exp(2 - t) Phi(t / 2 - 2)."""
    data = counts([0], {"SM": [4.0], "a": [1.0]}, shifts=np.full((1, 1), 2.0))
    sources = tuple(
        replace(data.uncertainties[0], name=f"s{k}", shifts=np.array([[0.5]]), shared=True) for k in range(16)
    )
    problem = problem_of(replace(data, uncertainties=sources), gaussian([0.0], {"b": [1.0]}), a=(0, 25), b=(-9, 9))
    grid, result = np.linspace(0, 25, 20_001), fit(problem, method)
    density = np.exp(-2 - grid) * stats.norm.cdf(grid / 2)
    assert len(problem.free) == 18 and result.bounds()["a"] == pytest.approx(central(grid, density), abs=2e-3)
    exact = np.log(np.trapezoid(density, grid) / 25 / density[0]) + (method == "pairwise") * np.log(2.506628 / 18)
    assert result.bayes_factor().log_factor[0] == pytest.approx(exact, abs=1e-3)
    assert result.verdict.trusted and result.verdict.marks == {"a": ["cut by prior", "upper limit"]}


def test_a_source_that_moves_two_bins_opposite_ways_is_integrated_with_its_signs():
    problem = problem_of(counts([30, 30], {"SM": [30.0, 30], "c": [1, 1]}, shifts=[[4.0, -4.0]]), c=(-20, 20))
    c, theta = np.linspace(-20, 20, 801), np.linspace(-6, 6, 241)[:, None]
    first, second = (stats.poisson.pmf(30, np.maximum(30 + c + sign * 4 * theta, 0)) for sign in (1, -1))
    exact = central(c, (first * second * stats.norm.pdf(theta)).sum(axis=0))
    assert fit(problem, "individual").bounds()["c"] == pytest.approx(exact, abs=0.02)


def test_entangled_nuisances_are_sampled_and_say_so():
    shifts = np.array([[1.0, 0.8, 0.2], [0.5, -0.7, 0.9]])
    n, sm = np.array([0, 1, 2]), np.array([1.5, 1, 2])
    problem = problem_of(counts(n, {"SM": sm, "a": [1.0, 1, 0.5]}, shifts=shifts), a=(0, 12))
    grid, axis = np.linspace(0, 12, 241), np.linspace(-5, 5, 200)
    theta = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    weights = stats.norm.pdf(theta).prod(axis=1) * np.diff(axis)[0] ** 2

    def likelihood(t):
        return weights @ np.where(t >= 0, t**n * np.exp(-t), 0).prod(axis=1)

    density = np.array([likelihood(sm + a * np.array([1, 1, 0.5]) + theta @ shifts) for a in grid])
    result, exact = fit(problem, "individual"), central(grid, density)
    assert result.bounds()["a"] == pytest.approx(exact, abs=0.02 * np.ptp(exact))
    assert result.verdict.trusted and result.verdict.checks[0].name == "sampling"
    factor = result.bayes_factor()
    assert 0 < factor.error[0] < 0.03
    assert factor.log_factor[0] == pytest.approx(np.log(np.trapezoid(density, grid) / 12 / density[0]), abs=0.05)


@pytest.mark.parametrize("rule", ["forbidden", "floor"])
def test_the_sm_takes_the_best_background_even_from_zero(rule):
    problem = problem_of(replace(counts([5], {"SM": [0.0], "s": [1.0]}, [2.0]), negative_counts=rule), s=(0, 30))
    exact = optimize.minimize_scalar(lambda t: 2 * (t - 5 + 5 * np.log(5 / t)) + t * t / 4, bounds=(0.1, 9)).fun
    assert StandardModel(problem).chi2 == pytest.approx(exact, abs=1e-6)


def test_the_best_fits_chi2_has_the_pulls():
    """The bin without a signal has 100 events on 64 +- 12, and only the background's pull can fit it."""
    result = fit(problem_of(counts([100, 9], {"SM": [64.0, 5], "s": [0, 1.0]}, [12.0, 0]), s=(0, 30)), "iterative")
    exact = optimize.minimize_scalar(
        lambda t: 2 * (t - 100 + 100 * np.log(100 / t)) + ((t - 64) / 12) ** 2, bounds=(64, 100)
    )
    assert result.chi2().total_best_fit == pytest.approx(exact.fun, abs=1e-5)


def test_an_event_where_the_sm_has_none_leaves_no_bayes_factor():
    with pytest.raises(InputError, match="SM has zero likelihood"):
        fit(problem_of(counts([2], {"SM": [0.0], "s": [1.0]}), s=(0, 30)), "individual").bayes_factor()


@pytest.mark.parametrize("method", ["nested", "individual", "replicas", "iterative"])
def test_counts_that_are_negative_everywhere_are_refused(method):
    with pytest.raises(InputError, match=r"negative"):
        fit(problem_of(counts([0], {"SM": [-1.0], "c*c": [-1.0]}), c=(-3, 3)), method)


def test_a_profile_slides_along_the_wall():
    """The data want a + b = -4, and the wall holds it at -1. Along the wall, a - b = 0 +- 1."""
    data = gaussian([-4.0, 0], {"a": [1, 1], "b": [1, -1]})
    found = scan(problem_of(counts([0], {"SM": [1.0], "a": [1.0], "b": [1.0]}), data, a=(-50, 50), b=(-50, 50)))
    assert found.profile["a"].intervals() == [pytest.approx((-0.5 - 0.98, -0.5 + 0.98), abs=2e-3)]
    assert found.verdict.marks["a"] == [MARK] and found.individual["a"].intervals()[0][0] == pytest.approx(-1)


def test_a_minimum_on_the_floors_kink_is_found():
    """At a + b = 0 the data pull up by less than the empty bin pushes down, and below it nothing pushes."""
    data = floored(counts([0], {"SM": [0.0], "a": [3.0], "b": [3.0]})), gaussian([1.0, 4], {"a": [1, 1], "b": [1, -1]})
    best = fit(problem_of(*data, a=(-50, 50), b=(-50, 50)), "nested", samples=2000).best_fit()
    assert best.point == pytest.approx([2, -2], abs=2e-3) and best.chi2 == pytest.approx(1, abs=1e-3)


def test_one_wild_bin_among_many_quiet_ones_fails():
    n = np.r_[9, np.zeros(499)]
    problem = problem_of(counts(n, {"SM": np.full(500, 0.1), "c": np.r_[0, np.full(499, 0.01)]}), c=(-1, 1))
    check = goodness_check(problem, np.zeros(1))
    stated = float(re.search(r"all the counts, p = ([\d.e-]+\d)", check.text)[1])
    assert not check.passed and stated == pytest.approx(500 * stats.poisson.sf(8, 0.1), rel=0.05)


@pytest.mark.parametrize(("mean", "error"), [(1.5, None), (0.1, None), (1.2, 0.6)])
def test_many_low_counts_from_the_model_pass(mean, error):
    rng, size = np.random.default_rng(3), 4000 if error is None else 150
    for _ in range(5):
        t = mean + (error or 0) * stats.truncnorm(-2, 9).rvs(size, rng)
        terms = {"SM": np.full(size, mean), "c": np.full(size, 0.01)}
        problem = problem_of(counts(rng.poisson(t), terms, error and np.full(size, error)), c=(-1, 1))
        best = np.r_[0, StandardModel(problem).nuisances] if error else np.zeros(1)
        assert float(re.search(r"p = ([\d.e-]+\d|1)", goodness_check(problem, best).text)[1]) > 1e-3


@pytest.mark.parametrize(("means", "freedom"), [(np.full(200, 1.3), 0), (np.geomspace(0.02, 20, 40), 5)])
def test_the_chance_of_a_chi2_is_that_of_toys(means, freedom):
    rng = np.random.default_rng(1)
    n = rng.poisson(means, (40_000, len(means)))
    toys = 2 * (means - n + n * np.log(np.maximum(n, 1) / means)).sum(axis=1)
    toys += (rng.standard_normal((len(n), freedom)) ** 2).sum(axis=1)
    for chance in (0.9, 0.5, 0.05, 0.003):
        found = chance_of_chi2(np.quantile(toys, 1 - chance), freedom, means)
        assert stats.norm.isf(found) == pytest.approx(stats.norm.isf(chance), abs=0.08)


def test_a_stored_result_keeps_its_rule(tmp_path):
    for rule in ("forbidden", "floor"):
        problem = problem_of(replace(counts([0], {"SM": [0.1], "c": [0.1]}), negative_counts=rule), c=(-3, 3))
        fit(problem, "individual").save(tmp_path / f"{rule}.h5")
    forbidden, floor = (bayesfit.load(tmp_path / f"{rule}.h5").problem for rule in ("forbidden", "floor"))
    assert [forbidden.chi2([-2.0])[0], floor.chi2([-2.0])[0]] == pytest.approx([np.inf, 2e-6])
    assert forbidden.data_fingerprint != floor.data_fingerprint
    old = bayesfit.load(ROOT / "tests/frozen/format-2.h5").problem.only("n")
    assert old.predict([-20.0, 0, 0, 0]).max() < 0 and np.isfinite(old.chi2([-20.0, 0, 0, 0])).all()


def test_pseudo_data_are_never_drawn_from_a_negative_count():
    problem = problem_of(counts([3], {"SM": [3.0], "c": [1.0]}), c=(-30, 30))
    with pytest.raises(InputError, match="count is negative"):
        problem.simulated([-4.0], np.random.default_rng(0))


def test_nuisances_are_drawn_among_many_empty_bins():
    """Only one draw in 2^40 of all the backgrounds has no negative count."""
    data = counts([0] * 40, {"SM": [1e-9] * 40, "c": [1.0] * 40}, sigmas=[0.5] * 40)
    drawn = truths(problem_of(data, c=(-1, 1)), np.zeros(1), 200, np.random.default_rng(0))
    assert not drawn[:, 0].any() and stats.kstest(drawn[:, 1:].ravel(), stats.halfnorm.cdf).pvalue > 0.001


@pytest.mark.parametrize("method", ["nested", "pairwise"])
def test_two_walls_that_face_each_other_mark_what_runs_between_them(method):
    """Without the walls, a bound on b moves by 5% of its width, while its mean stays."""
    slab = counts([0, 0], {"SM": [0.3, 0.3], "a": [0.8, -0.8], "b": [0.4, -0.4]})
    result = fit(problem_of(slab, gaussian([0.0, 0], {"a": [2.5, 0], "b": [0, 2]}), a=(-9, 9), b=(-9, 9)), method)
    assert sorted(result.verdict.marked(MARK)) == ["a", "b"]
