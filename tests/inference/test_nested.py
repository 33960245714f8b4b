import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import bayesfit
from bayesfit.inference.nested.evidence import integrate
from bayesfit.model.python_term import PythonTerm
from bayesfit.result.marginal import SampleMarginal
from bayesfit.result.verdict import CUT_BY_PRIOR, SEVERAL_SOLUTIONS, UNCONSTRAINED
from tests.conftest import toy


def fit(problem, seed=1, **settings):
    return bayesfit.run(problem, seed=seed, jobs=1, **settings)


def assert_evidence(posterior, exact):
    assert posterior.log_evidence_error < 0.3
    assert posterior.log_evidence == pytest.approx(exact, abs=3.5 * posterior.log_evidence_error)


def assert_matches_quadrature(problem, posterior):
    """Marginals and the evidence, against a midpoint sum over the prior."""
    size = len(problem.free)
    count = int(1_500_000 ** (1 / size))
    axes = problem.prior.quantile((np.arange(count)[:, None] + 0.5) / count).T
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    likelihood = np.exp(-problem.chi2(grid.reshape(-1, size)) / 2).reshape(grid.shape[:-1])
    assert_evidence(posterior, np.log(likelihood.mean()))
    for index, name in enumerate(problem.free):
        mass = np.moveaxis(likelihood, index, 0).reshape(count, -1).sum(axis=1) / likelihood.sum()
        assert np.abs(SampleMarginal(posterior[name]).cdf(axes[index]) - (np.cumsum(mass) - mass / 2)).max() < 0.02
    assert posterior.verdict.trusted


def rotated(forms, size, seed):
    """Terms for one point per (linear, quadratic) form in y, where y is a random rotation of c."""
    rotation = stats.ortho_group.rvs(size, random_state=seed)
    linear = np.array([form[0] for form in forms]) @ rotation
    quadratic = np.array([rotation.T @ (form[1] + form[1].T) @ rotation / 2 for form in forms])
    terms = {f"c{i}": linear[:, i] for i in range(size)}
    pairs = zip(*np.triu_indices(size), strict=True)
    return terms | {f"c{i}*c{j}": quadratic[:, i, j] * (1 if i == j else 2) for i, j in pairs}, rotation


def test_a_seed_repeats_and_leaves_the_global_generator_alone():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first, again, other = (fit(toy(), seed, live_points=200) for seed in (5, 5, 6))
    assert np.array_equal(np.random.get_state()[1], before)  # noqa: NPY002
    assert np.array_equal(first.samples, again.samples)
    assert first.log_evidence == again.log_evidence
    assert not np.array_equal(first.samples, other.samples)


def test_a_wide_prior_reloaded_from_hdf5(tmp_path):
    fit(toy(coefficients={"c": (-1e4, 1e4)}), output=tmp_path / "fit.h5")
    posterior = bayesfit.load(tmp_path / "fit.h5")
    assert posterior.bounds(0.95)["c"] == pytest.approx((-1.96, 1.96), abs=0.002)
    assert_evidence(posterior, np.log(np.sqrt(2 * np.pi) / 2e4))
    assert posterior.verdict.trusted
    assert not posterior.verdict.marks


def test_what_the_prior_sets_is_marked():
    coefficients = {
        "flat": (-10, 10),
        "cut": (-1, 1),
        "good": (-10, 10),
        "gaussian": {"mean": 0, "sigma": 1},
        "twice": {"expression": "2 * cut"},
        "square": {"expression": "flat**2"},
        "minus": {"expression": "-good"},
    }
    posterior = fit(toy({"flat": [0, 0], "cut": [1, 0], "good": [0, 1], "gaussian": [0, 0]}, coefficients, [0, 0]))
    assert posterior.verdict.marked(UNCONSTRAINED) == ["flat", "gaussian", "square"]
    assert posterior.verdict.marked(CUT_BY_PRIOR) == ["cut", "twice"]
    assert_evidence(posterior, np.log(2 * np.pi * (2 * stats.norm.cdf(1) - 1) / 40))


