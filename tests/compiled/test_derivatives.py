"""The compiled gradient and the sparse Hessian, against differences. All problems are synthetic."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from trial.cases import random_case
from trial.predictions import PREDICTIONS
from trial.terms import TERMS

import bayesfit
from bayesfit.compiled.curvature import hessians_of
from bayesfit.config.schema import Coefficient
from bayesfit.inference.minimise.descent import curvature, descend
from bayesfit.model.graph.nodes import variable
from bayesfit.model.graph.walks import evaluate, gradient, ordered
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.model.parameters import Parameters
from tests.conftest import toy
from tests.methods.test_methods_with_terms import counts, dataset, form, problem_of

seeds = st.integers(0, 2**32 - 1)


def differences(function, points, step=1e-6):
    steps = step * np.eye(points.shape[1])
    with np.errstate(invalid="ignore"):
        return np.stack([(function(points + own) - function(points - own)) / (2 * step) for own in steps], axis=-1)


@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize("prediction", PREDICTIONS)
def test_the_gradient_of_every_term_and_prediction(term, prediction, tmp_path):
    rng, compared = np.random.default_rng([list(TERMS).index(term), list(PREDICTIONS).index(prediction)]), 0
    for _ in range(3):
        problem = bayesfit.Problem.from_config(random_case(rng, term, prediction, (2,), 4).write(tmp_path))
        low, high = problem.prior.box
        points = np.clip(rng.normal(0, 0.5, (70, len(low))), low + 0.01, high - 0.01)
        found, expected = problem.gradient(points), differences(problem.chi2, points)
        assert np.isnan(found[np.isinf(problem.chi2(points))]).all()
        # Next to a wall or a kink, differences are no good either.
        smooth = np.isclose(expected, differences(problem.chi2, points, 1e-5), rtol=1e-4, atol=1e-6).all(axis=1)
        smooth &= np.isfinite(expected).all(axis=1)
        assert found[smooth] == pytest.approx(expected[smooth], rel=1e-4, abs=1e-4)
        compared += smooth.sum()
    assert compared > 20


@pytest.mark.parametrize(
    "text",
    [
        "sqrt(a) * exp(b) / log(3 + a) + a**b + a**-2.5 + abs(a - b)",
        "sin(a) * cos(b) + tan(a * b) + arcsin(a) * arccos(b) + arctan(a) + arctan2(a, b) + hypot(a, b)",
        "sinh(a) * cosh(b) * tanh(a) + arcsinh(a) + arccosh(1 + b) + arctanh(a * b) + maximum(a, b) * minimum(a, 0.5)",
    ],
)
def test_the_gradient_of_every_function(text):
    problem = toy({"u": 1.0, "a*u": 0.3}, {"a": (0.1, 0.9), "b": (0.1, 0.9), "u": {"expression": text}})
    points = problem.prior.draw(40, np.random.default_rng(0))
    assert problem.gradient(points) == pytest.approx(differences(problem.chi2, points), rel=1e-6, abs=1e-5)


def test_the_gradient_of_an_indefinite_form_and_of_an_empty_bin_at_its_wall():
    problem = problem_of(form([[1.0, 2.0], [2.0, 1.0]]), counts([0], {"a": [3.0]}), a=(-1, 1), b=(-1, 1))
    assert problem.gradient([0.0, 0.5]) == pytest.approx(np.array([[2 + 6, 1]]))


def test_an_inequality_is_no_part_of_chi2_or_of_its_gradient():
    problem = bayesfit.Problem.from_arrays(0.0, {"a": 1.0}, {"a": (-5, 5)}, errors=1.0, require="a > 0")
    assert problem.chi2([-2.0]) == [4] and problem.gradient([-2.0]) == [[-4]]


def test_the_graph_of_a_gradient_is_a_few_times_that_of_the_value():
    inputs = [variable(f"x{index}") for index in range(200)]
    value = inputs[0]
    for each in inputs[1:]:
        value = value * each + 1
    slopes = gradient(value, [each.name for each in inputs])
    assert len(ordered(slopes)) < 3 * len(ordered([value]))
    assert evaluate(slopes[-1:], {each.name: 1.0 for each in inputs}) == [199]


def sparse_problem(rng, kind, with_expressions):
    """Sixty bins, each with a few of forty parameters. Its data are its predictions at the point that comes with it."""
    names = [f"p{index}" for index in range(40)]
    coefficients = {name: Coefficient(min=-3, max=3) for name in rng.permutation(names).tolist()}
    if with_expressions:
        texts = {"u": "p1 * p2", "v": "exp(p2) + p30", "w": "p39**3"}
        coefficients |= {name: Coefficient(expression=text) for name, text in texts.items()}
    terms = {"SM": np.full(60, 100.0), "p0": rng.normal(size=60)}
    for name in coefficients:
        terms.setdefault(name, rng.normal(size=60) * (rng.random(60) < 0.04))
        terms[f"{name}*{name}"] = rng.normal(size=60) * (terms[name] != 0)
    stat = Uncertainty("stat", "statistical", sigmas=np.ones(60))
    errors = {
        "poisson": [Uncertainty("background", "systematic", sigmas=np.ones(60))],
        "gaussian": [stat],
        "asymmetric": [replace(stat, up=np.full(60, 1.2), down=np.full(60, 0.8))],
        "correlated": [
            replace(stat, up=np.full(60, 1.2), down=np.full(60, 0.8)),
            Uncertainty("lumi", "systematic", shifts=np.ones((1, 60))),
        ],
    }[kind]
    data = dataset("x", np.ones(60), terms, *errors, likelihood="poisson" if kind == "poisson" else "gaussian")
    first = bayesfit.Problem.from_datasets([data], Parameters(coefficients))
    point = rng.normal(0, 0.3, len(first.free))
    return bayesfit.Problem.from_datasets(
        [replace(data, values=first.predict(point)[0])], Parameters(coefficients)
    ), point


@given(seeds, st.sampled_from(["poisson", "gaussian", "asymmetric", "correlated"]), st.booleans())
def test_a_sparse_hessian_and_its_newton_step(seed, kind, with_expressions):
    rng = np.random.default_rng(seed)
    problem, point = sparse_problem(rng, kind, with_expressions)
    hessians, size = hessians_of(problem), len(point)
    assert kind == "correlated" or hessians.envelope.size < len(problem.variable_names) ** 2 / 2
    found = hessians.at(point[None])
    [hessian] = hessians.full(found.gauss + found.bent, np.array([0]))
    assert hessian == pytest.approx(differences(problem.gradient, point[None], 1e-7)[0] / 2, abs=1e-4)

    away = point + rng.normal(0, 0.2, (1, size))
    found, moving = hessians.at(away), rng.random((1, size)) < 0.9
    assert found.gradient == pytest.approx(problem.gradient(away) / 2)
    [hessian] = hessians.full(found.gauss + found.bent, np.array([0]))
    [step], [damping] = hessians.solve(found.gauss + found.bent, np.ones((1, size)), moving, np.ones(1), found.gradient)
    own = np.flatnonzero(moving)
    assert (hessian + damping * np.eye(size))[own][:, own] @ step[own] == pytest.approx(
        found.gradient[0, own], abs=1e-8
    )


@given(seeds)
def test_the_slopes_of_sparse_walls(seed):
    rng = np.random.default_rng(seed)
    problem, point = sparse_problem(rng, "poisson", True)
    problem = replace(problem, parameters=Parameters(problem.parameters.given, ["u + p7 < 5", "sqrt(p8 + 4) > p9"]))
    walls, weights = problem.walls, rng.normal(size=(1, 63))
    assert walls.colouring.count < 20
    expected = weights[0] @ differences(walls.gaps, point[None])[0]
    assert walls.colouring.gradient(walls.slopes(point[None]), weights)[0] == pytest.approx(expected, abs=1e-6)


def many_bins(size, events):
    """Counts with an error in each bin, and for a signal of strength a, the least chi2 in closed form."""
    rng = np.random.default_rng(size)
    background, signal = events * rng.uniform(0.5, 2, size), rng.uniform(0, 0.1 * events, size)
    observed, sigmas = rng.poisson(background), 0.4 * background
    problem = problem_of(counts(observed, {"SM": background, "a": signal, "a*a": signal / 9}, sigmas), a=(-3, 3))

    def least(a):
        nominal = background + (a + a**2 / 9) * signal
        half = (nominal - sigmas**2) / 2
        t = half + np.sqrt(half**2 + observed * sigmas**2)
        logs = observed * np.log(np.maximum(observed, 1) / np.where(observed, t, 1))
        return (2 * (t - observed + logs) + ((t - nominal) / sigmas) ** 2).sum()

    return problem, least


@pytest.mark.parametrize("events", [50, 5])
def test_a_thousand_nuisance_parameters_are_minimised(events):
    problem, least = many_bins(1000, events)
    [point], [value], [converged] = descend(problem, problem.prior.draw(1, np.random.default_rng(0)))
    assert converged and value == pytest.approx(least(point[0]), abs=1e-3)
    assert least(point[0] - 0.01) > value < least(point[0] + 0.01)
    assert curvature(problem, point)[2].shape == (1001, 1001)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak of memory as Linux gives it")
def test_a_scan_with_a_thousand_nuisance_parameters_takes_little_memory(project):
    rows = [f"{45 + index % 11},20,50,{index % 5}" for index in range(1000)]
    (project.folder / "n.csv").write_text("\n".join(["data,syst,SM,c", *rows]))
    config = project.config(data={"datasets": [{"name": "n", "measurement": "n.csv", "likelihood": "poisson"}]})
    script = f"""
import bayesfit
from bayesfit.analysis.scan import scan
problem = bayesfit.Problem.from_config({str(config)!r})
assert len(problem.free) == 1001 and scan(problem).verdict.trusted
print(open("/proc/self/status").read())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(re.findall(r"VmHWM:\s+(\d+) kB", done.stdout)[0]) < 500e6 / 1024
