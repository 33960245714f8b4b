"""Each part against the rest. scripts/tension_trial.py has the whole calibration."""

import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy.stats import chi2, kstest, norm, poisson
from tension_trial import KINDS, experiment, p_values, shifted, synthetic
from typer.testing import CliRunner

import bayesfit
from bayesfit import InputError
from bayesfit.cli.main import app
from bayesfit.config.schema import Coefficient
from bayesfit.execution.executor import Executor
from bayesfit.model.likelihood.uncertainty import Uncertainty
from bayesfit.model.parameters import Parameters
from bayesfit.studies.chances import ranked
from bayesfit.studies.experiments import Experiments
from bayesfit.studies.tension import tension
from bayesfit.tables.influence import tension_table
from tests.methods.test_methods_with_terms import gaussian
from tests.studies.test_impact import measured, problem_of
from tests.verdict.test_walls import curve


def test_a_shared_systematic_cancels_and_a_lone_measurement_is_untested():
    lumi = Uncertainty("lumi", "systematic", shifts=np.array([[10.0]]), shared=True)
    datasets = measured("x", 0, 3, {"a": 1.0}, lumi), measured("y", 15, 4, {"a": 1.0}, lumi)
    found = bayesfit.run(problem_of(*datasets, measured("z", 9, 1, {"b": 1.0})), method="linear").tension(jobs=1)
    assert found.significance[:2] == pytest.approx([3, 3])  # 15 / sqrt(3^2 + 4^2)
    assert found.how == ("exact", "exact", "untested") and np.isnan(found.p_value[2])


@pytest.mark.parametrize("kind, count", [("linear", 200), ("quadratic", 30)])
def test_p_values_are_uniform(kind, count):
    assert kstest(p_values(kind, count), "uniform").pvalue > 0.01


@pytest.mark.parametrize("gaussian_prior", [False, True])
def test_pseudo_experiments_of_a_linear_model_have_the_exact_distribution(gaussian_prior):
    problem = shifted(experiment(synthetic("linear"), 1), "B", 5.0)
    if gaussian_prior:
        problem = replace(problem, parameters=Parameters({name: Coefficient(mean=0.5, sigma=0.1) for name in "ab"}))
    experiments, rest = Experiments(problem, 1), problem.without("B")
    solutions = experiments.solutions_of(rest)
    observed = experiments.solutions.values.min() - solutions.values.min()
    simulated = np.concatenate(list(islice(experiments.rises(rest, solutions), 3)))
    exact = tension(problem, parts=["B"])
    assert observed == pytest.approx(exact.delta_chi2[0], abs=1e-3) and exact.expected[0] == 3
    assert len(simulated) == 512 and kstest(simulated, chi2(3).cdf).pvalue > 0.01


def test_experiments_that_tie_with_the_data_count_half():
    assert ranked(2.0, [np.repeat([1.0, 2.0, 3.0], [500, 400, 100])], 1000).p_value == pytest.approx(0.3, abs=1e-3)


def test_experiments_reach_a_solution_that_only_the_rest_has():
    """The rest allows a = -1 and a = 1. The real part's table ends before -1, but a moved one need not."""
    axis = np.linspace(-0.5, 9.5, 101)
    part = curve([axis], (axis - 1.5) ** 2 / 2**2, {"a": [1.0]})
    problem = problem_of(part, gaussian([1.0], {"a*a": [1.0]}, 1e-3))
    experiments, rest = Experiments(problem, 1), problem.without("curve")
    rises = next(experiments.rises(rest, experiments.solutions_of(rest)))
    r = np.array([[-1.0], [1.0]]) - experiments._batch(0).values[:, 0]
    exact = np.where((r > -2) & (r < 8), r**2 / 4, np.inf).min(axis=0)
    assert np.mean(np.abs(rises - exact) < 0.05) > 0.95