def test_a_likelihood_that_is_constant():
    posterior = fit(toy({"c": 0}))
    assert posterior.verdict.marks == {"c": [UNCONSTRAINED]}
    assert_evidence(posterior, 0)


def test_two_solutions_share_the_mass():
    problem = toy({"c*c": 1}, data=1, errors=0.05)
    posterior = fit(problem)
    left, right = SampleMarginal(posterior["c"]).highest_density(0.95)
    assert [*left, *right] == pytest.approx([-1.047, -0.949, 0.475, 0.949, 1.047, 0.475], abs=0.01)
    assert posterior.verdict.marks == {"c": [SEVERAL_SOLUTIONS]}
    assert_matches_quadrature(problem, posterior)


@pytest.mark.parametrize(
    "problem",
    [
        toy({"a*a": 1, "b*b": 1}, {"a": (-2, 2), "b": (-2, 2)}, 1, 0.02),
        toy({"a": [0, 1], "b": [1, 0], "a*a": [-1, 0]}, {"a": (-4, 4), "b": (-1, 5)}, [0, 0], [0.05, 1]),
        toy({"a": 1, "b": 1}, {"a": {"mean": 1, "sigma": 0.5, "min": 0.8}, "b": {"mean": 0, "sigma": 2}}, 3, 0.3),
        toy({"c": 1}, {"g": (-3, 3), "m": (1, 4), "c": {"expression": "g**2 / m**2"}}, 1, 0.2),
        toy({"a": [1, 0], "a*c": [0, 1]}, {"a": (-1, 3), "g": (-2, 2), "c": {"expression": "g**2"}}, [1, 1], 0.4),
        toy(coefficients={"c": (0, 20)}, data=-4),
    ],
    ids=["ring", "banana", "gaussian priors", "general path", "both walks", "against a limit"],
)
def test_against_quadrature(problem):
    assert_matches_quadrature(problem, fit(problem))


@pytest.mark.parametrize("size", [8, 100])
def test_a_correlated_gaussian_in_mixed_units(size):
    rng = np.random.default_rng(size)
    units = 10 ** rng.uniform(-5, 5, size)
    table = np.geomspace(1, 1000, size)[:, None] * stats.ortho_group.rvs(size, random_state=rng) / units
    data = rng.normal(size=size)
    terms = {f"c{i}": column for i, column in enumerate(table.T)}
    posterior = fit(toy(terms, {f"c{i}": (-20 * unit, 20 * unit) for i, unit in enumerate(units)}, data))
    mean, sigma = np.linalg.solve(table, data), np.linalg.norm(np.linalg.inv(table), axis=1)
    pulls = (np.array(list(posterior.bounds().values())) - mean[:, None]) / sigma[:, None]
    assert np.abs(pulls - [-1.96, 1.96]).max() < 0.08
    assert_evidence(posterior, size / 2 * np.log(2 * np.pi) - np.linalg.slogdet(table)[1] - np.log(40 * units).sum())
    assert posterior.verdict.trusted


@pytest.mark.parametrize("seed", range(3))
def test_a_small_second_solution_of_another_shape_along_no_axis(seed):
    # y0 = +-1. The next three are measured as y (a + b y0), so at y0 = -1 their volume is 1/19 as large.
    size, narrow = 20, 19 ** (1 / 3)
    unit, zero = np.eye(size), np.zeros((size, size))
    forms = [(zero[0], np.outer(unit[0], unit[0]))]
    forms += [((1 + narrow) / 2 * y, (1 - narrow) / 2 * np.outer(unit[0], y)) for y in unit[1:4]]
    terms, rotation = rotated(forms + [(y, zero) for y in unit[4:]], size, seed)
    posterior = fit(toy(terms, {f"c{i}": (-3, 3) for i in range(size)}, unit[0], 0.02), seed)
    assert (posterior.samples @ rotation[0] < 0).mean() == pytest.approx(0.05, rel=0.15)
    assert_evidence(posterior, size * np.log(np.sqrt(2 * np.pi) * 0.02 / 6) + np.log(0.5 * 20 / 19))


