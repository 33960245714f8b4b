"""Whatever shows a bound shows the same one: the bound to quote, with its parts, its marks and its verdict."""

import csv
import io
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.collections import LineCollection
from matplotlib.text import Text
from typer.testing import CliRunner

import bayesfit
from bayesfit import InputError, plots
from bayesfit.cli.main import app
from bayesfit.report import write_report, write_study_report
from bayesfit.studies.summary import read_summary
from bayesfit.tables.bounds import bounds_table, pairs_table
from bayesfit.tables.cells import interval_texts
from tests.conftest import Project, toy

Z = 1.959964
FLAT = {"c": {"min": -10.0, "max": 10.0}}
MASS = {"m": {"min": 0.2, "max": 50.0}, "c": {"expression": "1 / m**2"}}
ROOTS = [(4 - 0.1 * Z) ** 0.5, (4 + 0.1 * Z) ** 0.5]  # of c^2 = 4 +- 0.1
# For each fit: its data, table and coefficients, and the parts of its 95% bound in closed form.
CASES = {
    "fit_upper": ([0.0], {"c": [1.0]}, {"c": {"min": 0.0, "max": 10.0}}, [(0, Z)]),
    "fit_lower": ([0.0], {"c": [0.5]}, {"c": {"min": -20.0, "max": 0.0}}, [(-2 * Z, 0)]),
    "fit_twofold": ([40.0], {"c*c": [10.0]}, FLAT, [(-ROOTS[1], -ROOTS[0]), ROOTS]),
    "fit_loose": ([0.0], {"c": [0.0]}, FLAT, []),
    "fit_failed": ([-9.0, 9.0], {"c": [1.0, 1.0]}, FLAT, [(-Z / 2**0.5, Z / 2**0.5)]),
    "scan_limit": ([0.0], {"c": [9.0]}, MASS, [(3 / Z**0.5, np.inf)]),
    "scan_signal": ([9.0], {"c": [9.0]}, MASS, [(3 / (9 + Z) ** 0.5, 3 / (9 - Z) ** 0.5)]),
    "scan_blind": ([0.0], {"c": [1e-3]}, MASS, []),
}
FITS = [name for name in CASES if name.startswith("fit")]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("one_bound"))
    for name, (data, table, coefficients, _) in CASES.items():
        keys = {"fit": {"method": "individual"}} if name in FITS else {"model": {"mass": "m"}}
        project.dataset(name, data, table).config(f"{name}.toml", coefficients, {"datasets": [name]}, **keys)
    return bayesfit.study(project.folder, project.folder / "study", jobs=1)


@pytest.fixture(scope="module")
def report(study, tmp_path_factory):
    return write_report(dict(study), tmp_path_factory.mktemp("report")).parent


@pytest.fixture(scope="module")
def overview(study, tmp_path_factory):
    page = write_study_report(study, tmp_path_factory.mktemp("overview")).read_text()
    return json.loads(re.search(r'id="bounds">(.*?)</script>', page)[1])


