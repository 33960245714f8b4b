"""Every table, figure and export of a fit says that it failed, or that it ignored its priors' limits."""

import json
import re
from dataclasses import replace
from typing import get_args, get_type_hints

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from typer.testing import CliRunner

import bayesfit
from bayesfit import plots
from bayesfit.cli import tables
from bayesfit.cli.main import app
from bayesfit.export.formats import FORMATS
from bayesfit.result.verdict import LIMITS_IGNORED, Check

FAILED = "Do not trust this fit"


def failing(result):
    return replace(result, verdict=result.verdict.with_checks(Check("mixing", False, "too slow.")))


@pytest.fixture(scope="module")
def problem():
    terms, limits = {"OtG": [1.0, 0.5], "OtW": [0.0, 1.0]}, dict.fromkeys(["OtG", "OtW"], (-9, 9))
    return bayesfit.Problem.from_arrays([0.1, 0.2], terms, limits, errors=[1.0, 1.0])


@pytest.fixture(scope="module")
def good(problem):
    return bayesfit.run(problem, seed=1, jobs=1, samples=4000)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, problem, good):
    folder = tmp_path_factory.mktemp("caveats")
    good.save(folder / "good.h5")
    failing(good).save(folder / "nested.h5")
    for method in ("pairwise", "iterative"):
        failing(bayesfit.run(problem, method=method, seed=1, jobs=1, samples=1000)).save(folder / f"{method}.h5")
    bayesfit.run(problem, folder / "unlimited.h5", method="linear", ignore_limits=True, samples=1000)
    return folder


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def views():
    """Every table command, with every choice of its --show, so that a new one is tested too."""
    for command in tables.app.registered_commands:
        name, option = command.callback.__name__, get_type_hints(command.callback).get("show")
        for show in get_args(option) or [None]:
            if show != "nuisances":  # the same table as `bounds`, of parameters that these fits lack
                yield [name, "--show", show] if show else [name]


@pytest.mark.parametrize("view", list(views()), ids=" ".join)
def test_every_table_says_so_in_every_format(view, folder):
    file = folder / {"pairs": "pairwise.h5", "minima": "iterative.h5"}.get(view[-1], "nested.h5")
    view = [*view, "-j", "1", "-c", "OtG"] if view[0] == "scan" else view
    done = {format: invoke(*view, file, "--format", format) for format in ("table", "csv", "json", "latex")}
    assert FAILED in done["table"].stdout
    assert FAILED in done["csv"].stderr
    assert (FAILED in done["csv"].stdout) == (view[0] == "bounds" and view[-1] != "minima")
    assert FAILED in json.loads(done["json"].stdout)["caveats"][0]
    captions = re.findall(r"^\\caption.*", done["latex"].stdout, re.MULTILINE)
    assert captions and all(FAILED in caption for caption in captions)


@pytest.mark.parametrize("command", ["bounds", "chi2", "evidence"])
def test_among_several_fits_the_failed_one_is_named(command, folder):
    both = json.loads(invoke(command, folder / "good.h5", folder / "nested.h5", "--format", "json").stdout)
    assert [caveat.partition(".")[0] for caveat in both["caveats"]] == [f"nested: {FAILED}"]
    assert f"nested: {FAILED}" in invoke(command, folder / "good.h5", folder / "nested.h5").stdout
    assert json.loads(invoke(command, folder / "good.h5", "--format", "json").stdout)["caveats"] == []


def sentences(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


@pytest.mark.parametrize(
    "kind", sorted(set(plots.__all__) - {"impact", "masses", "trend"})
)  # which take no fits to overlay
def test_every_figure_says_so(kind, good):
    assert f"bad: {FAILED}" in sentences(getattr(plots, kind)({"good": good, "bad": failing(good)}))


@pytest.mark.parametrize("kind", ["bounds", "posteriors"])
def test_the_caveat_has_a_strip_of_its_own_or_goes_on_the_users_axes(kind, folder, good):
    draw, unlimited = getattr(plots, kind), bayesfit.load(folder / "unlimited.h5")
    assert not draw(good).texts
    figure = draw(failing(unlimited))
    FigureCanvasAgg(figure).draw()
    box = figure.texts[0].get_window_extent()
    assert LIMITS_IGNORED in sentences(figure) and FAILED in sentences(figure)
    assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
    assert not any(ax.get_tightbbox().overlaps(box) for ax in figure.axes)
    assert LIMITS_IGNORED in sentences(draw(unlimited, ax=Figure().add_subplot()))


@pytest.mark.parametrize("format", FORMATS)
def test_every_export_says_so(format, folder, tmp_path):
    if format == "netcdf":
        pytest.importorskip("h5netcdf")
    scale = ["--scale", "1000"] if format == "wcxf" else []
    done = invoke("export", folder / "nested.h5", "-o", tmp_path / "out.txt", "--format", format, *scale)
    assert FAILED in done.stderr
    assert format == "csv" or FAILED.encode() in (tmp_path / "out.txt").read_bytes()
    if format == "getdist":  # which reads its chains so
        assert np.loadtxt(tmp_path / "out.txt").shape[1] == 4


def test_ignored_limits_are_stated_in_the_same_places(folder, tmp_path):
    assert LIMITS_IGNORED in invoke("correlations", folder / "unlimited.h5").stdout
    assert LIMITS_IGNORED in invoke("export", folder / "unlimited.h5", "-o", tmp_path / "out.csv").stderr
    assert LIMITS_IGNORED in str(bayesfit.load(folder / "unlimited.h5"))
