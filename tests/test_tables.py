"""The tables' formats, and the commands that print them."""

import csv
import io
import json
import shutil
import subprocess

import numpy as np
import pytest
from conftest import ROOT, command, toy
from typer.testing import CliRunner

import bayesfit
from bayesfit.cli.main import app
from bayesfit.tables.bounds import bounds_table, intervals_table
from bayesfit.tables.table import Table

NAMES = ["=1+1", "a_b", "5%", "<b>", "[x]", "*", '\\input{x} & $#~^|, "q"', "@a", "-a"]
AWKWARD = Table.of("A_title\nwith %", ["name", "=value"], [(name, -1e-7 / 3) for name in NAMES], ["50% <i>"], about=None)
COMMANDS = [
    *(f"bounds --show {view}" for view in ("central", "intervals", "pairs", "minima")),
    *(f"fisher --show {view} --by group" for view in ("diagonal", "matrix", "cramer-rao")),
    *(f"pca --show {view}" for view in ("summary", "summary --centred", "coefficients", "observables")),
    *(f"scan -j 1 -c OtW --show {view}" for view in ("intervals", "curves")),
    *("chi2", "predictions", "evidence", "correlations", "contours -c OtW,O3pQ3"),
]
MEANINGLESS = {
    "nested": {"pairs", "minima"},
    "linear": {"pairs", "minima", "evidence"},
    "iterative": {"pairs", "evidence"},
    "replicas": {"pairs", "minima", "evidence"},
    "individual": {"pairs", "minima", "fisher", "predictions", "correlations", "contours"},
    "pairwise": {"minima", "fisher", "predictions", "correlations"},
}


def test_text_stays_text_and_numbers_keep_every_digit():
    header, *rows = csv.reader(io.StringIO(AWKWARD.csv()))
    assert header == ["name", "'=value"]
    assert [name for name, _ in rows] == [f"'{name}" if name[0] in "=@-" else name for name in NAMES]
    assert {float(value) for _, value in rows} == {-1e-7 / 3}
    assert json.loads(AWKWARD.json())["rows"] == [{"name": name, "=value": -1e-7 / 3} for name in NAMES]
    assert "<b>" not in AWKWARD.html() and "<i>" not in AWKWARD.html()
    assert json.loads(Table.of("", ["a", "a"], [("x", np.inf)], about=None).json())["rows"] == [{"a_": "x", "a": None}]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(tmp_path):
    (tmp_path / "t.tex").write_text(rf"\documentclass{{article}}\usepackage{{booktabs,longtable}}\begin{{document}}{AWKWARD.latex()}\end{{document}}")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "t.tex"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout


def test_marks_stand_beside_bounds_and_the_unconstrained_have_none():
    result = bayesfit.run(toy({"<c>": 1, "d": 0}, {"<c>": (-1, 1), "d": (-10, 10)}), method="individual")
    for table in (bounds_table(result), intervals_table(result)):
        rows = {row["coefficient"]: row for row in json.loads(table.json())["rows"]}
        assert rows["<c>"]["marks"] == "cut by prior" and rows["d"]["marks"] == "unconstrained"
        assert {value for key, value in rows["d"].items() if key not in ("coefficient", "level", "marks")} == {None}
    assert "9.5" not in repr(result) and "Verdict" in str(result)
    assert "&lt;c&gt;" in result._repr_html_() and "<c>" not in result._repr_html_()


@pytest.mark.parametrize("method", MEANINGLESS)
def test_every_command_works_on_every_result_or_says_why_not(method, tmp_path):
    overrides = [f"model.quadratic={str(method not in ('linear', 'iterative')).lower()}", "fit.replicas=100"]
    problem = bayesfit.Problem.from_config(ROOT / "configs/top_decay.toml", overrides)
    bayesfit.run(problem, file := tmp_path / "fit.h5", method=method, seed=1, jobs=1, samples=2000)
    for line in COMMANDS:
        done = CliRunner().invoke(app, [*line.split(), str(file), "--format", "json"])
        if MEANINGLESS[method] & set(line.split()):
            assert isinstance(done.exception, bayesfit.InputError) and method in str(done.exception), line
        else:
            assert done.exception is None and json.loads(done.stdout)["rows"], line


def test_pca_takes_a_config_and_a_pipe_gets_whole_lines():
    done = command("pca", ROOT / "configs/top_decay.toml", env={"COLUMNS": "30"})
    assert [line.split()[-3:] for line in done.stdout.splitlines()[5:7]] == [
        ["flat", "1", "Optb"],
        ["flat", "1", "ObW"],
    ]


def test_a_level_in_percent_is_refused():
    with pytest.raises(bayesfit.InputError, match="between 0 and 1"):
        bayesfit.run(toy(), method="linear").bounds(95)
