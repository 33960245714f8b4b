"""A study's figures and its overview page."""

import csv
import json
import re
from itertools import product

import numpy as np
import pytest
from typer.testing import CliRunner

import bayesfit
from bayesfit import InputError, plots
from bayesfit.cli.main import app
from bayesfit.report import write_study_report
from bayesfit.studies.summary import axes_of, read_summary


def summary(folder, rows):
    with (folder / "summary.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("fit", "name", "low", "high", "marks", "trusted", "method"), *rows])
    return folder


@pytest.fixture
def paper(tmp_path):
    """Synthetic numbers, in fits that differ by their names alone."""
    rows = []
    for (number, collider), model in product(enumerate(["FCC", "LHC"], 1), [10, 2, 1]):
        rows.append((f"{collider}_Mod_{model}_g_1", "m", number * model, "", "", model != 2, "mass_scan"))
    rows.append(("LHC_Mod_Theta_3_g_1", "m", "", "", "unconstrained", True, "mass_scan"))
    for collider, order, theory in product(["FCC", "LHC"], ["LIN", "QUAD"], "abcde"):
        rows.append((f"v1_{collider}_{order}_{theory}", "OtG", -1, len(order), "", True, "nested"))
    return summary(tmp_path, rows)


def test_bounds_against_the_cutoff(project):
    project.dataset(data=[0.0] * 4, theory={"scales": [500.0, 1500.0, 1500.0, 1500.0]})
    vary = {
        "limits": {"kept": {}, "ignored": {"fit": {"ignore_limits": True}}},
        "cutoff": {"1TeV": {"data": {"cutoff": 1000.0}}, "all": {}},
    }
    study = bayesfit.study(project.config(fit={"method": "linear"}, vary=vary), project.folder / "study", jobs=1)
    figure = plots.trend(study, axis="cutoff")
    [ax] = figure.axes
    assert [text.get_text() for text in ax.get_xticklabels()] == ["1TeV", "all"]
    assert ax.lines[1].get_ydata() == pytest.approx([1.959964, 1.959964 / 2])
    assert "ignored-1TeV, ignored-all: This fit ignores" in figure.get_supxlabel()
    assert "ignores" not in plots.trend(study, where=["kept"]).get_supxlabel()


def test_axes_are_read_from_names(paper):
    members = read_summary(paper)
    assert axes_of(members[:6]) == {"word 1": ["FCC", "LHC"], "word 3": ["1", "2", "10"]}
    [ax] = plots.trend(paper, axis="QUAD", where=["a"]).axes
    assert ax.lines[1].get_ydata().tolist() == [3, 4]
    for options, message in [
        ({"axis": "LIN"}, "10 colours.*--where"),
        ({"axis": "cutoff"}, "Their axes are: word 2 .FCC, LHC."),
        ({"where": ["QAUD"]}, "no fit has the option"),
        ({"coefficients": ["OtW"]}, "no coefficient 'OtW'"),
    ]:
        with pytest.raises(InputError, match=message):
            plots.trend(paper, **options)


def test_mass_reach_by_model_and_collider(paper):
    figure = plots.masses(paper)
    [ax] = figure.axes
    assert [text.get_text() for text in ax.get_yticklabels()] == ["Mod 1", "Mod 2", "Mod 10", "Theta 3"]
    squares = [line.get_xydata()[0] for line in ax.lines if line.get_marker() == "s"]
    assert sorted((x, np.round(y)) for x, y in squares) == [(2, 0), (4, 1), (20, 2)]
    assert [text.get_text() for text in figure.legends[0].texts] == ["FCC", "LHC", "no limit", "failed its checks"]


def test_the_commands(paper):
    run = CliRunner().invoke
    assert run(app, ["plot", "masses", str(paper), "--where", "FCC", "-o", str(paper / "m.svg")]).exit_code == 0
    assert run(app, ["report", str(paper), "-o", str(paper / "page")]).exit_code == 0
    page = (paper / "page/index.html").read_text()
    assert "Do not trust 2 of the 27 fits" in page
    assert len(figures := re.findall(r'src="(.+?)"', page)) == 4 and all((paper / "page" / f).exists() for f in figures)
    assert "not empty" in str(run(app, ["report", str(paper), "-o", str(paper / "page")]).exception)
    assert "summary.csv" in str(run(app, ["plot", "trend", str(paper / "page")]).exception)


def test_names_lose_the_apostrophe_that_guards_them_in_a_spreadsheet(tmp_path):
    [member] = read_summary(summary(tmp_path, [("'=fit", "'-c", -1, 1, "", True, "linear")]))
    assert (member.name, list(member.bounds)) == ("=fit", ["-c"])


def test_names_stay_text_on_the_page(tmp_path):
    name = "</script><b>$x"
    summary(tmp_path, [(name, name, -1, 1, "", True, "linear")])
    page = write_study_report(tmp_path, tmp_path / "page").read_text()
    assert name not in page
    cells = {"parts": ["[-1.00, 1.00]"], "low": -1, "width": "2.00", "marks": ""}
    assert json.loads(re.search(r'id="bounds">(.*?)</script>', page)[1]) == {name: {"0": cells}}
