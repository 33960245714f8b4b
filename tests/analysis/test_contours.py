import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

import bayesfit
from bayesfit.analysis.contours import contours
from bayesfit.result.result import Result
from bayesfit.result.verdict import Verdict
from tests.conftest import toy

WIDE = {"a": (-1e9, 1e9), "b": (-1e9, 1e9)}


def sampled(points, coefficients=WIDE):
    """A result that holds these samples of the free parameters."""
    problem = toy({"a": 1.0, "b": 1.0}, coefficients)
    return Result(problem, "nested", 0, Verdict(), problem.parameters.values(points))


def inside(paths, points):
    return sum(Path(path).contains_points(points).astype(int) for path in paths) % 2 == 1


def gaussian(rng, n):
    return rng.normal(size=(n, 2))


def correlated(rng, n):
    return rng.multivariate_normal([1, -2], [[1, 0.999], [0.999, 1]], n)


def blobs(rng, n):
    return gaussian(rng, n) + np.outer(rng.random(n) < 0.3, [5, 3])


def distant_blobs(rng, n):
    return gaussian(rng, n) * [1e-4, 1] + np.outer(rng.random(n) < 0.3, [2, 0])


def ring(rng, n):
    angle, radius = rng.uniform(0, 2 * np.pi, n), rng.normal(1, 0.01, n)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def against_edges(rng, n):
    return np.abs(gaussian(rng, n))


def long_tails(rng, n):
    return rng.standard_t(2, (n, 2))


@pytest.mark.parametrize("draw", [gaussian, correlated, blobs, distant_blobs, ring, against_edges, long_tails])
def test_contours_hold_their_share_of_fresh_samples(draw):
    rng = np.random.default_rng(1)
    priors = {"a": (0, 10), "b": (0, 10)} if draw is against_edges else WIDE
    regions, fresh = contours(sampled(draw(rng, 20000), priors), "a", "b"), draw(rng, 20000)
    for level in (0.68, 0.95):
        assert inside(regions[level], fresh).mean() == pytest.approx(level, abs=0.015)


@given(st.floats(-6, 6), st.floats(-6, 6), st.floats(-0.9999, 0.9999))
def test_a_gaussian_gives_the_right_radii_in_any_units(log_a, log_b, correlation):
    factor = np.diag([10**log_a, 10**log_b]) @ np.linalg.cholesky([[1, correlation], [correlation, 1]])
    regions = contours(sampled(gaussian(np.random.default_rng(2), 30000) @ factor.T), "a", "b")
    for level, radius in {0.68: 1.51, 0.95: 2.45}.items():
        [path] = regions[level]
        assert np.hypot(*np.linalg.solve(factor, path.T)) == pytest.approx(radius, rel=0.05)


def test_contours_meet_the_prior_edge_and_do_not_cross_it():
    result = sampled(against_edges(np.random.default_rng(3), 30000), {"a": (0, 10), "b": (0, 10)})
    for [path], radius in zip(contours(result, "a", "b").values(), (1.51, 2.45), strict=True):
        assert path.min(axis=0).tolist() == [0, 0]
        assert path.max(axis=0) == pytest.approx(radius, rel=0.05)  # they do not curl back near the edge


def test_a_fitted_ring_is_thin_and_excludes_the_origin():
    problem = toy({"a*a": 1.0, "b*b": 1.0}, {"a": (-2, 2), "b": (-2, 2)}, data=1.0, errors=0.02)
    paths = contours(bayesfit.run(problem, seed=1, jobs=1), "a", "b")[0.95]
    assert not inside(paths, [[0, 0]])[0]
    assert np.abs(np.hypot(*np.vstack(paths).T) - 1).max() < 0.03  # the exact half-width is 0.0196


def test_dependent_and_fixed_coefficients_give_curves():
    definitions = {"a": (-9, 9), "b": {"expression": "2 * a"}, "c": {"expression": "a**2"}, "d": {"value": 3.0}}
    result = sampled(np.random.default_rng(4).normal(size=(30000, 1)), definitions)
    for name, expected in {"b": lambda a: 2 * a, "c": np.square, "d": lambda a: 3 + 0 * a}.items():
        [path] = contours(result, "a", name)[0.95]
        assert path[:, 1] == pytest.approx(expected(path[:, 0]), abs=1e-4)
        assert [path[:, 0].min(), path[:, 0].max()] == pytest.approx([-1.96, 1.96], abs=0.08)


def test_proportional_sums_of_two_parameters_give_a_line():
    definitions = WIDE | {"s": {"expression": "0.1 * a + b"}, "t": {"expression": "1 - 3.3 * s"}}
    [path] = contours(sampled(gaussian(np.random.default_rng(5), 9000), definitions), "s", "t")[0.68]
    assert path[:, 1] == pytest.approx(1 - 3.3 * path[:, 0])


def test_swapping_the_axes_mirrors_the_region():
    result = sampled(blobs(np.random.default_rng(6), 5000))
    one, other = (np.vstack(contours(result, *pair)[0.95]) for pair in ("ab", "ba"))
    assert {tuple(point) for point in one} == {tuple(point[::-1]) for point in other}


def plane(method, terms=None, **coefficients):
    """a + b = 3 +- 1 and b = 1 +- 0.1."""
    terms = terms or {"a": [1.0, 0.0], "b": [1.0, 1.0]}
    problem = toy(terms, {"a": (-20, 20), "b": (-20, 20)} | coefficients, data=[3.0, 1.0], errors=[1.0, 0.1])
    return bayesfit.run(problem, method=method, seed=1, jobs=1)


@pytest.mark.parametrize("method, tolerance", [("linear", 1e-9), ("iterative", 1e-6), ("pairwise", 0.06)])
def test_contours_of_a_linear_model_lie_at_the_right_chi2(method, tolerance):
    result = plane(method)
    for level, [path] in contours(result, "a", "b", [0.5, 0.95]).items():
        assert result.problem.chi2(path) == pytest.approx(-2 * np.log(1 - level), rel=tolerance)


def test_a_linear_fit_of_proportional_coefficients_gives_their_interval():
    result = plane("linear", c={"expression": "2 * a"})
    [path] = contours(result, "a", "c")[0.95]
    assert path[:, 1] == pytest.approx(2 * path[:, 0])
    assert (path[:, 0].min(), path[:, 0].max()) == pytest.approx(result.bounds()["a"])


def test_fits_without_a_closed_region_say_why():
    with pytest.raises(bayesfit.InputError, match="flat direction"):
        flat = toy({"a": 1.0, "b": 1.0}, dict.fromkeys("ab", (-9, 9)))
        contours(bayesfit.run(flat, method="linear", ignore_limits=True), "a", "b")
    with pytest.raises(bayesfit.InputError, match="individual fits have no contours"):
        contours(plane("individual"), "a", "b")


def test_bad_names_and_levels_are_refused(synthetic):
    with pytest.raises(bayesfit.InputError, match="Did you mean 'OtG'"):
        contours(synthetic, "otg", "OtW")
    with pytest.raises(bayesfit.InputError, match="between 0 and 1"):
        contours(synthetic, "OtG", "OtW", [95])
