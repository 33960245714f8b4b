import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

import bayesfit
from bayesfit import InputError
from bayesfit.building.inputs import read_problem
from bayesfit.model.from_arrays import array_parameters
from bayesfit.model.variables import Variables
from bayesfit.studies.masses.scan import mass_scan
from bayesfit.tables.studies import mass_scan_table
from tests.basis.test_running import triple_w
from tests.conftest import command

MASS = {"m": {"min": 0.5, "max": 50.0}}
Z = 1.959963984540054

expressions = st.recursive(
    st.sampled_from(["g", "h", "m", "k", "2", "0.3", "pi"]),
    lambda parts: st.one_of(
        st.builds("({} {} {})".format, parts, st.sampled_from("+-*"), parts),
        st.builds(str.format, st.sampled_from(["(-{})", "({})**2", "({}**2)**0.5", "cos({})", "({} / m)"]), parts),
        st.builds("({} / (1 + {}**2))".format, parts, parts),
    ),
    max_leaves=5,
)


@given(st.lists(expressions, min_size=1, max_size=6))
def test_variables_give_back_every_coefficient(texts):
    derived = {f"c{n}": {"expression": text} for n, text in enumerate([*texts, "c0 * g - 2 * c0"])}
    parameters = array_parameters({"g": (-2, 2), "h": (-2, 2), "m": (1, 3), "k": {"value": -1.5}} | derived)
    variables, names = Variables.of(parameters), tuple(parameters.coefficients)
    points = parameters.prior.draw(20, np.random.default_rng(1))
    ours = np.column_stack([np.ones(20), parameters.values(points, variables.names)]) @ variables.matrix(names).T
    assert ours == pytest.approx(parameters.values(points, names), rel=1e-9, abs=1e-9)


def test_many_coefficients_need_few_variables(project):
    rng = np.random.default_rng(0)
    weights, table = rng.normal(size=(30, 2)), rng.normal(size=(30, 3))
    derived = {
        f"c{n}": {"expression": f"{a} * g**2 / m**2 + 1e-6 * {b} * (g / m)**4"} for n, (a, b) in enumerate(weights)
    }
    project.dataset(data=[0.0] * 3, table=dict(zip(derived, table.tolist(), strict=True)) | {"c0*c1": [1.0] * 3})
    problem = project.problem(coefficients=derived | MASS | {"g": {"min": -3.0, "max": 3.0}})
    values = weights @ [9 / 0.25, 1e-6 * 81 / 0.0625]
    assert len(problem.variable_names) == 4
    assert problem.predict([0.5, 3.0])[0] == pytest.approx(values @ table + values[0] * values[1], rel=1e-12)


def test_a_fit_of_a_coupling_survives_storage(project, tmp_path):
    project.dataset(table={"a": [1.0], "b": [1.0]})
    coefficients = {"g": {"min": 0.0, "max": 3.0}, "a": {"expression": "3 * g**2"}, "b": {"expression": "-2 * g * g"}}
    bayesfit.run(project.config(coefficients=coefficients), tmp_path / "uv.h5", seed=1, jobs=1)
    posterior = bayesfit.load(tmp_path / "uv.h5")
    grid = np.linspace(0, 3, 3001)
    density = np.exp(-(grid**4) / 2)
    assert posterior["g"].mean() == pytest.approx(np.average(grid, weights=density), abs=0.01)
    assert posterior.problem.chi2([2.0]) == pytest.approx([16])


def scan(project, datum=0.0, coefficients=None, model=None, **options):
    project.dataset(data=[datum], table={"c": [1.0]})
    coefficients = MASS | {"c": {"expression": "100 / m**2"}} | (coefficients or {})
    return mass_scan(project.config(coefficients=coefficients, model={"mass": "m"} | (model or {})), jobs=1, **options)


def test_the_limit_does_not_depend_on_the_grid(project):
    for options in ({}, {"masses": [8, 1, 2]}):
        found = scan(project, **options)
        assert found.chi2 == pytest.approx(1e4 / found.masses**4)
        assert (found.limit, found.best_mass) == (pytest.approx(10 / Z**0.5, rel=2e-4), np.inf)
    assert scan(project, level=0.6827).limit == pytest.approx(10, rel=2e-4)


def test_a_range_that_misses_the_limit_says_so(project):
    for masses, message in [([1, 2, 3], "Beyond them, the limit is m > 7.143"), ([20, 30], "There is no 95% limit")]:
        found = scan(project, masses=masses)
        assert found.limit is None
        assert message in str(mass_scan_table(found))


def test_a_signal_between_grid_points_bounds_the_mass_from_both_sides(project):
    found = scan(project, datum=25.0, points=5)
    assert found.best_mass == pytest.approx(2, rel=1e-3)
    assert found.allowed == [pytest.approx((10 / (25 + Z) ** 0.5, 10 / (25 - Z) ** 0.5), rel=3e-4)]
    assert "heavier masses are excluded too" in str(mass_scan_table(found))


