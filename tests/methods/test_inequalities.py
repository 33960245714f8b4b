"""`[prior] require`, against closed forms. All problems are synthetic."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

import bayesfit
from bayesfit.analysis.scan import scan
from bayesfit.config.schema import Coefficient
from bayesfit.execution.executor import Executor
from bayesfit.methods.shared.allowed_region import AllowedRegion
from bayesfit.model.domain import allowed_points
from bayesfit.model.parameters import Parameters
from bayesfit.result.verdict import ON_INEQUALITY
from bayesfit.studies.calibration import calibrate, truths
from tests.conftest import command
from tests.methods.test_methods_with_terms import Z95, fit

BOX = (-10, 10)
TAILS = np.array([0.025, 0.975])


def measured(names, require, data=None, coefficients=None, errors=1.0):
    """Each name has a datum of its own."""
    terms, data = dict(zip(names, np.eye(len(names)), strict=True)), np.zeros(len(names)) if data is None else data
    priors = dict.fromkeys(names, BOX) | (coefficients or {})
    return bayesfit.Problem.from_arrays(data, terms, priors, errors=errors, require=require)


def assert_bounds(result, name, exact, share=0.02):
    assert result.bounds()[name] == pytest.approx(exact, abs=share * np.ptp(exact))


def assert_evidence(result, exact):
    factor = result.bayes_factor()
    assert result.verdict.trusted, str(result.verdict)
    assert factor.log_evidence[0] == pytest.approx(exact, abs=max(4 * factor.error[0], 2e-3)) and factor.error[0] < 0.2


def quantiles_of(density, low, high):
    grid = np.linspace(low, high, 4001)
    cumulative = integrate.cumulative_trapezoid(density(grid), grid, initial=0)
    return np.interp(TAILS, cumulative / cumulative[-1], grid)


@pytest.mark.parametrize("method", ["nested", "linear", "iterative", "pairwise"])
def test_a_half_plane(method):
    """The density of a is 2 phi(a) Phi(a), and half of both the likelihood and the prior is left."""
    result = fit(measured("ab", ["a + b > 0"]), method)
    for name in "ab":
        assert_bounds(result, name, stats.norm.ppf(np.sqrt(TAILS)))
        assert ON_INEQUALITY in result.verdict.marks[name]
    assert result.verdict.trusted
    assert result.samples is None or (result["a"] + result["b"]).min() >= 0
    if method in ("nested", "pairwise"):
        assert_evidence(result, np.log(2 * np.pi / 400))


@pytest.mark.parametrize("method", ["nested", "linear"])
def test_the_cone(method):
    """a b >= c^2 with a >= 0 has 4/9 of an octant and its mirror image in c: a ninth of the box."""
    result = fit(measured("abc", ["a * b >= c**2", "a >= 0"]), method)
    b = np.linspace(0, 8, 4001)

    def of_a(a):
        inside = stats.norm.pdf(b) * (2 * stats.norm.cdf(np.sqrt(np.outer(a, b))) - 1)
        return stats.norm.pdf(a) * integrate.trapezoid(inside, b)

    def of_c(c):
        return stats.norm.pdf(c) * integrate.trapezoid(
            stats.norm.pdf(b) * stats.norm.sf(c[:, None] ** 2 / (b + 1e-9)), b
        )

    assert_bounds(result, "a", quantiles_of(of_a, 0, 8))
    assert_bounds(result, "c", quantiles_of(of_c, -6, 6))
    assert result.verdict.marked(ON_INEQUALITY) == ["a", "b", "c"] and result.verdict.trusted
    if method == "nested":
        assert_evidence(result, np.log(integrate.trapezoid(of_a(b), b) * (2 * np.pi) ** 1.5 / (8000 / 9)))


def test_individual_fits_normalise_each_line():
    result = fit(measured("abc", ["a + b > 0", "b < 5"]), "individual")
    lengths, masses = np.array([10, 5, 20]), np.array([0.5, 0.5, 1])
    assert result.bayes_factor().log_factor == pytest.approx(np.log(np.sqrt(2 * np.pi) * masses / lengths), abs=1e-3)
    assert result.quoted()["a"].limit == "upper" and result.quoted()["a"].high == pytest.approx(Z95, abs=1e-3)
    assert sorted(result.verdict.marked(ON_INEQUALITY)) == ["a", "b"]


def test_a_line_with_no_room_is_refused():
    with pytest.raises(bayesfit.InputError, match=r"'a \* b >= c\*\*2' leaves no room for c, with the other"):
        fit(measured("abc", ["a * b >= c**2"]), "individual")


SMALL = {
    "a disc": ("ab", ["(a - 1)**2 + (b - 2)**2 < 0.011**2"], -2.5, 1 + 0.011 * np.array([-0.878, 0.878])),
    "a slab": ("ab", ["-1e-5 < a - b < 1e-5"], np.log(np.sqrt(np.pi) / 20), np.array([-Z95, Z95]) / np.sqrt(2)),
    "ten in order": (
        "abcdefghij",
        [" < ".join("abcdefghij")],
        5 * np.log(2 * np.pi / 400),
        stats.norm.ppf(1 - (1 - TAILS) ** 0.1),
    ),
    "twenty signs": (
        [*"abcdefghijklmnopqrst"],
        [f"{name} > 0" for name in "abcdefghijklmnopqrst"],
        10 * np.log(2 * np.pi / 400),
        stats.norm.ppf((1 + TAILS) / 2),
    ),
}


@pytest.mark.parametrize("region", SMALL)
def test_a_millionth_of_the_box(region):
    names, require, log_evidence, bounds = SMALL[region]
    problem = measured(names, require)
    result = fit(problem, "nested")
    assert AllowedRegion.of(problem.parameters).log_share < np.log(1.1e-6)
    assert_evidence(result, log_evidence)
    assert_bounds(result, "a", bounds)
    assert len(result.verdict.marked(ON_INEQUALITY)) == len(names)


@pytest.mark.parametrize("method", ["nested", "linear"])
def test_two_small_islands_are_weighed_by_their_areas(method):
    result = fit(measured("ab", ["minimum(hypot(a - 1, b) / 0.005, hypot(a + 1, b) / 0.01) < 1"]), method)
    assert np.mean(result["a"] > 0) == pytest.approx(0.2, abs=0.02) and result.verdict.trusted
    if method == "nested":
        assert_evidence(result, -0.5)


def test_a_pairwise_fit_finds_a_small_disc_far_from_the_sm():
    result = fit(measured("ab", ["(a - 8)**2 + (b + 5)**2 < 1e-4"], data=[8.0, -5.0]), "pairwise")
    assert_bounds(result, "a", 8 + 0.01 * np.array([-0.878, 0.878]))
    assert_evidence(result, 0)


@pytest.mark.parametrize(
    ("require", "share"),
    [
        (["a * b >= c**2"], 2 / 9),
        (["a > b > c"], 1 / 6),
        (["radius < 5", "c ≥ 0"], np.pi / 32),
        (["g > 1", "fixed > 1"], stats.norm.sf(1)),
        (["abs(a) <= a"], 1 / 2),
        (["sqrt(a) < 2"], 1 / 5),
        (["a > 9.9", "b > a", "c > b"], 0.005**3 / math.factorial(3)),
    ],
)
def test_the_share_of_the_priors(require, share):
    coefficients = dict.fromkeys("abc", Coefficient(min=-10, max=10)) | {
        "g": Coefficient(mean=0, sigma=1),
        "fixed": Coefficient(value=2),
        "radius": Coefficient(expression="hypot(a, b)"),
    }
    parameters = Parameters(coefficients, require)
    region = AllowedRegion.of(parameters)
    assert region.log_share == pytest.approx(np.log(share), abs=4 * region.error + 1e-4)
    assert region.error < 0.02 and not region.doubt
    assert parameters.inequalities.allow(region.draw(100, np.random.default_rng(0))).all()


@pytest.mark.parametrize(
    ("require", "message"),
    [
        (["b > 0", "a > 11"], r"'a > 11' leaves no room"),
        (["a > b + 1", "c > 0", "b > a"], r"together, 'a > b \+ 1' and 'b > a' leave no room"),
        (["a >= b", "a <= b"], "leave no room"),
        (["c**2 <= 0"], "leaves no room"),
        (["1 > 2"], "'1 > 2' leaves no room"),
        (["a == b"], "not an inequality"),
        (["a => b"], "not an inequality"),
        (["a + b"], "not an inequality"),
        (["a >"], "not an inequality"),
        (["A > 0"], "'A' is not under .* Did you mean 'a'"),
        (["a^2 > 1"], r"prior.require: 'a\^2' may hold only"),
    ],
)
def test_bad_inequalities_are_refused(require, message):
    with pytest.raises(bayesfit.InputError, match=message):
        measured("abc", require)


@pytest.mark.parametrize("method", ["nested", "linear", "individual"])
def test_a_far_inequality_changes_only_the_evidence(method):
    result, plain = (fit(measured("ab", require), method) for require in (["a + b > -8"], []))
    assert not result.verdict.marks and result.verdict.trusted
    assert_bounds(result, "a", [-Z95, Z95])
    if method == "individual":
        assert result.bayes_factor().log_factor - plain.bayes_factor().log_factor == pytest.approx(
            np.log(20 / 18), abs=1e-3
        )


def test_only_the_bounds_that_an_inequality_moves_are_marked():
    terms = {"a": [1, 0, 0, 1], "tight": [0, 300, 0, 0], "apart": [0, 0, 1, 0], "dragged": [0, 0, 0, 1]}
    problem = bayesfit.Problem.from_arrays(
        np.zeros(4), terms, dict.fromkeys(terms, BOX), errors=1.0, require="a + tight > 0"
    )
    assert sorted(fit(problem, "nested").verdict.marked(ON_INEQUALITY)) == ["a", "dragged"]


def test_a_derived_quantity_has_a_physical_range_and_need_be_defined_only_there():
    derived = {"rate": {"expression": "1 + a"}, "root": {"expression": "sqrt(rate)"}}
    result = fit(measured("a", ["0 <= rate <= 1"], coefficients=derived), "nested")
    assert_bounds(result, "a", stats.truncnorm(-1, 0).ppf(TAILS))
    assert_evidence(result, np.log(np.sqrt(2 * np.pi) * (0.5 - stats.norm.cdf(-1))))
    assert np.isfinite(result["root"]).all() and ON_INEQUALITY in result.verdict.marks["rate"]


def test_a_scan_and_the_best_fit_stay_in_the_region():
    """The data lie at -1, -1. With b at its best, chi2 rises by 2 a^2 along the wall."""
    problem = measured("ab", ["a + b > 0"], data=[-1.0, -1.0])
    found = scan(problem)
    assert found.profile["a"].intervals()[0][0] == pytest.approx(-Z95 / np.sqrt(2), abs=0.01)
    assert found.individual["a"].intervals() == [pytest.approx((0, np.sqrt(1 + Z95**2) - 1), abs=0.01)]
    assert ON_INEQUALITY in found.verdict.marks["a"] and found.verdict.trusted
    assert fit(problem, "nested").best_fit().point == pytest.approx([0, 0], abs=1e-3)


@pytest.mark.parametrize("method", ["nested", "individual"])
def test_a_python_term_is_called_only_in_the_region(project, method):
    (project.folder / "term.py").write_text("def chi2(c):\n    assert (c['c'] >= 0).all()\n    return 2 * c['c']\n")
    extra = {"own": {"file": "term.py", "function": "chi2"}}
    result = fit(project.dataset().problem(extra=extra, prior={"require": "c > 0"}), method)
    assert_bounds(result, "c", stats.truncnorm(1, 11, loc=-1).ppf(TAILS))
    assert_evidence(result, np.log(np.sqrt(2 * np.pi) * stats.norm.sf(1) / 10) + 0.5)
    assert result.distribution.best_point == pytest.approx([0], abs=1e-3)


def test_replicas_stay_in_the_region():
    result = fit(measured("ab", ["a + b > 0"]), "replicas", replicas=300)
    assert (result["a"] + result["b"]).min() >= 0 and ON_INEQUALITY in result.verdict.marks["a"]


def test_a_calibration_draws_its_truths_from_the_region():
    problem = measured("ab", ["a + b > 0"], coefficients={"a": (-2, 2), "b": (-2, 2)})
    drawn = truths(problem, None, 4000, np.random.default_rng(0))
    assert drawn.sum(axis=1).min() >= 0 and drawn.mean() == pytest.approx(2 / 3, abs=0.03)
    problem = problem.with_settings(problem.settings.model_copy(update={"method": "linear", "samples": 1000}))
    assert not calibrate(problem, 100, 0, Executor()).miscalibrated
    with pytest.raises(bayesfit.InputError, match="'a \\+ b > 0' leaves no room for that truth"):
        calibrate(problem, 10, 0, Executor(), {"a": -1.0})


def test_a_mass_scan_marks_a_limit_that_an_inequality_sets(project):
    coefficients = {"m": {"min": 0.1, "max": 10.0}, "c": {"expression": "1 / m**2"}}
    config = project.dataset().config(coefficients=coefficients, prior={"require": "c < 0.25"})
    found = bayesfit.mass_scan(config, mass="m", jobs=1)
    assert found.limit == pytest.approx(2, rel=1e-4) and ON_INEQUALITY in found.result.verdict.marks["m"]


def test_they_are_stored_merged_and_joined(project, tmp_path):
    config = project.dataset().config(prior={"require": ["c > 0"]})
    assert "c > 0" in command("check", config).stdout
    whole = bayesfit.run(config, seed=1, jobs=1)
    parts = [tmp_path / f"{part}.h5" for part in range(4)]
    for part, path in enumerate(parts):
        bayesfit.run(config, path, seed=1, jobs=1, part=part)
    merged = bayesfit.merge(parts)
    assert (merged.log_evidence, merged.verdict) == (whole.log_evidence, whole.verdict)
    assert_evidence(merged, np.log(np.sqrt(2 * np.pi) / 20))
    assert merged.problem.fingerprint == whole.problem.fingerprint != project.problem().fingerprint
    assert (measured("a", ["a < 1"]) + merged.problem).parameters.require == ("a < 1", "c > 0")
    with pytest.raises(bayesfit.InputError, match=r"would ignore prior\.require"):
        bayesfit.run(merged.problem, method="linear", ignore_limits=True)


def test_room_is_found_between_two_walls_of_a_parameter_with_a_vast_prior():
    """b swings across its thin slab, and would take every step if m never got its turn."""
    coefficients = {
        "m": Coefficient(min=1.086, max=21.7),
        "b": Coefficient(min=-7e4, max=7e4),
        "a": Coefficient(expression="110.1 / m**2"),
    }
    parameters = Parameters(coefficients, ["-0.034 <= b <= 0.045", "a**2 + b**2 <= 0.454**2"])
    points = allowed_points(parameters)
    assert len(points) > 100 and parameters.inequalities.allow(points).all()


def test_an_expression_that_ends_where_a_linearised_fit_reaches_is_named():
    coefficients = {"a": BOX, "b": BOX, "u": {"expression": "sqrt(0.5 + a)"}}
    terms = {"u": [1.0, 0.0], "b": [0.0, 1.0]}
    problem = bayesfit.Problem.from_arrays([0.7, 0.0], terms, coefficients, errors=1.0, require=["abs(b) < 1e-3"])
    with pytest.raises(bayesfit.InputError, match="u is not defined everywhere"):
        fit(problem, "iterative")


@pytest.mark.parametrize("names", ["a", "ab"])
def test_a_sliver_along_a_limit_of_the_prior(names):
    """a is flat in the sliver, where its likelihood is one."""
    result = fit(measured(names, ["a < 2e-5"], coefficients={"a": (0, 20)}), "nested")
    assert_bounds(result, "a", 2e-5 * TAILS)
    assert_evidence(result, (len(names) - 1) * np.log(np.sqrt(2 * np.pi) / 20))