def printed(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def words(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def bars(ax, along):
    """The ends of each bar that is drawn at values of the data, along x (0) or y (1)."""
    drawn = [each for each in ax.findobj(LineCollection) if each.get_transform() == ax.transData]
    return [tuple(segment[:, along]) for each in drawn for segment in each.get_segments()]


def finite(value):
    return value if np.isfinite(value) else None


def assert_row_is(row, bound, prefix="95% "):
    """A row of a CSV file."""
    assert [float(row[prefix + end]) if row[prefix + end] else None for end in ("low", "high")] == [
        finite(bound.low),
        finite(bound.high),
    ]
    parts = json.loads(row[f"{prefix}intervals"] or "[]")
    assert parts == [list(map(finite, interval)) for interval in bound.intervals]
    assert row["trusted"] == str(bound.trusted) and all(mark in row["marks"] for mark in bound.marks)


@pytest.mark.parametrize("fit", CASES)
def test_every_table_and_file_has_the_bound_to_quote(fit, study, report, overview):
    result, file = study[fit], study.folder / f"{fit}.h5"
    [(name, bound)] = result.quoted().items()
    assert np.ravel(bound.intervals) == pytest.approx(np.ravel(CASES[fit][3]), abs=2e-3)
    assert bound.trusted == (fit != "fit_failed")

    [own] = csv_rows(printed("bounds", file, "--format", "csv"))
    [in_report] = csv_rows(next(report.glob(f"tables/bounds-*-{fit.replace('_', '-')}.csv")).read_text())
    [among_all] = [row for row in csv_rows((report / "tables/summary.csv").read_text()) if row["fit"] == fit]
    for row in (own, in_report, among_all):
        assert_row_is(row, bound)
        assert_row_is(row, result.quoted(0.68)[name], "68% ")
        assert ("Do not trust" in row["caveats"]) != bound.trusted
    [in_study] = [row for row in csv_rows((study.folder / "summary.csv").read_text()) if row["fit"] == fit]
    assert_row_is(in_study, bound, prefix="")
    [in_json] = json.loads(printed("bounds", file, "--format", "json"))["rows"]
    assert in_json["95% intervals"] == json.loads(own["95% intervals"] or "null")

    texts, table = interval_texts(bound), bounds_table(result)
    [line] = [line for line in str(study.summary).splitlines() if line.startswith(fit)]
    html = table.html().replace("&lt;", "<").replace("&gt;", ">")
    for shown in (str(result), table.text(), table.latex(), html, printed("bounds", file, file), line):
        assert all(text in shown for text in [*texts, *bound.marks]) and "inf" not in shown and "nan" not in shown
    cells = overview[name][str(list(study).index(fit))]
    assert (cells["parts"], cells["marks"]) == (texts, "; ".join(bound.marks))


@pytest.mark.parametrize("fit", FITS)
def test_every_figure_has_the_bound_to_quote(fit, study):
    result = study[fit]
    bound = result.quoted()["c"]
    assert bars(plots.bounds(result, levels=[0.95]).axes[0], 0) == list(bound.intervals)
    [corner] = plots.corner(result).axes
    assert [x for x, _ in bars(corner, 0)] == np.ravel(bound.intervals).tolist()
    titles = [text.replace("\N{MINUS SIGN}", "-") for text in words(corner)]
    assert set(interval_texts(bound)) <= set(titles)
    [row] = json.loads(bounds_table(result).json())["rows"]
    reach = (bound.width / 2) ** -0.5
    assert row["reach (TeV)"] == finite(result.summary()["c"].reach) == finite(reach)
    for draw, expected in ((plots.widths, bound.width), (plots.reach, reach)):
        tips = [bar.vertices[:, 0].max() for bar in draw(result).axes[0].collections[-1].get_paths()]
        assert tips == ([expected] if bound.intervals else [])


def test_the_figures_of_a_study_have_the_bounds_to_quote(study):
    [ax] = (trend := plots.trend(study)).axes
    assert sorted(bars(ax, 1)) == sorted(part for fit in FITS for part in study[fit].quoted()["c"].intervals)
    assert {"upper limit", "lower limit", "unconstrained", "failed its checks"} <= set(words(trend))
    [ax] = (masses := plots.masses(study)).axes
    limit, signal = (study[fit].quoted()["m"] for fit in ("scan_limit", "scan_signal"))
    assert {limit.low, signal.low} <= {line.get_xdata()[0] for line in ax.lines}
    assert bars(ax, 0) == list(signal.intervals)
    assert {"no limit", "only these are allowed"} <= set(words(masses))


def test_the_central_interval_is_in_columns_that_say_so(study):
    rows = {row["fit"]: row for row in csv_rows((study.folder / "summary.csv").read_text())}
    for fit in ("fit_upper", "fit_twofold"):
        file, ends = study.folder / f"{fit}.h5", ("central low", "central high")
        assert tuple(float(rows[fit][end]) for end in ends) == study[fit].bounds()["c"]
        for view in ("quoted", "central"):
            [row] = json.loads(printed("bounds", file, "--show", view, "--format", "json"))["rows"]
            assert tuple(row[f"95% {end}"] for end in ends) == study[fit].bounds()["c"]
    assert float(rows["fit_upper"]["central high"]) == pytest.approx(2.2414, abs=1e-3)
    assert rows["fit_loose"]["central high"] == rows["scan_limit"]["central low"] == ""


def test_every_csv_file_of_a_failed_fit_says_so_and_no_other_does(report):
    failed, good = (list(report.glob(f"tables/*-fit-{name}.csv")) for name in ("failed", "upper"))
    assert len(failed) > 4 and len(good) > 4
    assert all("Do not trust" in row["caveats"] for path in failed for row in csv_rows(path.read_text()))
    assert not any("Do not trust" in path.read_text() for path in good)


def test_a_summary_of_central_intervals_opens_with_the_bounds_to_quote(study, tmp_path):
    """As 0.2.0 wrote it."""
    folder = shutil.copytree(study.folder, tmp_path / "old")
    with (folder / "summary.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["fit", "name", "low", "high", "marks", "trusted", "method", "caveats"])
        for fit, result in study.items():
            [(name, ends)], marks = result.bounds().items(), result.verdict.marks
            ends = [None, None] if "unconstrained" in marks.get(name, []) else map(finite, ends)
            writer.writerow([fit, name, *ends, "; ".join(marks.get(name, [])), result.verdict.trusted, result.method])
    for opened in (folder, study.folder):
        assert [member.bounds for member in read_summary(opened)] == [result.quoted() for result in study.values()]
    (folder / "fit_upper.h5").unlink()
    with pytest.raises(InputError, match=r"older bayesfit.*Run the study again"):
        plots.trend(folder)
    bayesfit.study(study.folder.parent, folder, jobs=1)
    assert (folder / "summary.csv").read_text() == (study.folder / "summary.csv").read_text()


def restudied(study, folder, changed):
    """The study again, once each of its results is `changed`."""
    folder.mkdir()
    for name, result in study.items():
        changed(result).save(folder / f"{name}.h5")
    return bayesfit.study(study.folder.parent, folder, jobs=1)


def test_a_mark_that_no_table_or_figure_knows_is_shown_by_all(study, tmp_path):
    mark = "a new mark"

    def marked(result):
        return replace(result, verdict=result.verdict.with_mark(mark, result.quoted()))

    again = restudied(study, tmp_path / "study", marked)
    assert all(mark in row["marks"] for row in csv_rows((again.folder / "summary.csv").read_text()))
    for fit in ("fit_twofold", "fit_loose", "scan_limit", "scan_blind"):
        table = bounds_table(again[fit])
        assert all(mark in text for text in (table.text(), table.latex(), table.html(), table.csv(), table.json()))
    fits = [again["fit_upper"], again["fit_failed"]]
    kinds = ("bounds", "widths", "reach", "pulls", "spider", "posteriors", "corner")
    figures = [*(getattr(plots, kind)(fits) for kind in kinds), plots.trend(again), plots.masses(again)]
    assert all(mark in words(figure) for figure in figures)
    assert all(any(line.get_marker() == "*" for line in figure.axes[0].lines) for figure in figures[-2:])


def test_the_bounds_of_pairs_are_quoted_alike(tmp_path):
    terms = {"a*a": [10.0, 0, 0], "b": [0, 1.0, 0], "d": [0, 0, 1.0]}
    problem = toy(terms, {"a": (-9, 9), "b": (0, 9), "d": (-9, 9)}, data=[40.0, 0, 0], errors=[1.0] * 3)
    result = bayesfit.run(problem, method="pairwise", jobs=1)
    result = replace(result, verdict=result.verdict.with_mark("a new mark", ["d"]))
    rows = {name: [] for name in "abd"}
    for row in json.loads(pairs_table(result).json())["rows"]:
        rows[row["coefficient"]].append(row)
    assert [row["95% high"] for row in rows["b"]] == pytest.approx([Z, Z], abs=5e-3)
    assert [row["95% central high"] for row in rows["b"]] == pytest.approx([2.2414] * 2, abs=5e-3)
    assert [row["marks"] for row in rows["d"]] == ["a new mark"] * 2
    assert len(result.quoted()["a"].intervals) == 2
    for row in rows["a"]:
        assert np.array(row["95% intervals"]) == pytest.approx(np.array(result.quoted()["a"].intervals))
    result.save(file := tmp_path / "pairs.h5")
    assert printed("bounds", file, file, "--show", "pairs").count("< 1.96") == 4
