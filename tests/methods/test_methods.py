"""The fit methods beside nested sampling, against closed forms and plain quadrature."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import bayesfit
from bayesfit import InputError
from bayesfit.analysis.scan import scan
from bayesfit.inference.minimise.descent import descend
from bayesfit.methods import replicas
from bayesfit.methods.shared.separate_fits import separate_fits
from bayesfit.model.python_term import PythonTerm
from tests.conftest import ROOT, toy

Z95 = stats.norm.ppf(0.975)
BOX = {"a": (-10, 10), "b": (-10, 10)}


def fit(problem, method, **settings):
    return bayesfit.run(problem, method=method, **{"seed": 1, "jobs": 1} | settings)


def passed(result):
    return {check.name: check.passed for check in result.verdict.checks}


def unlimited(problem, method="linear", **settings):
    return fit(problem, method, ignore_limits=True, **settings)


def linear_problem(table, data, priors=None):
    names = "abcdefgh"[: np.shape(table)[1]]
    return toy(
        dict(zip(names, np.transpose(table), strict=True)), dict.fromkeys(names, (-50, 50)) | (priors or {}), data
    )


def random_quadratic(seed, names="ab", points=4):
    rng = np.random.default_rng(seed)
    keys = [*names, *(f"{a}*{b}" for i, a in enumerate(names) for b in names[i:])]
    terms = {key: rng.normal(size=points) * (rng.random(points) < 0.8) for key in keys}
    return toy(terms, dict.fromkeys(names, (-3, 4)), rng.normal(size=points) + 1, errors=0.5)


def test_the_linear_global_fit_gives_the_reference(shared):
    reference = json.loads((shared / "reference/lhc_linear.json").read_text())
    result = bayesfit.run(shared / "reference/lhc_linear.toml", seed=1, jobs=1, ignore_limits=True)
    own, iterated = result.group("linear"), fit(result.problem, "iterative").group("iterative")
    for name, values in reference["coefficients"].items():
        found = [own[key][result.names.index(name)] for key in ("best_fit", "sigma")]
        assert found == pytest.approx([values["best_fit"], values["sigma_marginalised"]], rel=1e-6)
        if name in result.problem.free:
            assert own["sigma_individual"][result.names.index(name)] == pytest.approx(values["sigma_individual"], 1e-6)
    assert result.pca().singular_values == pytest.approx(reference["singular_values"], rel=1e-6)
    assert result.best_fit().chi2 == pytest.approx(reference["chi2_min"], rel=1e-9)
    assert iterated["best_fit"] == pytest.approx(own["best_fit"], rel=1e-9)
    assert not result.verdict.marks


@given(st.integers(0, 10**6))
def test_linear_and_iterative_fits_equal_the_normal_equations(seed):
    rng = np.random.default_rng(seed)
    table, data = rng.normal(size=(6, 3)), 100 * rng.normal(size=6)  # which often lands outside the limits
    problem = linear_problem(table, data, {"b": {"mean": 1.0, "sigma": 0.5}, "s": {"expression": "a - 2 * c + 1"}})
    covariance = np.linalg.inv(table.T @ table + np.diag([0, 4, 0]))
    mean, weights = covariance @ (table.T @ data + [0, 4, 0]), np.array([1, 0, -2])
    for method in ("linear", "iterative"):
        bounds = unlimited(problem, method, samples=1000).bounds()
        assert bounds["a"] == pytest.approx(stats.norm.interval(0.95, mean[0], covariance[0, 0] ** 0.5), abs=1e-9)
        derived = stats.norm.interval(0.95, weights @ mean + 1, (weights @ covariance @ weights) ** 0.5)
        assert bounds["s"] == pytest.approx(derived, abs=1e-9)


def test_a_derived_coefficient_enters_the_linear_fit():
    result = fit(toy({"a": 1, "b": 1}, {"a": (-9, 9), "b": {"expression": "2 * a"}}, 3.0), "linear")
    assert result.best_fit().values == pytest.approx({"a": 1, "b": 2})
    assert result.best_fit().chi2 == pytest.approx(0, abs=1e-20)
    assert result.fisher().total == pytest.approx(np.array([[9]]))


@pytest.mark.parametrize("unit", [1, 1e6, 1e-6])
@pytest.mark.parametrize("rescaled", [0, 2])
def test_flat_and_nearly_flat_directions_do_not_depend_on_units(unit, rescaled):
    rng = np.random.default_rng(3)
    first, third, noise, data = rng.normal(size=(4, 5))
    units = np.where(np.arange(3) == rescaled, unit, 1)
    flat, nearly, plain = (
        unlimited(linear_problem(np.column_stack([first, -3.2 * first + epsilon * noise, third]) * units, data))
        for epsilon in (0, 1e-6, 1)
    )
    assert flat.pca().flat.tolist() == [False, False, True]
    assert (nearly.pca().flat.sum(), nearly.pca().nearly_flat.sum()) == (0, 1)
    assert not plain.pca().nearly_flat.any() and not plain.verdict.marks
    assert flat.verdict.marked("unconstrained") == ["a", "b"] and flat.samples is None
    assert nearly.verdict.marked("in a nearly flat direction")[:2] == ["a", "b"]
    assert flat.bounds()["a"] == (-np.inf, np.inf)
    table = np.column_stack([first, third])
    assert flat.summary()["c"].std * units[2] == pytest.approx(np.linalg.inv(table.T @ table)[1, 1] ** 0.5)
    if unit == 1:
        assert flat.pca().components[2] == pytest.approx(np.array([3.2, 1, 0]) / np.hypot(3.2, 1))
        for key in ("components", "singular_values", "best_fit"):
            assert getattr(flat.pca(), key)[:2] == pytest.approx(getattr(nearly.pca(), key)[:2], abs=1e-5)


def test_more_coefficients_than_data():
    table = np.array([[1.0, 2, 0, 0], [0, 0, 4, 0]])
    result = unlimited(linear_problem(table, [5.0, 2], {"s": {"expression": "a + 2 * b"}}))
    assert result.best_fit().point == pytest.approx(np.linalg.pinv(table) @ [5, 2])
    assert result.verdict.marked("unconstrained") == ["a", "b", "d"]
    assert result.bounds()["s"] == pytest.approx((5 - Z95, 5 + Z95))
    assert result.predictions(0.95).high == pytest.approx(np.array([5, 2]) + Z95)


@pytest.mark.parametrize("method", ["linear", "iterative", "individual", "replicas"])
@pytest.mark.parametrize("prior", [(-10, 10), {"mean": 0.0, "sigma": 2.0}])
def test_no_slope_is_unconstrained(method, prior):
    result = fit(toy({"c": 0.0}, {"c": prior}), method)
    assert result.verdict.marked("unconstrained") == ["c"]
    assert not result.summary()["c"].constrained and result.pca().flat.all()


def test_methods_refuse_what_they_cannot_honour():
    with pytest.raises(InputError, match=r"model\.quadratic=false"):
        fit(toy({"c*c": 1}), "linear")
    with pytest.raises(InputError, match="needs two"):
        fit(toy(), "pairwise")
    with pytest.raises(InputError, match="such as a mass"):
        fit(toy({"c": 1}, {"g": (0, 1), "m": (1, 2), "c": {"expression": "g / m"}}), "individual")
    extra = replace(toy({"a": 1, "b": 1}, BOX), python_terms=(PythonTerm("mine", lambda c: (c["a"] - 2) ** 2),))
    for method in ("linear", "iterative", "pairwise", "replicas"):
        with pytest.raises(InputError, match="mine"):
            fit(extra, method)
    assert fit(extra, "individual").bounds()["a"] == pytest.approx(stats.norm.interval(0.95, 1, 0.5**0.5), abs=1e-4)
    assert descend(extra, np.zeros((1, 2))).points[0] == pytest.approx([2, -2], abs=1e-3)


def test_the_iterative_fit_linearises_at_the_best_minimum_and_finds_the_other():
    problem = toy({"c*c": [1, 0], "c": [0, 1]}, data=[1.0, 1.0], errors=[0.05, 0.5])
    result = fit(problem, "iterative")
    assert result.arrays["iterative/minima"][:, 0] == pytest.approx([1, -0.995], abs=1e-3)
    assert result.summary()["c"].std == pytest.approx((40**2 + 2**2) ** -0.5)
    # Its lower bound is 2% of the width from the posterior's. With half the error it is 1%.
    exact = fit(problem, "individual").bounds()["c"]
    assert (result.bounds()["c"][0] - exact[0]) / np.ptp(exact) > 0.02 and not result.verdict.trusted
    assert fit(toy({"c*c": [1, 0], "c": [0, 1]}, data=[1.0, 1.0], errors=[0.025, 0.5]), "iterative").verdict.trusted
    twins = fit(toy({"c*c": 1}, data=1.0, errors=0.05), "iterative")
    assert not twins.verdict.trusted and twins.verdict.marks == {"c": ["several solutions"]}
    for datum in (0.1, -1.0):  # the tangent has little slope, or none
        assert "linearity" in fit(toy({"c*c": 1}, data=datum), "iterative").verdict.headline


def test_the_minimiser_leaves_a_saddle():
    [point], [value], _ = descend(toy({"c*c": 1}, data=4.0), np.zeros((1, 1)))
    assert (abs(point[0]), value) == pytest.approx((2, 0), abs=1e-4)


@pytest.mark.parametrize("limit", [10, 1e4, 1e8])
def test_an_individual_toy_is_exact(limit):
    result = fit(toy(coefficients={"c": (-limit, limit), "d": {"expression": "1 - 2 * c"}}, data=0.3), "individual")
    assert result.bounds()["c"] == pytest.approx((0.3 - Z95, 0.3 + Z95), abs=1e-4)
    assert result.bounds()["d"] == pytest.approx((0.4 - 2 * Z95, 0.4 + 2 * Z95), abs=2e-4)
    assert result.arrays["individual/log_evidence"] == pytest.approx(np.log(np.sqrt(2 * np.pi) / 2 / limit), abs=1e-7)
    assert result.arrays["individual/best_fit"] == pytest.approx(0.3)
    assert result.samples is None and not result.verdict.marks


@pytest.mark.parametrize("error", [0.05, 1e-7])
def test_individual_fits_find_narrow_solutions(error):
    result = fit(toy({"c*c": 1}, {"c": (-700, 1000)}, 1.0, error), "individual")
    left, right = result.intervals()["c"]
    assert (left.mass, right.mass) == pytest.approx((0.475, 0.475), abs=1e-3)
    assert (right.high - right.low) / 2 == pytest.approx(Z95 * error / 2, rel=0.01)
    assert result.summary()["c"].spans_gap


@given(st.integers(0, 10**6))
def test_individual_and_pairwise_fits_equal_a_fine_grid(seed):
    problem, grid = random_quadratic(seed), np.linspace(-3, 4, 351)
    cells = (grid[1:] + grid[:-1]) / 2
    plane = np.exp(-problem.chi2(np.dstack(np.meshgrid(cells, cells, indexing="ij")).reshape(-1, 2)) / 2)
    line = np.exp(-problem.chi2(np.column_stack([cells, 0 * cells])) / 2)
    for method, density in (("individual", line), ("pairwise", plane.reshape(350, 350).mean(axis=1))):
        result = fit(problem, method)
        assert result.arrays[f"{method}/log_evidence"][0] == pytest.approx(np.log(density.mean()), abs=1e-3)
        masses = np.interp(result.bounds()["a"], grid, np.r_[0, np.cumsum(density)] / density.sum())
        assert masses == pytest.approx([0.025, 0.975], abs=1e-3)
        assert passed(result)["quadrature"]


def test_pairs_follow_a_thin_valley_and_a_ring():
    table = np.array([[1e4, 1e4], [1, -1]])
    valley = fit(linear_problem(table, [0.0, 0], {"b": {"mean": 0.0, "sigma": 100.0}}), "pairwise")
    assert valley.bounds()["a"] == pytest.approx((-Z95 / 2, Z95 / 2), abs=1e-3)
    ring = toy({"a*a": 1, "b*b": 1}, BOX, 1.0, 0.002)
    evidence = np.log(np.pi * 0.002 * np.sqrt(2 * np.pi) / 400)
    assert fit(ring, "pairwise").arrays["pairwise/log_evidence"] == pytest.approx(evidence, abs=1e-4)
    a, b = separate_fits(ring, np.array([[0, 1]]), 0).points(0, 4000).T
    assert stats.kstest((a * a + b * b - 1) / 0.002, "norm").statistic < 0.02
    assert stats.kstest(np.arctan2(a, b), stats.uniform(-np.pi, 2 * np.pi).cdf).statistic < 0.02


def test_a_pair_finds_a_narrow_solution_behind_a_wide_one():
    # b (b - 3) = 0 has two solutions. At b = 3 the first datum pins a to 0.37, and the third is fitted better.
    terms = {"a*b": [1e4, 0, 0], "b": [-3700, -3e6, 1], "b*b": [0, 1e6, 0]}
    result = fit(toy(terms, BOX, [0, 0, 3.0]), "pairwise")
    wide, narrow = 20 * np.exp(-4.5), np.sqrt(2 * np.pi) / 3e4
    expected = np.log((wide + narrow) * np.sqrt(2 * np.pi) / 3e6 / 400)
    assert result.arrays["pairwise/log_evidence"] == pytest.approx(expected, abs=2e-3)
    terms["b"][2] = 2
    result = fit(toy(terms, BOX, [0, 0, 6.0]), "pairwise")
    assert result.bounds(0.9)["a"] == pytest.approx((0.37, 0.37), abs=1e-4)
    assert result.verdict.trusted


def test_quadrature_of_expressions_equals_that_of_the_same_polynomial():
    priors, data = {"a": (-2, 3), "b": {"mean": 0.5, "sigma": 1.0}}, [1.0, 0.5]
    plain = toy({"a*a": [1, 0], "b": [1, 1]}, priors, data, 0.2)
    curved = toy({"s": [1, 0], "b": [1, 1]}, priors | {"s": {"expression": "a**2"}}, data, 0.2)
    for method in ("individual", "pairwise"):
        expected, found = fit(plain, method), fit(curved, method)
        assert found.bounds()["a"] == pytest.approx(expected.bounds()["a"], abs=1e-3)
        key = f"{method}/log_evidence"
        assert found.arrays[key] == pytest.approx(expected.arrays[key], abs=1e-4)
        assert found.bounds(0.9)["s"][1] == pytest.approx(expected.bounds(0.95)["a"][1] ** 2, rel=2e-3)


def test_on_a_linear_model_replicas_and_nested_sampling_match_the_exact_fit():
    rng = np.random.default_rng(0)
    problem = linear_problem(rng.normal(size=(20, 3)), rng.normal(size=20), {"b": {"mean": 1.0, "sigma": 0.2}})
    exact = fit(problem, "linear").summary()
    for result, effective in ((fit(problem, "replicas", replicas=4000), 4000), (fit(problem, "nested"), 8000)):
        assert result.verdict.trusted and not result.verdict.marks
        for name, bound in exact.items():
            error = 2.67 * bound.std / np.sqrt(effective)  # of a Gaussian's 2.5% quantile
            assert result.bounds()[name] == pytest.approx((bound.low, bound.high), abs=3.5 * error)


def test_replicas_pile_up_at_a_parabolas_extremum():
    # Every pseudo-datum below the least prediction, -1/4, has its best fit at c = -1/2.
    problem = toy({"c": 1, "c*c": 1}, data=-1.0)
    result = fit(problem, "replicas")
    assert np.mean(np.abs(result["c"] + 0.5) < 0.01) == pytest.approx(stats.norm.cdf(0.75), abs=0.045)
    assert np.mean(result["c"] > -0.49) == pytest.approx(np.mean(result["c"] < -0.51), abs=0.05)
    assert np.ptp(result.bounds(0.68)["c"]) < 0.1 * np.ptp(fit(problem, "individual").bounds(0.68)["c"])
    assert "pile-up" in result.verdict.headline and "posterior" not in str(result).splitlines()[2]


def test_replicas_that_fail_are_counted_and_left_out(monkeypatch):
    descend = replicas.descend
    monkeypatch.setattr(replicas, "descend", lambda *args, **keys: descend(*args, **keys, iterations=5))
    result = fit(random_quadratic(1, "abc"), "replicas", replicas=200)
    failed = np.count_nonzero(~result.arrays["replicas/converged"])
    assert 0 < failed == 200 - len(result.samples)
    assert f"{failed} of 200 replicas failed" in str(result) and "convergence" in result.verdict.headline


def test_replicas_mark_limits_and_flat_directions():
    assert fit(toy(coefficients={"c": (-1, 10)}), "replicas").verdict.marks["c"][0] == "cut by prior"
    result = fit(toy({"a": 1, "b": 1}, BOX | {"s": {"expression": "a + b"}}), "replicas")
    assert result.verdict.marked("unconstrained") == ["a", "b"] and not result.verdict.trusted
    assert result.bounds()["a"] == (-np.inf, np.inf) and result.bounds()["s"] == pytest.approx((-Z95, Z95), abs=0.3)


def test_four_narrow_solutions_in_a_huge_prior_are_found_and_are_no_pile_up():
    terms = {"a": [1, 0], "a*a": [1, 0], "b*b": [0, 1], "a*b": [0.2, 0.1]}
    result = fit(toy(terms, dict.fromkeys("ab", (-1e4, 1e4)), [1.0, 2], 0.01), "replicas", replicas=300)
    assert "pile-up" not in result.verdict.headline
    assert [len(curve.intervals()) for curve in scan(result.problem).profile.values()] == [4, 4]


def test_an_iterative_fit_measures_a_combination_of_couplings():
    couplings = {"g": (0, 3), "m": (0.5, 10), "c": {"expression": "-0.5 * g**2 / m**2"}}
    bounds = unlimited(toy({"c": 1}, couplings, -0.3, 0.1), "iterative").bounds()
    assert bounds["c"] == pytest.approx((-0.3 - 0.1 * Z95, -0.3 + 0.1 * Z95)) and bounds["m"] == (-np.inf, np.inf)


@pytest.mark.parametrize("method", ["pairwise", "replicas"])
def test_results_do_not_depend_on_the_jobs(method):
    problem = random_quadratic(2, "abcdefg", 20)
    one, two = (fit(problem, method, jobs=jobs, replicas=70) for jobs in (1, 2))
    assert one.arrays.keys() == two.arrays.keys()
    assert all(np.array_equal(one.arrays[key], two.arrays[key]) for key in one.arrays)


@given(st.integers(0, 10**6))
def test_scans_of_a_linear_model_are_exact(seed):
    rng = np.random.default_rng(seed)
    result = unlimited(linear_problem(rng.normal(size=(6, 3)), 100 * rng.normal(size=6)), samples=1000)
    for name, curve in result.scan().profile.items():
        [interval] = curve.intervals(0.95)
        assert interval == pytest.approx(result.bounds()[name], abs=1e-3 * result.summary()[name].std)


def test_scans_find_both_solutions_and_mark_limits():
    found = fit(
        toy({"a*a": [1, 0], "b": [0, 1], "d": [0, 0]}, BOX | {"b": (0, 5), "d": (0, 1)}, [1.0, 0], 0.05), "individual"
    ).scan()
    low, high = np.sqrt(1 + 0.05 * Z95 * np.array([-1, 1]))
    for curves in (found.individual, found.profile):
        assert np.ravel(curves["a"].intervals()) == pytest.approx([-high, -low, low, high], abs=2e-4)
        assert [curves[name].marks()[0] for name in "abd"] == ["several solutions", "cut by prior", "unconstrained"]


@pytest.mark.parametrize("seed", range(6))
def test_a_ridge_that_barely_passes_the_threshold_splits_a_profile(seed):
    """chi2 = ((a - centre)^2 - height)^2 + b^2."""
    centre, height = np.random.default_rng(seed).uniform(-1, 1), 1.004 * Z95
    terms = {"a*a": [1, 0], "a": [-2 * centre, 0], "b": [0, 1]}
    found = scan(toy(terms, {"a": (-7, 9), "b": (-5, 5)}, [height - centre**2, 0], 1.0), ["a"])
    inner, outer = np.sqrt([height - Z95, height + Z95])
    for curves in (found.profile, found.individual):
        assert np.ravel(curves["a"].intervals()) - centre == pytest.approx([-outer, -inner, inner, outer], abs=0.03)


@pytest.mark.parametrize("seed", range(8))
def test_profiles_equal_a_search_of_a_fine_grid(seed):
    problem, grid = random_quadratic(seed), np.linspace(-3, 4, 3001)
    curve = fit(problem, "individual").scan("a").profile["a"]
    ends = [end for interval in curve.intervals() for end in interval if -3 < end < 4]
    least = optimize.brute(lambda point: problem.chi2(point)[0], [(-3, 4)] * 2, Ns=40, full_output=True)[1]
    found = [problem.chi2(np.column_stack([np.full(len(grid), end), grid])).min() - least for end in ends]
    assert ends and found == pytest.approx([Z95**2] * len(ends), abs=0.15)


def test_the_bundled_example_has_two_flat_directions_in_a_linear_fit():
    problem = bayesfit.Problem.from_config(ROOT / "configs/top_decay.toml", ["model.quadratic=false"])
    assert fit(problem, "linear").verdict.marked("in a flat direction") == ["Optb", "ObW"]
