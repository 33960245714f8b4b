"""The band of a table that was not fitted."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import bayesfit
from bayesfit import InputError
from bayesfit.cli.main import app


@pytest.fixture
def table(tmp_path):
    (tmp_path / "new.csv").write_text("bin,SM,c,c*c,cHW\nlow,10,2,0,1\nhigh,1,0,1,0\n")
    return tmp_path / "new.csv"


def test_the_band_of_a_gaussian(project, table):
    config = project.dataset(data=[0.0]).config()
    found = bayesfit.run(config, method="linear", seed=1).predictions(0.95, table=table)
    assert found.bins == ("low", "high") and found.sm.tolist() == [10, 1]
    assert found.low == pytest.approx([10 - 3.92, 1.001], abs=0.08)
    assert found.high == pytest.approx([10 + 3.92, 1 + 5.024], abs=0.15)  # c^2 has a chi2 distribution
    assert "taken as zero: cHW" in found.notes[0]


def test_a_linear_fit_truncates_the_table_and_has_no_band_along_a_flat_direction(project, tmp_path):
    project.dataset(data=[1.0], table={"c1": [1.0], "c2": [1.0]})
    coefficients = {name: {"min": -9.0, "max": 9.0} for name in ("c1", "c2")}
    config = project.config(coefficients=coefficients, model={"quadratic": False})
    (tmp_path / "new.csv").write_text("SM,c1,c2,c1*c1\n0,2,2,7\n0,1,0,0\n")
    found = bayesfit.run(config, method="linear", ignore_limits=True).predictions(0.95, table=tmp_path / "new.csv")
    assert found.high == pytest.approx([2 + 2 * 1.959964, np.inf]) and found.best_fit[0] == pytest.approx(2)


def test_a_fitted_table_gets_its_own_band_again_with_running(project):
    table = {"OtG": [1.0, 2.0], "O8qt": [0.5, -1.0], "O1qt": [3.0, 1.0], "OtG*OtG": [0.1, 0.3]}
    project.dataset(data=[1.1, 0.7], sm=[1.0, 1.0], table=table, theory={"scales": [200.0, 900.0]})
    coefficients = {"OtG": {"min": -5.0, "max": 5.0}, "O8qt": {"expression": "OtG**2 / 3"}}
    bands = []
    for model in ({}, {"running": {"from_scale": 10_000.0, "to_scale": "dynamic"}}):
        file = project.folder / f"fit{len(model)}.h5"
        own = bayesfit.run(project.config(coefficients=coefficients, model=model), file, seed=1, jobs=1, samples=2000)
        new = bayesfit.load(file).predictions(table=project.folder / "toy.json")
        fitted = np.quantile(own.problem.predict(own.distribution.points), [0.16, 0.84], axis=0)
        assert np.array([new.low, new.high]) == pytest.approx(fitted, rel=1e-9)
        bands.append(own.problem.predict([1.0]))
    assert np.abs(bands[0] - bands[1]).max() > 0.05


def test_the_command_and_what_it_refuses(project, table):
    config, file = project.dataset().config(), project.folder / "fit.h5"
    fit = bayesfit.run(config, file, method="linear", seed=1)
    done = CliRunner().invoke(app, ["predictions", str(file), str(table), "--bin", "low", "--format", "json"])
    [row] = json.loads(done.stdout)["rows"]
    assert row["bin"] == "low" and row["68% high"] == pytest.approx(10 + 2 * 0.994458)
    (project.folder / "alien.csv").write_text("SM,cHW\n1,1\n")
    with pytest.raises(InputError, match="none of the fit's coefficients"):
        fit.predictions(table=project.folder / "alien.csv")
    with pytest.raises(InputError, match="individual"):
        bayesfit.run(config, method="individual").predictions(table=table)