def test_experiments_reach_a_solution_that_the_data_lack():
    """The rest's data lie below its parabola, whose one solution splits into two in most experiments."""
    rest = gaussian([-0.3, 0.0], {"a*a": [1.0, 0], "a": [0, 0.3]})
    problem = problem_of(replace(gaussian([2.0], {"a": [1.0]}), name="part"), rest)
    experiments, rest = Experiments(problem, 1), problem.without("part")
    rises = next(experiments.rises(rest, experiments.solutions_of(rest)))
    a, (part, square, line) = np.linspace(-4, 4, 4001)[:, None], experiments._batch(0).values.T
    of_rest = (a**2 - square) ** 2 + (0.3 * a - line) ** 2
    assert rises == pytest.approx((of_rest + (a - part) ** 2).min(axis=0) - of_rest.min(axis=0), abs=0.06)


def test_a_low_count_has_its_poisson_probability():
    """The other dataset fixes the rate at 0.5. Wilks' theorem would give 0.016."""
    count = replace(measured("count", 3, 1, {"a": 1.0}), likelihood="poisson", uncertainties=())
    found = tension(problem_of(count, measured("rate", 0.5, 1e-3, {"a": 1.0})), parts=["count"], experiments=300)
    exact = poisson(0.5).sf(3) + poisson(0.5).pmf(3) / 2
    assert found.how == ("simulated",) and abs(found.p_value[0] - exact) < 2.5 * np.sqrt(exact / 300)


@pytest.mark.parametrize("kind", KINDS)
def test_a_shifted_dataset_is_found(kind):
    found = tension(shifted(experiment(synthetic(kind), 0), "B", 6.0), experiments=2000)
    assert found.labels[found.delta_chi2.argmax()] == "B" and found.p_value[1] == found.p_value.min()
    if kind == "linear":
        assert found.how[1] == "exact" and found.significance[1] > 4
    else:  # 2000 experiments with none larger allow p = 3 / 2000
        assert found.how[1] == "more than" and found.significance[1] == pytest.approx(3.17, abs=0.01)


def test_cores_change_nothing():
    problem = experiment(synthetic("quadratic"), 2)
    assert tension(problem, executor=Executor(2)).p_value.tolist() == tension(problem).p_value.tolist()


def test_the_command_takes_a_config(project):
    config = project.dataset("x", [0.0]).dataset("y", [0.0]).dataset("z", [6.0]).config()
    done = CliRunner().invoke(app, ["tension", str(config), "-j", "1", "--format", "json"])
    first = json.loads(done.stdout)["rows"][0]
    assert (first["dataset"], first["sigma"]) == ("z", pytest.approx(6 / 1.5**0.5))
    with pytest.raises(InputError, match="too few"):
        tension(bayesfit.Problem.from_config(config), experiments=5)


def test_where_the_experiments_end_the_significance_is_a_lower_limit():
    count = replace(measured("count", 9, 1, {"a": 1.0}), likelihood="poisson", uncertainties=())
    problem = problem_of(count, measured("rate", 0.8, 1e-3, {"a": 1.0}))
    found = tension(problem, parts=["count"])
    assert found.how == ("more than",) and 3.5 < found.significance[0] < norm.isf(poisson(0.8).sf(8) / 2)
    assert "lower limit" in str(tension_table(problem, found))


def test_a_limit_that_holds_a_coefficient_leaves_the_tension():
    """Without its limit of 10, b would absorb all of y."""
    problem = problem_of(measured("x", 0, 1, {"a": 1.0}), measured("y", 19, 1, {"a": 1.0, "b": 1.0}), limit=10)
    found = tension(problem, parts=["y"])
    assert found.significance == pytest.approx([9 / np.sqrt(2)]) and found.verdict.marks == {"y": ["cut by prior"]}


def test_a_best_fit_on_a_tables_edge_has_no_significance():
    axis = np.linspace(-2, 2, 9)
    found = tension(problem_of(curve([axis], (axis / 4) ** 2, {"a": [1.0]}), measured("x", 3, 0.2, {"a": 1.0})))
    assert found.how == ("unknown", "unknown") and np.isnan(found.p_value).all()
    assert found.verdict.marked("at a curve's edge") == ["curve", "x"]


def test_the_table_allows_for_looking_at_every_dataset():
    problem = problem_of(*(measured(name, 4 * (name == "d"), 1, {"a": 1.0}) for name in "abcd"))
    chance = 4 * 2 * norm.sf(4 / np.sqrt(4 / 3))
    assert f"a chance of at most {chance:.2g}" in str(tension_table(problem, tension(problem)))
