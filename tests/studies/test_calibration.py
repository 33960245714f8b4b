import json

import numpy as np
import pytest

from bayesfit import InputError
from bayesfit.api.problem import Problem
from bayesfit.config.settings import FitSettings
from bayesfit.execution.executor import Executor
from bayesfit.methods import registry
from bayesfit.studies.calibration import Calibration, calibrate
from tests.conftest import command, toy
from tests.model.test_terms import counts, tables


def quick(project, **fit):
    project.dataset(data=[0, 0], table={"c": [1, 0], "c*c": [0, 1]})
    return project.config(coefficients={"c": {"min": -3, "max": 3}}, fit=fit)


def test_nested_fits_have_uniform_ranks(project):
    problem = Problem.from_config(quick(project, live_points=64, samples=2000))
    found = calibrate(problem, 100, 1, Executor())
    coverage, error = found.coverage(0.68)
    assert not found.miscalibrated
    assert error == pytest.approx(np.sqrt(0.68 * 0.32 / 100))
    assert (np.abs(coverage - 0.68) < 3 * error).all()


def test_a_posterior_that_is_too_narrow_is_caught(project, monkeypatch):
    def narrowed(*arguments, fit=registry.fit):
        result = fit(*arguments)
        result.samples = (result.samples + 4 * np.median(result.samples)) / 5
        return result

    monkeypatch.setattr(registry, "fit", narrowed)
    problem = Problem.from_config(quick(project, live_points=32, samples=1000))
    assert "c" in calibrate(problem, 60, 1, Executor()).miscalibrated


def test_tails_that_are_too_short_are_caught():
    ranks = (np.arange(200) + 0.5) / 200
    short = np.where(np.abs(ranks - 0.5) > 0.42, ranks.round(), ranks)  # the same histogram
    assert Calibration(("right", "short"), np.column_stack([ranks, short]), ranks > 0, True, 0).miscalibrated == [
        "short"
    ]


def test_the_command_gives_the_coverage_at_a_point(project):
    config = project.dataset().config(fit={"method": "linear"})
    done = command(
        "calibrate", config, "-n300", "--at=c=2", "--seed=1", "--format=json", "-o", project.folder / "r.svg"
    )
    row = json.loads(done.stdout)["rows"][0]
    assert row["95% coverage"] == pytest.approx(0.95, abs=3 * row["95% error"])
    assert "<svg" in (project.folder / "r.svg").read_text()


def test_a_truth_outside_the_prior_is_refused():
    with pytest.raises(InputError, match="outside its prior"):
        calibrate(toy(), 10, 1, Executor(), {"c": 11})


def test_ranks_are_uniform_with_low_counts(project):
    text = "data,syst,SM,c,c*c\n0,0.2,0.8,0.5,0.1\n0,0,0.3,0,0.4\n"
    problem = tables(project, {"c": {"min": -1.0, "max": 3.0}}, n=counts(text))
    problem = problem.with_settings(FitSettings(live_points=32, runs=1, samples=1000))
    found = calibrate(problem, 80, 1, Executor())
    assert found.names == ("c", "chi2")
    assert found.uniformity().min() > 0.01


def test_the_truth_is_by_default_at_the_sm():
    problem = toy({"c": 1, "k": 1}, {"c": (-9, 9), "k": {"min": 0.5, "max": 1.5, "sm": 1.0}})
    found = calibrate(problem.with_settings(FitSettings(method="individual")), 2, 1, Executor(), {"c": 0.5})
    assert np.isfinite(found.ranks[:, :2]).all()