def two_roots(project, first, second, error, running=False, coupling=False):
    """(c - first) (c - second) = 0 +- error, where c = 1 / m^2 at 100 GeV. Returns the scan and its exact intervals."""
    table = {"OWWW": [-(first + second) / error], "OWWW*OWWW": [1 / error]}
    project.dataset(data=[-first * second / error], table=table)
    model = {"mass": "m"} | ({"running": {"from_scale": "1000 * m", "to_scale": 100.0}} if running else {})
    coefficients = {"m": {"min": 0.3, "max": 30.0}, "OWWW": {"expression": "1 / m**2"}}
    if coupling:
        project.dataset("other", data=[0.4], table={"Op": [1.0]})
        coefficients["Op"] = {"min": -1.0, "max": 1.0}

    def mass_at(c):
        return brentq(lambda mass: (triple_w(1000 * mass, 100) if running else 1) / mass**2 - c, 0.1, 100)

    ends = np.concatenate([np.roots([1, -first - second, first * second + shift]) for shift in (Z * error, -Z * error)])
    exact = np.sort([mass_at(c) for c in ends]).reshape(2, 2)
    return mass_scan(project.config(coefficients=coefficients, model=model), jobs=1), exact


@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_two_narrow_solutions_within_one_step_of_the_grid(project, seed, running):
    rng = np.random.default_rng(seed)
    first = np.exp(rng.uniform(-4, 1))
    found, exact = two_roots(project, first, first * rng.uniform(1.05, 1.5), 1e-5 * first**2, running)
    assert np.array(found.allowed) == pytest.approx(exact, rel=1e-5)
    assert found.result.verdict.trusted
    assert found.result.verdict.marks["m"] == ["several solutions"]


def test_a_ridge_that_barely_passes_the_threshold_splits_the_masses(project):
    found, exact = two_roots(project, 0.5, 1.5, 0.5**2 / Z / 1.004)
    assert np.array(found.allowed) == pytest.approx(exact, rel=1e-4)


def test_narrow_solutions_are_found_beside_a_coupling(project):
    found, exact = two_roots(project, 0.8, 1.2, 0.004, coupling=True)
    assert np.array(found.allowed) == pytest.approx(exact, rel=1e-4)
    assert found.limit == pytest.approx(0.906, abs=5e-4)


def test_a_stored_scan(project, tmp_path):
    scan(project, output=tmp_path / "scan.h5", level=0.9)
    stored = bayesfit.load(tmp_path / "scan.h5")
    assert stored.bounds() == {"m": (pytest.approx(10 / Z**0.5), np.inf)}
    assert stored.bounds(0.9)["m"][0] == pytest.approx(10 / 1.644854**0.5, rel=1e-5)
    assert (stored.verdict.trusted, stored.best_fit().chi2) == (True, pytest.approx(0))
    assert "7.1" in str(stored)
    assert stored.distribution.separate_best_values == {"m": np.inf}
    with pytest.raises(InputError, match=r"--level 0\.5"):
        stored.bounds(0.5)
    with pytest.raises(InputError, match="best mass alone"):
        stored.scan()
    with pytest.raises(InputError, match="no posterior"):
        stored.correlations()
    with pytest.raises(InputError, match="exists"):
        scan(project, output=tmp_path / "scan.h5")


def test_a_scan_is_judged_by_its_best_point(project):
    assert scan(project, datum=25.0).result.verdict.trusted  # although the SM is excluded
    found = scan(project, datum=-25.0)
    assert not found.result.verdict.trusted
    assert "Do not trust" in str(mass_scan_table(found))


def test_the_best_fit_may_lie_beyond_the_range(project):
    found = scan(project, datum=1.0, masses=[2, 7])
    assert (found.best_mass, found.limit) == pytest.approx((10, 10 / (1 + Z) ** 0.5), rel=2e-4)


def test_a_model_that_ends_with_its_range(project):
    found = scan(project, coefficients={"c": {"expression": "sqrt(50 - m)"}}, points=3)
    assert found.allowed == [pytest.approx((50 - Z**2, 50), rel=2e-4)]


def test_couplings_are_profiled_within_their_priors(project):
    coefficients = {"g": {"min": 0.5, "max": 3.0}, "c": {"expression": "100 * g**2 / m**2"}}
    found = scan(project, datum=1.0, coefficients=coefficients, masses=[1, 10, 40])
    assert found.couplings["g"] == pytest.approx([0.5, 1, 3], rel=1e-3)
    assert found.limit == pytest.approx(5 / (1 + Z) ** 0.5, rel=2e-4)


