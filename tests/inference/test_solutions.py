"""Solutions that are narrow, many or hidden must all be found and weighed."""

import numpy as np
import pytest
from hard_problems import KINDS, errors_of, hard_problem
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from scipy.special import logsumexp

import bayesfit
from bayesfit.inference.minimise.descent import curvature, descend
from bayesfit.inference.minimise.search import find_solutions
from bayesfit.result.verdict import SOLUTION_BEYOND
from tests.conftest import toy


def fit(problem, seed=1, **settings):
    return bayesfit.run(problem, seed=seed, jobs=1, **settings)


def followers(count, measured):
    """a is 0 or 4. Each b is measured loosely, and a * b precisely. Returns the problem, ln Z and the mass at 4."""
    rows = np.eye(1 + 2 * count)
    terms = {"a": -4 * rows[0], "a*a": rows[0]}
    for i in range(count):
        terms |= {f"b{i}": rows[1 + i], f"a*b{i}": rows[1 + count + i]}
    data, errors = np.repeat([0, 0, measured], [1, count, count]), np.repeat([0.04, 1, 0.06], [1, count, count])
    problem = toy(terms, dict.fromkeys(["a", *(f"b{i}" for i in range(count))], (-9, 9)), data, errors)
    a = np.linspace(-1, 5, 600_001)
    precision = 1 + (a / 0.06) ** 2
    each = np.log(2 * np.pi / precision) - (measured / 0.06) ** 2 / precision
    log_density = 0.5 * (count * each - ((a**2 - 4 * a) / 0.04) ** 2)
    log_z = logsumexp(log_density) + np.log(1e-5) - (count + 1) * np.log(18)
    return problem, log_z, np.exp(logsumexp(log_density[a > 2]) - logsumexp(log_density))


@pytest.mark.parametrize(("count", "measured"), [(3, 0.3), (6, 0.23), (4, 0.19)])
def test_a_narrow_solution_that_no_line_leads_to(count, measured):
    problem, log_z, share = followers(count, measured)
    posterior = fit(problem)
    assert (posterior["a"] > 2).mean() == pytest.approx(share, abs=0.015)
    assert posterior.log_evidence == pytest.approx(log_z, abs=4 * posterior.log_evidence_error)
    assert posterior.log_evidence_error < 0.1
    # The nested runs' own points hold the solution, and not only the chains.
    points = posterior.group("nested")
    assert np.exp(points["log_weights"]) @ (points["points"][:, 0] > 2) == pytest.approx(share, abs=0.06)
    assert posterior.verdict.trusted


@pytest.mark.parametrize(("name", "log_z"), [("missed", -26.73), ("lnz", -40.10)])
def test_the_reported_faults(shared, name, log_z):
    posterior = fit(shared / f"faults/solutions/{name}.toml")
    assert posterior.bounds()["a"] == pytest.approx((4.98, 5.02), abs=0.002)
    assert posterior.log_evidence == pytest.approx(log_z, abs=0.1)
    assert posterior.verdict.trusted


