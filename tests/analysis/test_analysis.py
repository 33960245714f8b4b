"""Bounds, chi2, Fisher information and PCA, against what is known independently."""

import doctest
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesfit
from bayesfit.analysis.pca import component_bounds, pca
from bayesfit.analysis.scope import NoMeaning
from bayesfit.model.python_term import PythonTerm
from bayesfit.result.verdict import Verdict
from tests.conftest import ROOT, toy


def with_samples(problem, points):
    return bayesfit.Posterior(problem, "nested", 1, Verdict(), problem.parameters.values(points))


def mean_hessian(chi2, points, steps):
    """Of chi2 / 2, by central differences with Richardson's correction, which is exact for a quartic."""

    def differences(h):
        moves = np.diag(h)
        corners = [(a * b, a * moves[:, None] + b * moves) for a in (1, -1) for b in (1, -1)]
        total = sum(sign * chi2((points[:, None, None] + move).reshape(-1, len(h))) for sign, move in corners)
        return total.reshape(len(points), len(h), len(h)).mean(axis=0) / (8 * np.outer(h, h))

    return (4 * differences(steps) - differences(2 * steps)) / 3


@given(st.integers(0, 10**6), st.sampled_from(["2 * a - b + 1", "a**2 * sin(b)", "0.7"]))
def test_fisher_information_is_the_mean_hessian(seed, expression):
    rng = np.random.default_rng(seed)
    terms = {key: rng.normal(size=5) for key in ("SM", "a", "b", "d", "a*a", "a*b", "b*d", "d*d")}
    root, coefficients = rng.normal(size=(5, 8)), {"a": (-9, 9), "b": (-9, 9), "d": {"expression": expression}}
    problem = bayesfit.Problem.from_arrays(rng.normal(size=5), terms, coefficients, covariance=root @ root.T)
    points = rng.normal(0.3, 0.7, size=(30, 2))
    fisher, expected = with_samples(problem, points).fisher(), mean_hessian(problem.chi2, points, np.full(2, 2e-3))
    assert fisher.total == pytest.approx(expected, abs=1e-6 * np.abs(expected).max())
    assert fisher.datasets.total[0] == pytest.approx(fisher.total.diagonal(), rel=1e-6)


def test_fisher_information_of_the_global_fit_is_the_mean_hessian(global_fit):
    problem, samples = global_fit.problem, global_fit.samples[:, :51]
    direction = np.random.default_rng(0).normal(size=51) * samples.std(axis=0)  # one direction, over every sample
    means = [problem.chi2(samples + step * direction).mean() for step in range(-2, 3)]
    expected = np.dot([-1, 16, -30, 16, -1], means) / 24
    assert direction @ global_fit.fisher().total @ direction == pytest.approx(expected, rel=1e-7)
    few = with_samples(problem, samples[:2]).fisher().total  # and every entry, over a few
    scale = np.sqrt(np.abs(np.outer(few.diagonal(), few.diagonal())))
    assert few / scale == pytest.approx(mean_hessian(problem.chi2, samples[:2], samples.std(axis=0)) / scale, abs=1e-6)


@pytest.mark.parametrize("order", [1, -1])
def test_two_datasets_carry_their_own_information(project, order):
    for name, slope in [("weak", 1.0), ("strong", 10.0)][::order]:
        project.dataset(name, table={"c": [slope]})
    fisher = bayesfit.run(project.problem(), method="linear").fisher()
    assert dict(zip(fisher.datasets.labels, fisher.datasets.total[:, 0], strict=True)) == {"weak": 1, "strong": 100}
    assert fisher.datasets.shares()[::order, 0] == pytest.approx([100 / 101, 10000 / 101])
    assert fisher.datasets.shares("dataset") == pytest.approx(100)
    assert not fisher.quadratic.any() and fisher.cramer_rao == pytest.approx(1 / 101)
    assert fisher.distance([1], [3]) == pytest.approx(2 * np.sqrt(101))


def test_negative_information_is_shown_and_not_inverted():
    problem, grid = toy({"c*c": 1}, {"c": (-0.5, 0.5)}, 1.0), np.linspace(-0.5, 0.5, 100_001)
    cumulative = np.cumsum(np.exp(-problem.chi2(grid[:, None]) / 2))
    points = np.interp((np.arange(5000) + 0.5) / 5000, cumulative / cumulative[-1], grid)
    fisher = with_samples(problem, points[:, None]).fisher()
    assert fisher.total[0, 0] == pytest.approx(-1.47, abs=0.005)
    assert fisher.datasets.quadratic == pytest.approx(fisher.total) and not fisher.linear.any()
    assert fisher.cramer_rao is None
    assert (fisher.distance([0.5], [0.25]), fisher.distance([0], [0.5])) == pytest.approx((0.25, 0))