def test_the_running_starts_at_each_mass(project):
    project.dataset(table={"OWWW": [1.0]})
    model = {"mass": "m", "running": {"from_scale": "1000 * m", "to_scale": 100.0}}
    config = project.config(coefficients=MASS | {"OWWW": {"expression": "100 / m**2"}}, model=model)

    def pull(mass):
        return 100 / mass**2 * triple_w(1000 * mass, 100)

    found = mass_scan(config, [2, 5, 10], jobs=2)
    assert found.chi2 == pytest.approx(pull(found.masses) ** 2, rel=1e-6)
    assert found.limit == pytest.approx(brentq(lambda mass: pull(mass) - Z, 1, 50), rel=2e-4)
    assert read_problem(config, checking=True).chi2([50.0]) == pytest.approx([pull(50) ** 2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mass": "M"}, "Did you mean 'm'"),
        ({"mass": "c"}, "has an expression"),
        ({"masses": [0, 1]}, "above zero"),
        ({"masses": [1, np.nan]}, "NaN"),
        ({"level": 95}, "between 0 and 1"),
        ({"coefficients": {"m": {"min": -1.0, "max": 5.0}}}, "min above zero"),
        ({"model": {"mass": "n"}}, "model.mass: 'n'"),
    ],
)
def test_bad_scans(project, options, message):
    with pytest.raises(InputError, match=message):
        scan(project, **options)


def test_the_command(project):
    config = project.dataset().config(coefficients=MASS | {"c": {"expression": "100 / m**2"}})
    done = command("mass-scan", config, "--mass", "m", "--masses", "5,10", "--format", "json", "-j", 1)
    table = json.loads(done.stdout)
    assert [row["chi2"] for row in table["rows"]] == pytest.approx([16, 1])
    assert "The 95% limit is m > 7.143." in table["notes"]
    assert command("mass-scan", config, "--masses", "5;10").returncode == 2


def scan_of(project, table, entry=None, **sections):
    """c = 1 / m^2, for m from 1 to 10, on one CSV table."""
    (project.folder / "t.csv").write_text(table)
    coefficients = {"m": {"min": 1.0, "max": 10.0}, "c": {"expression": "1 / m**2"}} | sections.pop("coefficients", {})
    datasets = [] if entry is None else [{"name": "t", "measurement": "t.csv"} | entry]
    config = project.config(coefficients=coefficients, data={"datasets": datasets}, model={"mass": "m"}, **sections)
    return mass_scan(config, jobs=1)


@pytest.mark.parametrize("coupling", [{}, {"g": {"min": 0.999999, "max": 1.0}, "c": {"expression": "g / m**2"}}])
@pytest.mark.parametrize("datum", [400.0, 1e-7])
def test_a_best_fit_far_outside_the_range_excludes_all_of_it(project, datum, coupling):
    found = scan_of(project, f"data,error,SM,c\n{datum},{datum / 3},0,1\n", {}, coefficients=coupling)
    exact = (datum * (1 + np.array([Z, -Z]) / 3)) ** -0.5
    assert bayesfit.Posterior.of(found.result).bounds()["m"] == pytest.approx(exact, rel=1e-4)
    assert found.allowed == [] and found.result.verdict.trusted
    assert f"{exact[0]:.4g} to {exact[1]:.4g} is allowed" in str(mass_scan_table(found))


def test_a_mass_whose_count_is_negative_is_excluded_and_marked(project):
    table, entry = "data,SM,c\n0,4,-36\n", {"likelihood": "poisson"}
    found = scan_of(project, table, entry)
    assert found.allowed == [pytest.approx((3, 6 / np.sqrt(4 - Z**2 / 2)), rel=1e-4)]
    assert found.result.verdict.marks == {"m": ["rests on negative counts"]} and found.result.verdict.trusted
    assert not scan_of(project, table, entry | {"negative_counts": "floor"}).result.verdict.trusted


@pytest.mark.parametrize(("end", "limit"), [(0.1, None), (0.5, (0.1 * Z) ** -0.5)])
def test_a_tables_edge_is_no_limit(project, end, limit):
    rows = "".join(f"{c},{(c / 0.1) ** 2}\n" for c in np.linspace(0, end, 11))
    found = scan_of(project, f"c,chi2\n{rows}", extra={"k": {"curve": "t.csv"}})
    assert found.limit == (limit and pytest.approx(limit, rel=1e-4))
    assert ("at a curve's edge" in found.result.verdict.marks.get("m", ())) == (limit is None)
    assert ("ends before it excludes" in str(mass_scan_table(found))) == (limit is None)


def test_a_stored_scans_problem_is_refused_at_any_other_mass(project, tmp_path):
    made = scan(project, datum=25.0, output=tmp_path / "scan.h5").result.problem
    for problem in (made, bayesfit.load(tmp_path / "scan.h5").problem):
        assert problem.chi2([problem.held_mass[1]]) == pytest.approx([0], abs=1e-6)
        for use in (lambda p: p.chi2([5.0]), lambda p: p.predict([5.0]), bayesfit.run, lambda p: p + p):
            with pytest.raises(InputError, match="best mass alone"):
                use(problem)
