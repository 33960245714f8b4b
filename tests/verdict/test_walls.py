"""Tables' edges and steps, small domains, and what a prior sets. All inputs are synthetic."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from bayesfit import InputError
from bayesfit.analysis import profiles
from bayesfit.analysis.scan import scan
from bayesfit.inference.minimise.descent import Minima, descend
from bayesfit.inference.minimise.solutions import weighed
from bayesfit.inference.nested.evidence import run_evidences
from bayesfit.model.likelihood.terms.curve import tabulated
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.model.python_term import PythonTerm
from bayesfit.tables.scan import scan_table
from tests.conftest import toy
from tests.methods.test_methods_with_terms import Z95, counts, dataset, failed, fit, gaussian, problem_of


def curve(axes, chi2, terms):
    values, arrays = tabulated(axes, chi2)
    return dataset("curve", values, terms, likelihood="curve", arrays=arrays)


def skewed(name, terms, up, down):
    up, down = np.array(up), np.array(down)
    errors = Uncertainty("stat", "statistical", sigmas=(up + down) / 2, up=up, down=down)
    return dataset(name, np.zeros(len(up)), terms, errors, asymmetric="linear-variance")


@given(st.integers(0, 2**32), st.integers(1, 2))
def test_a_coarse_table_of_a_parabola_is_that_parabola(seed, count):
    rng = np.random.default_rng(seed)
    axes = [np.cumsum(rng.uniform(0.5, 2, rng.integers(3, 8))) for _ in range(count)]
    centre, root = np.array([rng.uniform(axis[0], axis[-1]) for axis in axes]), np.eye(count) + 0.3 * rng.random()

    def exact(points):
        return 30 * (((points - centre) @ root) ** 2).sum(axis=-1)

    table = exact(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1))
    terms = dict(zip("ab", np.eye(count), strict=False))
    problem = problem_of(curve(axes, table, terms), **dict.fromkeys(terms, (0, 20)))
    points = np.column_stack([rng.uniform(axis[0], axis[-1], 50) for axis in axes])
    assert problem.chi2(points) == pytest.approx(exact(points), abs=1e-6)


@pytest.mark.parametrize(("step", "trusted"), [(0.2, True), (1.7, False)])
def test_a_table_too_coarse_for_its_shape_fails(step, trusted):
    axis, grid = np.arange(-7.3, 7, step), np.linspace(-5, 5, 2001)
    result = fit(problem_of(curve([axis], axis**2 + axis**3 / 2 + axis**4, {"a": [1.0]}), a=(-9, 9)), "individual")
    cumulative = np.cumsum(np.exp(-(grid**2 + grid**3 / 2 + grid**4) / 2))
    exact = np.interp([0.025, 0.975], cumulative / cumulative[-1], grid)
    assert (np.abs(result.bounds()["a"] - exact).max() < 0.02 * np.ptp(exact)) == trusted
    assert failed(result) == ([] if trusted else ["interpolation"])


def test_a_pair_finds_a_slanted_table_in_a_very_wide_prior():
    axis = np.linspace(-6, 6, 13)
    data = curve([axis], axis**2, {"a": [1.0], "b": [1.0]}), gaussian([0.0], {"a": [0.001]})
    result = fit(problem_of(*data, a=(-1e5, 2e5), b=(-3e5, 1e5)), "pairwise")
    assert result.bounds()["b"] == pytest.approx([-1000 * Z95, 1000 * Z95], rel=1e-3) and result.verdict.trusted


@pytest.mark.parametrize("method", ["nested", "pairwise"])
def test_a_tables_edge_marks_the_coefficient_that_it_drags_along(method):
    axis = np.linspace(-9, 0.5, 20)
    data = curve([axis], axis**2, {"a": [1.0]}), gaussian([0.0, 0], {"a": [1, 0], "b": [-1, 0], "d": [0, 1]})
    result = fit(problem_of(*data, a=(-9, 9), b=(-20, 20), d=(-9, 9)), method)
    assert sorted(result.verdict.marked("at a curve's edge")) == ["a", "b"]


def test_a_scan_that_ends_at_a_tables_edge_is_marked():
    axis = np.linspace(-5, 1, 13)
    data = curve([axis], axis**2, {"a": [1.0]}), gaussian([0.0], {"b": [1.0]})
    found = scan(problem_of(*data, a=(-9, 9), b=(-9, 9)))
    assert found.profile["a"].intervals() == [pytest.approx((-Z95, 1), abs=2e-3)]
    assert found.verdict.marks == {"a": ["at a curve's edge"]}


@pytest.mark.parametrize("seed", range(4))
def test_a_profile_reaches_past_starts_that_have_no_likelihood(seed):
    """b can always follow a, so the profile is that of the datum on a alone."""
    data = skewed("sum", {"a": [1.0], "b": [-1.0]}, [0.05], [0.07]), gaussian([2.0], {"a": [1.0]}, 1.5)
    found = scan(problem_of(*data, a=(-20, 20), b=(-20, 20)), seed=seed)
    assert found.profile["a"].intervals() == [pytest.approx((2 - 1.5 * Z95, 2 + 1.5 * Z95), abs=2e-3)]
    assert found.verdict.trusted


def test_what_did_not_converge_is_not_printed(monkeypatch):
    traced = profiles.profiles
    stuck = lambda *given: [each._replace(converged=~each.converged) for each in traced(*given)]  # noqa: E731
    monkeypatch.setattr(profiles, "profiles", stuck)
    problem = toy({"a": [1, 0], "b": [0, 1]}, {"a": (-9, 9), "b": (-9, 9)}, [0.0, 0])
    found = scan(problem, ["a"])
    assert found.profile["a"].intervals() == [] and not found.verdict.trusted
    rows = [row for row in scan_table(problem, found).rows if row[1] == "profile"]
    assert [row[4:] for row in rows] == [(None, None, "not converged")] * 2


@pytest.mark.parametrize("method", ["nested", "replicas"])
def test_a_domain_that_is_a_tiny_part_of_the_prior_is_found(method):
    """Each coefficient lies between two walls, at +-0.3."""
    names = "abcdef"
    terms = dict(zip(names, np.hstack([np.eye(6), -np.eye(6)]), strict=True))
    problem = problem_of(skewed("both", terms, [0.15] * 12, [0.1] * 12), **dict.fromkeys(names, (-40, 30)))
    grid = np.linspace(-0.2999, 0.2999, 6001)
    density = np.exp(-(grid**2) / 2 * (1 / (0.015 + 0.05 * grid) + 1 / (0.015 - 0.05 * grid)))
    bound, result = np.interp(0.975, np.cumsum(density) / density.sum(), grid), fit(problem, method)
    assert result.bounds()["a"] == pytest.approx([-bound, bound], abs=(0.04 if method == "nested" else 0.2) * bound)
    if method == "nested":
        exact = 6 * np.log(np.trapezoid(density, grid) / 70)
        assert result.log_evidence == pytest.approx(exact, abs=4 * result.log_evidence_error) and result.verdict.trusted


def test_an_expression_with_a_tiny_domain_is_fitted():
    coefficients = {"a": (-900, 1000), "b": (-1000, 800), "r": {"expression": "sqrt(1 - a**2 - b**2)"}}
    result = fit(toy({"r": 1}, coefficients, 0.0, 1e4), "nested")
    assert result.log_evidence == pytest.approx(np.log(np.pi / 1900 / 1800), abs=4 * result.log_evidence_error)
    assert stats.kstest(result["a"] ** 2 + result["b"] ** 2, "uniform").statistic < 0.015


@pytest.mark.parametrize("helper", [False, True])
def test_an_unused_expression_without_a_value_is_refused(helper):
    with pytest.raises(InputError, match=r"coefficients\.size.*not a finite number"):
        toy(coefficients={"c": (-3, 9), "size": {"expression": "log(c)", "helper": helper}})


@given(st.integers(0, 2**32))
def test_the_minimiser_agrees_with_a_constrained_one_at_several_walls(seed):
    rng = np.random.default_rng(seed)
    walls, table, data = rng.normal(size=(3, 6)), rng.normal(size=(3, 4)), rng.normal(0, 5, 4)
    empty = counts(np.zeros(6), {"SM": np.ones(6)} | dict(zip("abc", walls, strict=True)))
    problem = problem_of(empty, gaussian(data, dict(zip("abc", table, strict=True))), **dict.fromkeys("abc", (-99, 99)))
    exact = optimize.minimize(
        lambda x: ((x @ table - data) ** 2).sum() + 2 * (1 + x @ walls).sum(),
        np.zeros(3),
        constraints=optimize.LinearConstraint(walls.T, -1),
        bounds=[(-99, 99)] * 3,
        tol=1e-10,
    )
    found = descend(problem, problem.prior.draw(3, rng))
    assert found.values == pytest.approx([exact.fun] * 3, abs=1e-4) and found.converged.all()


@pytest.mark.parametrize("seed", range(3))
def test_a_narrow_solution_on_a_wide_plateau_holds_its_mass(seed):
    """Far out, c / sqrt(1 + c^2) is 7 errors from the datum, and that plateau holds a thousandth of the mass."""
    coefficients = {"c": (-1e6, 2e6), "b": (-5, 5), "r": {"expression": "c / sqrt(1 + c**2)"}}
    result = fit(toy({"r": [1, 0], "b": [0, 1]}, coefficients, [0.0, 0], [1 / 7, 1]), "nested", seed=seed)
    half = np.geomspace(1e-4, 1.5e6, 100_001)
    cumulative = np.cumsum(np.exp(-24.5 * half**2 / (1 + half**2)) * np.gradient(half))
    bound = np.interp(0.95, cumulative / cumulative[-1], half)
    assert result.bounds()["c"] == pytest.approx([-bound, bound], abs=0.04 * bound) and result.verdict.trusted


@pytest.mark.parametrize("method", ["nested", "individual"])
@pytest.mark.parametrize(
    ("terms", "coefficients", "data"),
    [
        ({"c": 1}, {"c": (-0.3, 1.4)}, -0.5),  # it falls gently from one limit to the other
        ({"c": 1}, {"c": (-1, 9)}, -3.0),  # a tail that an arbitrary limit cuts
        ({"u": 1}, {"c": (0.5, 30), "u": {"expression": "9 / c**2"}}, 0.0),  # a free mass
        ({"u": 1}, {"c": (0.5, 2.2), "u": {"expression": "9 / c**2"}}, 0.0),
    ],
)
def test_no_limit_is_advised_that_the_prior_sets(method, terms, coefficients, data):
    result = fit(toy(terms, coefficients, data), method)
    assert "quote the" not in str(result.verdict) and "cut by prior" in result.verdict.marks["c"]
    assert not any(bound.limit for bound in result.quoted().values())


def test_a_limit_that_another_prior_sets_is_not_advised():
    result = fit(toy({"a": 1, "b": 1}, {"a": (0, 90), "b": (-8, 0)}, 0.0, 0.5), "nested")
    assert "set by prior of b" in result.verdict.marks["a"] and not result.quoted()["a"].limit


@pytest.mark.parametrize(
    ("problem", "trusted"),
    [
        (toy(), True),
        (toy(coefficients={"c": (1, 9)}, data=-1.0), False),  # most replicas lie on the limit
        (toy(coefficients={"c": (0, 9)}, data=0.0), False),  # half of them do, and a 68% bound is 19% off
        (toy({"r": 1}, {"c": (-0.9, 30), "r": {"expression": "c / (1 + c)"}}, 0.0, 0.33), False),  # a long tail
    ],
)
def test_replicas_are_compared_with_the_posterior(problem, trusted):
    replicas, exact = fit(problem, "replicas"), fit(problem, "individual").bounds()["c"]
    assert (np.abs(np.subtract(replicas.bounds()["c"], exact)).max() < 0.1 * np.ptp(exact)) == trusted
    assert ("posterior" not in failed(replicas)) == trusted == replicas.verdict.trusted


@pytest.mark.parametrize(("share", "trusted"), [(0.0005, True), (0.01, False)])
def test_an_iterative_fit_fails_beside_a_rival_that_moves_its_bounds(share, trusted):
    slope = np.sqrt(np.log((1 - share) / share) / 2)  # chi2 is then (2 slope)^2 higher at c = -1 than at c = 1
    problem = toy({"c*c": [100, 0], "c": [0, slope]}, {"c": (-3, 3)}, [100, slope])
    result = fit(problem, "iterative")
    assert result.arrays["iterative/shares"][1] == pytest.approx(share, rel=0.05)
    assert failed(result) == ([] if trusted else ["minima"])


@pytest.mark.parametrize("method", ["nested", "linear"])
def test_a_small_fit_takes_more_samples_for_a_long_tail(method):
    problem = toy({"a": [1, 0], "b": [0, 1]}, {"a": (0, 50), "b": (-9, 9)}, [-1.2, 0])
    assert len(fit(problem, method).samples) > 64_000
    assert len(fit(toy({"a": [1, 0], "b": [0, 1]}, {"a": (-9, 9), "b": (-9, 9)}, [0.0, 0]), "linear").samples) == 32_000


def test_the_bayes_factor_has_a_python_terms_value_in_the_sm():
    """The term is a Gaussian about 2, so the SM has chi2 = 4."""
    term = PythonTerm("own", lambda c: (c["c"] - 2) ** 2)
    result = fit(replace(toy({"c": 0.0}), python_terms=(term,)), "individual")
    assert result.bayes_factor().log_factor == pytest.approx([np.log(np.sqrt(2 * np.pi) / 20) + 2])


def test_runs_that_scatter_widen_the_error_of_the_evidence():
    def run(shift):
        """One live point after another, with the likelihood exp(-volume) times a factor."""
        logl = shift - 5 * np.exp(-np.arange(1, 1201) / 100)
        birth = np.r_[np.full(100, -np.inf), logl[:-100]]
        return {"log_likelihood": logl, "log_likelihood_birth": birth, "points": logl, "reference": np.array(shift)}

    own, together = run_evidences([run(shift) for shift in (-1.0, 0.0, 1.0)])
    assert own[0].error < 0.1 and together.error == pytest.approx(1 / np.sqrt(3))


def along_a_root():
    """chi2 rises from the parabola b = a^2 with an infinite slope, and along it falls to 100 at a = 1."""
    coefficients = {"a": (-3, 3), "b": (-1e4, 1e4), "u": {"expression": "sqrt(b - a**2)"}}
    return toy({"u": [10, 0], "a": [0, 1]}, coefficients, [-10.0, 1], 1.0)


def test_the_minimiser_slides_along_the_curved_end_of_a_root():
    found = descend(along_a_root(), np.array([[-2, 4.1], [0, 0.01], [2.5, 7]]))
    assert found.converged.all() and found.points == pytest.approx(np.ones((3, 2)), abs=0.02)
    assert found.values == pytest.approx(100, abs=1e-3)


@pytest.mark.parametrize("iterations", [3, 6, 12])
def test_a_slide_that_is_cut_short_has_not_converged(iterations):
    found = descend(along_a_root(), np.array([[-2, 4.1], [0, 0.01], [2.5, 7]]), iterations=iterations)
    assert (found.values[found.converged] < 100.01).all()


def test_a_minimum_on_the_very_end_of_a_root_is_weighed():
    problem = along_a_root()
    [solution] = weighed(problem, Minima(np.ones((1, 2)), np.array([100.0]), np.array([True])), problem.prior.box)
    assert np.isfinite(solution.log_mass)