@pytest.mark.parametrize("rotated", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_random_hard_problems(kind, rotated):
    exact = hard_problem(kind, seed=7, size=6, rotated=rotated)
    posterior = fit(exact.problem)
    distance, pull = errors_of(posterior, exact)
    assert distance < 0.025
    assert abs(pull) < 4
    assert posterior.verdict.trusted


@pytest.mark.parametrize("seed", [50, 71])
def test_small_twin_solutions_behind_low_walls_are_all_sampled(seed):
    exact = hard_problem("several narrow", seed=63)  # eight pairs, with 3% of the mass in their second halves
    distance, _ = errors_of(bayesfit.run(exact.problem, seed=seed, jobs=1), exact)
    assert distance < 0.02


def test_walkers_in_a_false_minimum_do_not_spoil_the_evidence():
    exact = hard_problem("many roots", seed=1030)  # cooling ends in a minimum with chi2 = 1e8
    posterior = bayesfit.run(exact.problem, seed=1030, jobs=1)
    assert posterior.log_evidence == pytest.approx(exact.log_z, abs=0.2)
    assert posterior.verdict.trusted


def signs(size):
    """Each c**2 = 1, which makes 2**size equal solutions."""
    terms = {f"c{i}*c{i}": row for i, row in enumerate(np.eye(size))}
    return toy(terms, {f"c{i}": (-3, 3) for i in range(size)}, np.ones(size), 0.01)


def test_the_search_goes_on_while_it_finds_solutions():
    few, many = (find_solutions(signs(size), np.random.default_rng(0)) for size in (2, 8))
    assert (len(few.found), len(many.found)) == (4, 256)
    assert few.complete and many.complete
    assert many.starts > 2 * few.starts
    assert many.shares == pytest.approx(np.full(256, 1 / 256), rel=0.01)


def test_the_floor_of_a_ring_is_not_endless_solutions():
    ring = toy({"a*a": 1, "b*b": 1}, {"a": (-2, 2), "b": (-2, 2)}, 1, 0.001)
    assert find_solutions(ring, np.random.default_rng(0)).complete


@pytest.mark.parametrize("method", ["nested", "iterative"])
def test_a_search_that_stops_early_fails_the_verdict(method):
    verdict = fit(signs(8), method=method, starts=2, samples=1000).verdict
    assert "solutions" in verdict.headline


def test_solutions_are_ranked_by_mass():
    # At a = -1 chi2 is lower by 1, but b is ten times narrower.
    terms = {"a*a": [1, 0, 0], "a": [0, 0.5, 0], "b": [0, 0, 5.5], "a*b": [0, 0, -4.5]}
    solutions = find_solutions(
        toy(terms, {"a": (-3, 3), "b": (-90, 90)}, [1, -0.5, 0], [0.01, 1, 1]), np.random.default_rng(0)
    )
    assert solutions.points[:, 0] == pytest.approx([1, -1], abs=1e-3)
    assert solutions.best == 1
    assert solutions.shares[0] / solutions.shares[1] == pytest.approx(10 * np.exp(-0.5), rel=0.01)


@pytest.mark.parametrize(("low", "marked"), [(-0.6, ["a"]), (-1.5, [])])
def test_a_solution_just_beyond_a_limit_is_marked(low, marked):
    problem = toy({"a": [1, 0], "a*a": [1, 0], "b": [0, 1]}, {"a": (low, 0.6), "b": (-1, 1)}, [0, 0], [0.02, 1])
    assert fit(problem, samples=2000).verdict.marked(SOLUTION_BEYOND) == marked


def test_the_global_fit_marks_its_flipped_yukawa_couplings(global_fit):
    assert "Obp" in global_fit.verdict.marked(SOLUTION_BEYOND)


def random_problem(rng):
    terms = {key: rng.normal(size=7) * (rng.random(7) < 0.7) for key in ("a", "b", "c", "a*a", "a*b", "b*c", "c*c")}
    return toy(terms, {"a": (-2, 1), "b": (0, 3), "c": {"mean": 0.3, "sigma": 1}}, rng.normal(size=7))


@given(st.integers(0, 2**32))
def test_no_other_minimiser_gets_lower_from_a_minimum(seed):
    rng = np.random.default_rng(seed)
    problem = random_problem(rng)
    [point], [value], [converged] = descend(problem, problem.prior.draw(1, rng))
    other = optimize.minimize(
        lambda x: problem.chi2(x)[0] + problem.prior.chi2(x), point, bounds=np.transpose(problem.prior.box)
    )
    assert converged
    assert other.fun > value - 1e-4


@given(st.integers(0, 2**32))
def test_the_compiled_derivatives_match_differences(seed):
    rng = np.random.default_rng(seed)
    problem = random_problem(rng)
    [point], steps = problem.prior.draw(1, rng), 1e-5 * np.eye(3)
    gradient, _, hessian = curvature(problem, point)
    above, below = (problem.chi2(x) + problem.prior.chi2(x) for x in (point + steps, point - steps))
    assert gradient == pytest.approx((above - below) / 4e-5, rel=1e-5, abs=1e-5)
    columns = [curvature(problem, point + step)[0] - curvature(problem, point - step)[0] for step in steps]
    assert hessian == pytest.approx(np.array(columns) / 2e-5, rel=1e-5, abs=1e-5)