def test_correlated_datasets_use_their_own_blocks(project):
    shared = {"num_sys": 1, "systematics": [[1.0]], "sys_names": ["LUMI"], "sys_type": ["ADD"]}
    project.dataset("one", (2.0,), measurement=shared).dataset("two", (4.0,), measurement=shared)
    result = bayesfit.run(project.problem(), method="linear")
    chi2, inverse = result.chi2(), np.linalg.inv([[2, 1], [1, 2]])
    assert chi2.sm == pytest.approx([2, 8]) and chi2.best_fit == pytest.approx([0.5, 0.5])
    assert chi2.total_sm == pytest.approx(np.array([2, 4]) @ inverse @ [2, 4])
    assert "do not sum" in chi2.notes[0]
    assert result.chi2("group").sm == pytest.approx([chi2.total_sm]) and not result.chi2("group").notes
    assert result.fisher().datasets.total == pytest.approx(0.5)
    assert result.fisher().groups.total == pytest.approx(inverse.sum())


def test_a_gaussian_posterior_gives_its_known_numbers():
    table = np.array([[1.0, 1], [0, 1]])
    problem = toy({"a": table[:, 0], "b": table[:, 1]}, {"a": (-20, 20), "b": (-20, 20)}, [3.0, 1.0])
    nested, exact = (bayesfit.run(problem, method=method, seed=1, jobs=1) for method in ("nested", "linear"))
    for result, error in ((nested, 0.06), (exact, 1e-6)):
        bound = result.summary(0.9)["a"]
        assert (bound.low, bound.high) == pytest.approx(stats.norm.interval(0.9, 2, 2**0.5), abs=2 * error)
        assert (bound.pull, bound.reach) == pytest.approx((2**0.5, (1.959964 * 2**0.5) ** -0.5), abs=error)
        assert result.best_fit().point == pytest.approx([2, 1], abs=1e-4)
        assert result.correlations().matrix[0, 1] == pytest.approx(-(0.5**0.5), abs=error)
        assert result.predictions(0.95).low == pytest.approx(np.array([3, 1]) - 1.959964, abs=2 * error)
        components = result.pca()
        half = np.outer(components.uncertainties, [-1.959964, 1.959964])
        expected = components.best_fit[:, None] + half
        assert component_bounds(result, components) == pytest.approx(expected, abs=2 * error)
    factor = nested.bayes_factor()
    assert factor.log_factor == pytest.approx(np.log(2 * np.pi / 1600) + 5, abs=4 * factor.error[0])


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 6))
def test_principal_components_pair_coefficients_with_observables(seed, points, size):
    rng, rank = np.random.default_rng(seed), min(points, size)
    table, data, names = rng.normal(size=(points, size)), rng.normal(size=points), "abcdef"[:size]
    problem = toy(dict(zip(names, table.T, strict=True)), dict.fromkeys(names, (-1, 1)), data, errors=0.5)
    found, white = pca(problem), 2 * table
    assert found.singular_values[:rank] == pytest.approx(np.linalg.svd(white, compute_uv=False))
    assert found.flat.sum() == size - rank == len(found.flat_directions)
    assert found.components @ white.T == pytest.approx(found.singular_values[:, None] * found.observables, abs=1e-9)
    assert found.best_fit @ found.components == pytest.approx(np.linalg.pinv(table) @ data)
    information, centred = white.T @ white, pca(problem, centred=True)
    expected = np.linalg.svd(information - information.mean(axis=0), compute_uv=False)
    assert centred.singular_values**2 == pytest.approx(expected, abs=1e-9) and centred.flat[-1]


def test_separate_fits_say_why_an_analysis_has_no_meaning():
    result = bayesfit.run(toy({"a": 1, "b*b": 1}, {"a": (-9, 9), "b": (-9, 9)}, 2.0), method="individual")
    for analysis in (result.correlations, result.fisher, result.best_fit, result.predictions):
        with pytest.raises(NoMeaning, match="one coefficient at a time"):
            analysis()
    assert result.chi2().total_sm == 4 and np.isnan(result.chi2().total_best_fit)
    assert result.bayes_factor().log_factor[0] == pytest.approx(np.log(np.sqrt(2 * np.pi) / 18) + 2)


def test_analyses_of_a_file_say_that_they_leave_out_extra_terms(tmp_path):
    problem = replace(toy(), python_terms=(PythonTerm("mine", lambda c: (c["c"] - 2) ** 2),))
    live = bayesfit.run(problem, tmp_path / "fit.h5", seed=1, jobs=1, samples=4000)
    stored = bayesfit.load(tmp_path / "fit.h5")
    assert live.best_fit().point == pytest.approx(1, abs=1e-3) and not live.scan().notes
    assert stored.best_fit().point == pytest.approx(1, abs=0.02)
    assert stored.best_fit().chi2 == pytest.approx(2, abs=1e-3)
    for found in (stored.fisher(), stored.pca(), stored.chi2(), stored.scan()):
        assert "mine" in " ".join(found.notes)
    with pytest.raises(NoMeaning, match="extra likelihood"):
        stored.bayes_factor()


def test_a_fixed_coefficient_does_not_move_the_sm():
    result = bayesfit.run(toy({"c": 1, "d": 1}, {"c": (-9, 9), "d": {"value": 2.0}}, data=3), method="linear")
    assert result.chi2().total_sm == pytest.approx(9)
    assert result.predictions().sm == pytest.approx(0)


@pytest.mark.parametrize("page", ["methods.md", "analysis.md"])
def test_the_docs_sessions_print_what_they_show(page):
    blocks = re.findall(r"^```pycon\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)
    session = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, page, page, 0)
    failures, attempts = doctest.DocTestRunner().run(session)
    assert attempts and not failures
