"""The compiled steps, the tape that they run, and the short table that guides them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayesfit
from bayesfit.compiled.evaluator import Evaluator, evaluator_of
from bayesfit.compiled.interpreter import outputs_of
from bayesfit.compiled.lanes import to_lanes
from bayesfit.compiled.tape import lowered
from bayesfit.inference.walk.short_table import quick_chi2_for
from bayesfit.inference.walk.steps import Pass
from bayesfit.inference.walk.targets import Tempered
from bayesfit.model.expression import Expression
from bayesfit.model.graph.nodes import as_node, variable
from tests.conftest import toy

FUNCTIONS = "sqrt exp log log10 abs sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh".split()  # noqa: SIM905


def random_expression(rng, depth):
    """Its text, and the same written for NumPy."""
    if depth == 0:
        name = rng.choice(["a", "b", "c", f"{rng.uniform(0.1, 3):.3f}"])
        return name, (lambda x: x[name]) if name in "abc" else (lambda x: np.float64(name) + 0 * x["a"])
    (left, f), (right, g) = (random_expression(rng, rng.integers(depth)) for _ in range(2))
    if rng.random() < 0.3:
        name = rng.choice(FUNCTIONS)
        return f"{name}({left})", lambda x: getattr(np, name)(f(x))
    if rng.random() < 0.2:
        power = int(rng.integers(-3, 6))
        return f"({left})**{power}", lambda x: f(x) ** float(power)
    sign, operation = [("+", np.add), ("-", np.subtract), ("*", np.multiply), ("/", np.divide)][rng.integers(4)]
    return f"({left}) {sign} ({right})", lambda x: operation(f(x), g(x))


@settings(max_examples=200)
@given(st.integers(0, 2**32))
def test_the_tape_matches_numpy(seed):
    rng = np.random.default_rng(seed)
    text, by_numpy = random_expression(rng, 4)
    points = rng.uniform(-1.5, 2, (45, 3))
    with np.errstate(all="ignore"):
        expected, nudged = (by_numpy(dict(zip("abc", x.T, strict=True))) for x in (points, points * (1 + 1e-13)))
        stable = np.abs(nudged - expected) < 1e-10 * (1 + np.abs(expected))
        node = as_node(Expression(text)({name: variable(name) for name in "abc"}))
    found = outputs_of(lowered([node], "abc"), to_lanes(points)).ravel()[: len(points)]
    assert found[stable] == pytest.approx(expected[stable], rel=1e-7, abs=1e-7)


@pytest.mark.parametrize("derived", ["2 * c", "c * exp(a)"], ids=["quartic", "tape"])
@given(st.integers(0, 2**32))
def test_a_pass_tracks_chi2_within_the_prior(derived, seed):
    rng = np.random.default_rng(seed)
    terms = {key: rng.normal(size=9) * (rng.random(9) < 0.6) for key in ("a", "b", "a*a", "a*b", "b*d", "d*d")}
    coefficients = {"a": (-2, 1), "b": (0, 3), "c": {"mean": 0, "sigma": 1}, "d": {"expression": derived}}
    problem = toy(terms, coefficients, rng.normal(size=9))
    start, steps = problem.prior.draw(45, rng), Pass(problem, rng.normal(size=(5, 3)), evaluator_of(problem))
    points, chi2 = steps(start, problem.chi2(start), Tempered(problem.prior), rng)
    assert chi2 == pytest.approx(problem.chi2(points), rel=1e-9)
    assert (points != start).all()
    assert ((points > problem.prior.low) & (points < problem.prior.high)).all()


def test_a_wrong_short_table_leaves_the_posterior_as_it_is():
    problem, rng = toy({"a": [1, 0], "b": [0, 1]}, dict.fromkeys("ab", (-9, 9)), [0, 0]), np.random.default_rng(0)
    wrong = toy({"a": [0.7, 0.2], "b": [0, 1.2]}, dict.fromkeys("ab", (-9, 9)), [0.5, 0])
    steps = Pass(problem, np.eye(2), Evaluator(problem, wrong.objective.squares, np.ones(2), None))
    start = rng.standard_normal((20_000, 2))
    points, chi2 = start, problem.chi2(start)
    for _ in range(10):
        points, chi2 = steps(points, chi2, Tempered(problem.prior), rng)
    assert (points != start).mean() > 0.99
    assert all(stats.kstest(column, "norm").pvalue > 0.001 for column in points.T)


def test_a_full_table_gets_a_short_one_and_the_right_posterior():
    # Many precise data on few coefficients: the quadratic terms fill the table, and hardly matter.
    rng, size, count = np.random.default_rng(0), 12, 300
    linear, names = 100 * rng.normal(size=(count, size)), [f"c{i}" for i in range(size)]
    terms = dict(zip(names, linear.T, strict=True))
    terms |= {f"{a}*{b}": 0.1 * rng.normal(size=count) for i, a in enumerate(names) for b in names[i:]}
    problem = toy(terms, dict.fromkeys(names, (-1, 1)), np.zeros(count))
    posterior = bayesfit.run(problem, seed=1, jobs=1)
    assert len(quick_chi2_for(problem, posterior.samples).polynomial) <= size + 1
    covariance = np.linalg.inv(linear.T @ linear)
    assert posterior.samples.std(axis=0) == pytest.approx(np.sqrt(covariance.diagonal()), rel=0.02)
    exact = 0.5 * np.linalg.slogdet(2 * np.pi * covariance)[1] - size * np.log(2)
    assert posterior.log_evidence == pytest.approx(exact, abs=4 * posterior.log_evidence_error)


@pytest.mark.parametrize("expression", ["sqrt(g)", "1 / sqrt(g)"])
def test_where_a_prediction_is_undefined_the_likelihood_is_zero(expression):
    problem = toy({"c": 1}, {"g": (-3, 2), "c": {"expression": expression}}, 0.5, 0.5)
    posterior, g = bayesfit.run(problem, seed=1, jobs=1), np.linspace(1e-9, 2, 400_001)
    likelihood = np.exp(-0.5 * ((g ** (0.5 if expression == "sqrt(g)" else -0.5) - 0.5) / 0.5) ** 2)
    assert posterior["g"].min() > 0
    assert posterior["g"].mean() == pytest.approx(np.average(g, weights=likelihood), abs=0.02)
    assert posterior.log_evidence == pytest.approx(
        np.log(likelihood.mean() * 2 / 5), abs=4 * posterior.log_evidence_error
    )