@pytest.mark.parametrize("share", [0.05, 0.9])
def test_a_solution_that_is_far_narrower_and_higher(share):
    # At y0 = -1 all 19 other directions are three times narrower, and one more datum makes up for the volume.
    size, narrow = 20, 3
    unit, zero = np.eye(size), np.zeros((size, size))
    chi2 = 2 * ((size - 1) * np.log(narrow) + np.log(share / (1 - share)))
    slope = 0.002 * np.sqrt(chi2) / 2
    forms = [(zero[0], np.outer(unit[0], unit[0])), (slope * unit[0], zero)]
    forms += [((1 + narrow) / 2 * y, (1 - narrow) / 2 * np.outer(unit[0], y)) for y in unit[1:]]
    terms, rotation = rotated(forms, size, 3)
    posterior = fit(toy(terms, {f"c{i}": (-3, 3) for i in range(size)}, np.r_[1, -slope, zero[0, 1:]], 0.002))
    assert (posterior.samples @ rotation[0] < 0).mean() == pytest.approx(share, abs=0.01)
    assert_evidence(posterior, size * np.log(np.sqrt(2 * np.pi) * 0.002 / 6) - chi2 / 2 - np.log(2 * (1 - share)))


def test_the_global_fit_matches_the_reference(shared, global_fit):
    reference = json.loads((shared / "reference/lhc_quadratic.json").read_text())
    exact = np.array([reference["quantiles"][name] for name in global_fit.problem.free])[:, [0, -1]]
    bounds = global_fit.bounds(0.95)
    errors = (np.array([bounds[name] for name in global_fit.problem.free]) - exact) / np.diff(exact)
    assert np.sqrt(np.mean(errors**2)) < 0.01
    assert np.abs(errors).max() < 0.05
    assert global_fit.log_evidence == pytest.approx(reference["log_evidence"], abs=3 * global_fit.log_evidence_error)
    assert global_fit.verdict.trusted
    assert global_fit.verdict.marked(SEVERAL_SOLUTIONS) == ["Opt"]


def test_merged_evidence_has_the_stated_error():
    # Perfect runs on L = exp(-X / 1e-3), each of one live point: X shrinks by a uniform factor a step.
    rng, pulls = np.random.default_rng(0), []
    for _ in range(300):
        logl = -np.cumprod(rng.random((100, 30)), axis=1) / 1e-3
        evidence = integrate(logl.ravel(), np.column_stack([np.full(100, -np.inf), logl[:, :-1]]).ravel())
        pulls.append((evidence.log_z - np.log(1e-3)) / evidence.error)
    assert np.mean(pulls) == pytest.approx(0, abs=0.25)
    assert np.std(pulls) == pytest.approx(1, abs=0.15)


def test_a_python_term_slows_only_its_own_coefficients():
    term = PythonTerm("tails", lambda c: 4 * np.log1p(c["b"] ** 2), coefficients=("b",))
    problem = replace(toy({"a": 1, "b": 0.5, "a*b": 0.2}, {"a": (-4, 4), "b": (-6, 6)}), python_terms=(term,))
    assert problem.objective.python.tolist() == [False, True]
    assert_matches_quadrature(problem, fit(problem))


def test_a_curved_valley_among_many_coefficients_gets_further_steps(monkeypatch):
    """b = a^2 within 0.1, so the posterior of a is its own unit Gaussian."""
    from bayesfit.inference.sampling import chains

    size, mended, original = 36, [], chains._with_more_steps
    monkeypatch.setattr(chains, "_with_more_steps", lambda *given: mended.append(original(*given)) or mended[-1])
    unit = np.eye(size)
    terms = {"a": unit[0], "b": unit[1], "a*a": -unit[1]} | {f"c{n}": unit[n] for n in range(2, size)}
    coefficients = {name: (-6, 40 if name == "b" else 6) for name in terms if "*" not in name}
    errors = np.r_[1, 0.1, np.ones(size - 2)]
    posterior = fit(toy(terms, coefficients, np.zeros(size), errors), sweeps=4, samples=16_000, runs=2)
    assert any(mended)
    assert np.quantile(posterior["a"], [0.16, 0.5, 0.84]) == pytest.approx([-1, 0, 1], abs=0.1)
