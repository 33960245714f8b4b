"""The tables' formats, and the commands that print them."""

import csv
import io
import json
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import bayesfit
from bayesfit.analysis.quoted import Quoted
from bayesfit.analysis.ranking import ranking
from bayesfit.cli.main import app
from bayesfit.tables.bounds import bounds_table, intervals_table
from bayesfit.tables.cells import Name, Rounded, rounded
from bayesfit.tables.safe_latex import typeset
from bayesfit.tables.table import Table
from tests.conftest import ROOT, command, toy

NAMES = ["=1+1", "a_b", "5%", "<b>", "[x]", "*", '\\input{x} & $#~^|, "q"', "@a", "-a"]
AWKWARD = Table.of(
    "A_title\nwith %", ["name", "=value"], [(name, -1e-7 / 3) for name in NAMES], ["50% <i>"], about=None
)
COMMANDS = [
    *(f"bounds --show {view}" for view in ("quoted", "central", "intervals", "pairs", "minima")),
    *(f"fisher --show {view} --by group" for view in ("diagonal", "matrix", "cramer-rao")),
    *(f"pca --show {view}" for view in ("summary", "summary --centred", "coefficients", "observables")),
    *(f"scan -j 1 -c OtW --show {view}" for view in ("intervals", "curves")),
    *("datasets", "coefficients", "chi2", "predictions", "evidence", "correlations", "contours -c OtW,O3pQ3"),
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


def compiled(folder, *tables, size=10):
    """The text of the pages of a plain article, which must have no overfull box."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("pdflatex and pdftotext are not installed")
    preamble = rf"\documentclass[{size}pt]{{article}}\usepackage{{amsmath,amssymb,booktabs,longtable}}"
    (folder / "t.tex").write_text("\n".join([preamble, r"\begin{document}", *tables, r"\end{document}"]))
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "t.tex"], cwd=folder, capture_output=True)
    assert done.returncode == 0 and b"Overfull" not in done.stdout, done.stdout.decode(errors="replace")
    pages = subprocess.run(["pdftotext", "-layout", "t.pdf", "-"], cwd=folder, capture_output=True, text=True).stdout
    return pages.split("\f")[:-1]


def printed(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def rows_of(*arguments):
    return json.loads(printed(*arguments, "--format", "json"))["rows"]


def saved(folder, **fits):
    for name, result in fits.items():
        result.save(folder / f"{name}.h5")
    return [folder / f"{name}.h5" for name in fits]


def exact(*problem, **options):
    return bayesfit.run(toy(*problem, **options), method="individual", seed=1, jobs=1)


@pytest.mark.parametrize("size", [10, 12])
def test_tables_of_any_width_and_any_text_fit_an_article(size, tmp_path):
    rng = np.random.default_rng(size)
    letters = list("aeimwWMAX01_- κ≥")

    def word():
        return "".join(rng.choice(letters, rng.choice([3, 12, 60])))

    def cell(kind):
        value = rng.normal() * 10.0 ** rng.integers(-9, 9)
        bound = Quoted(((-abs(value), -abs(value) / 2), (0.0, abs(value))), ("cut by prior", "set by prior of a_b"))
        return [word(), value, Rounded(value, abs(value) / 300), bound][kind]

    tables = [AWKWARD]
    for count in (2, 3, 5, 12):
        kinds = [0, *rng.integers(4, size=count)]
        rows = [[cell(kind) for kind in kinds] for _ in range(3)]
        spans = [None, *(Name(word()) for _ in kinds[1:])]
        tables.append(Table.of(word(), [word() for _ in kinds], rows, [word()], about=None, spans=spans))
    assert "50% <i>" in "".join(compiled(tmp_path, *(table.latex() for table in tables), size=size))


@pytest.mark.parametrize(
    "label", [r"$\input{x}$", r"$\text{\input{x}}$", "$^^5cinput{x}$", r"$a_b_c$", "${$", "$a$$", r"$\text{%}$", "$#$"]
)
def test_a_label_that_is_no_plain_mathematics_gives_way_to_the_name(label):
    assert typeset(label) is None
    assert "\nname " in Table.of("", ["a"], [[Name("name", label)]], about=None).latex()


def test_the_latex_of_bounds_has_symbols_groups_unions_and_signs_and_breaks_across_pages(tmp_path):
    limits = {"min": -2.0, "max": 2.0}
    coefficients = {"OtG": limits | {"group": "dipoles"}, "y": limits | {"label": r"$\kappa_t$ [%]", "group": "H_t"}}
    coefficients |= {f"x{n}": limits for n in range(45)} | {"OtW": limits | {"group": "dipoles"}}
    unit = np.eye(len(coefficients))
    terms = dict(zip(["OtG*OtG", *list(coefficients)[1:]], unit, strict=True))
    errors = np.r_[0.05, 2, np.full(len(unit) - 2, 0.1)]
    latex = bounds_table(exact(terms, coefficients, data=unit[0], errors=errors)).latex()
    assert re.search(
        r"\$c_\{tG\}\$ .*\$\[-1\.0\d+, -0\.9\d+\]\$ \\\\ \$\\cup\\,\[0\.9\d+, 1\.0\d+\]\$\$\^\{\\ast", latex
    )
    assert re.search(r"\$\\kappa_t\$ \{\[\}\\%\{\]\} .*\$\^\{\\dagger\}\$", latex)
    assert latex.index("dipoles") < latex.index("c_{tW}") < latex.index(r"\kappa")
    assert latex.count(r"\begin{longtable}") == 1
    pages = compiled(tmp_path, latex)
    assert len(pages) == 2 and "continued" in pages[1] and "cut by prior" in pages[1]


def test_people_get_the_digits_that_the_width_needs_and_programs_get_all():
    result = exact({"mZ": 1.0}, {"mZ": (91, 92)}, data=91.1876, errors=0.0021)
    table = bounds_table(result)
    assert all("[91.1835, 91.1917]" in text for text in (table.text(), table.latex(), table.html(), str(result)))
    assert "91.1835" in intervals_table(result).text()
    [row] = json.loads(table.json())["rows"]
    assert (row["95% low"], row["95% high"]) == result.bounds()["mZ"]
    assert list(row) == [
        "coefficient",
        "best fit",
        "median",
        "68% low",
        "68% high",
        "95% low",
        "95% high",
        "pull",
        "reach (TeV)",
        "marks",
        "68% intervals",
        "95% intervals",
        "68% central low",
        "68% central high",
        "95% central low",
        "95% central high",
        "trusted",
        "caveats",
    ]


@given(st.floats(-1e9, 1e9), st.integers(-12, 12), st.floats(1, 9.99))
def test_rounding_moves_a_number_by_less_than_a_fiftieth_of_the_width(value, exponent, mantissa):
    width = mantissa * 10.0**exponent
    assert float(rounded(value, width)) == pytest.approx(value, abs=width / 50, rel=1e-14)
    assert len(rounded(0.7 * width, width)) <= 9


def test_a_posterior_that_peaks_at_its_edge_is_read_as_a_limit():
    table = bounds_table(exact(coefficients={"c": (0, 10)}))  # half a unit Gaussian
    assert all("1.96" in text and "[0." not in text for text in (table.text(), table.latex(), table.html()))
    assert "< 1.96" in table.text()
    [row] = json.loads(table.json())["rows"]
    assert (row["95% high"], row["95% central high"]) == pytest.approx((1.960, 2.241), abs=2e-3)
    assert row["95% limit"] == row["95% high"]


def test_several_fits_go_side_by_side_and_csv_keeps_its_columns(tmp_path):
    two = {"a": [1.0, 0], "b": [0, 1.0]}, dict.fromkeys("ab", (-90, 90)), [3.0, 0.0]
    files = saved(tmp_path, one=exact({"a": 1.0}, {"a": (-90, 90)}, errors=2.0), two=exact(*two, errors=[1.0, 1.0]))
    heading, _, a, b = (re.split(r"\s\s+", line) for line in printed("bounds", *files).splitlines()[1:5])
    assert heading == ["coefficient", "one", "two"]
    assert (a, b) == (["a", "[-3.9, 3.9]", "[1.04, 4.96]"], ["b", "-", "[-1.96, 1.96]"])
    rows = rows_of("bounds", *files, "-c", "b", "--label", "x", "--label", "y")
    assert rows == [{"fit": "y"} | rows_of("bounds", files[1])[1]]
    assert [row["fit"] for row in rows_of("bounds", *files, "--show", "intervals", "--level", 0.9)] == [
        "one",
        "two",
        "two",
    ]
    assert [row["SM"] for row in rows_of("chi2", *files) if row["dataset"] == "total"] == pytest.approx([0, 9])
    assert printed("chi2", *files).splitlines()[5].split() == ["total", "1", "0.00", "-", "2", "9.00", "-"]
    with pytest.raises(bayesfit.InputError, match="Did you mean 'a'"):
        printed("bounds", *files, "-c", "A")


def test_models_of_the_same_data_are_ranked_and_those_of_other_data_refused(tmp_path):
    def model(slope, limit, data=3.0, errors=1.0):
        return exact({"c": slope}, {"c": (-limit, limit)}, data=data, errors=errors)

    files = saved(tmp_path, wide=model(1.0, 100), steep=model(2.0, 10), narrow=model(1.0, 10))
    rows = rows_of("evidence", *files)
    assert [(row["rank"], row["fit"]) for row in rows] == [(1, "narrow"), (2, "steep"), (3, "wide")]
    assert [row["ln Z - best"] for row in rows] == pytest.approx([0, -np.log(2), -np.log(10)], abs=1e-4)
    assert rows[0]["ln B"] == pytest.approx(4.5 + np.log(np.sqrt(2 * np.pi) / 20), abs=1e-4)
    for other in saved(tmp_path, moved=model(1.0, 10, data=3.1), blurred=model(1.0, 10, errors=1.1)):
        with pytest.raises(bayesfit.InputError, match=f"wide and {other.stem} are fits of different data"):
            printed("evidence", files[0], other)


def test_the_difference_of_two_evidences_has_the_errors_of_both():
    fit = bayesfit.run(toy(), method="linear")
    fits = {name: replace(fit, log_evidence=-error, log_evidence_error=error) for name, error in [("a", 3), ("b", 4)]}
    ranked = ranking(fits)
    assert ranked.against_best(ranked.models[1]) == (-1, 5)


def test_the_pull_of_a_skewed_posterior_is_that_of_its_mean():
    [row] = json.loads(bounds_table(exact(coefficients={"c": (0, 10)})).json())["rows"]  # half a unit Gaussian
    assert row["pull"] == pytest.approx((2 / (np.pi - 2)) ** 0.5, rel=1e-3)


def test_a_lower_level_of_two_solutions_may_lie_within_the_heavier():
    """c^2 = 4 +- 0.1, and a second datum leaves 20% of the mass to c = -2. The central interval would reach there."""
    result = exact({"c*c": [10.0, 0], "c": [0, 1.0]}, data=[40.0, np.log(4) / 4], errors=[1.0, 1.0])
    [(low, high)] = result.quoted(0.62)["c"].intervals
    assert len(result.quoted()["c"].intervals) == 2 and result.bounds(0.62)["c"][0] < -1.9
    assert 1.9 < low < 2 < high < 2.1


def test_datasets_and_coefficients_are_listed_and_a_coefficient_chooses_its_datasets(project):
    project.dataset("top", [0.0, 1.0], {"a": [1.0, 2.0]}).dataset("higgs", [2.0], {"d": [1.0], "a*a": [0.0]})
    coefficients = {
        "a": {"min": -9.0, "max": 8.123456789},
        "b": {"mean": 1.0, "sigma": 2.0},
        "d": {"expression": "2 * b"},
        "e": {"value": 0.5},
    }
    config = project.config(coefficients=coefficients)
    listed = [(row["dataset"], row["points"], row["coefficients"]) for row in rows_of("datasets", config)]
    assert listed == [("top", 2, 1), ("higgs", 1, 1), ("total", 3, 2)]
    lines = [re.split(r"\s\s+", line)[:3] for line in printed("coefficients", config).splitlines()[3:]]
    assert lines == [
        ["a", "flat", "[-9, 8.12]"],
        ["b", "Gaussian", "1 +- 2"],
        ["d", "derived", "2 * b"],
        ["e", "fixed", "0.5"],
    ]
    bayesfit.run(config, file := project.folder / "fit.h5", method="individual")
    assert [row["dataset"] for row in rows_of("chi2", file, "-c", "d")] == ["higgs", "total"]
    assert [row["coefficients"] for row in rows_of("evidence", file, "-c", "d")] == ["b"]


def test_marks_stand_beside_bounds_and_the_unconstrained_have_none():
    result = bayesfit.run(toy({"<c>": 1, "d": 0}, {"<c>": (-1, 1), "d": (-10, 10)}), method="individual")
    for table in (bounds_table(result), intervals_table(result)):
        rows = {row["coefficient"]: row for row in json.loads(table.json())["rows"]}
        assert rows["<c>"]["marks"] == "cut by prior" and rows["d"]["marks"] == "unconstrained"
        no_bounds = ("coefficient", "level", "marks", "trusted", "caveats")
        assert {value for key, value in rows["d"].items() if key not in no_bounds} == {None}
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
