"""Tables and figures of a fit with every kind of likelihood term."""

import json

import numpy as np
import pytest
from matplotlib.text import Text
from typer.testing import CliRunner

import bayesfit
from bayesfit import plots
from bayesfit.cli.main import app
from bayesfit.report import write_report

FILES = {
    "counts.csv": "low,high,data,syst:JES,SM,a,a*a\n200,400,52,4,50,3,1\n400,1000,7,1,9,2,1\n1000,inf,0,0,0.8,0.3,0.5",
    "uneven.csv": "bin,data,error_up,error_down,SM,b,k\nfirst,1.2,0.4,0.2,0,1,1\nsecond,<3.5,,,0.5,1,0",
    "curve.csv": "b,chi2\n" + "\n".join(f"{b},{(b / 2) ** 2}" for b in range(-8, 9)),
    "fit.toml": """
        [data]
        datasets = [
          { name = "counts", measurement = "counts.csv", likelihood = "poisson" },
          { name = "uneven", measurement = "uneven.csv" },
        ]
        [extra.form]
        operators = ["a", "b"]
        precision = [[0.5, 0.1], [0.1, 0.0]]
        [extra.curve]
        curve = "curve.csv"
        [coefficients]
        a = { min = -6.0, max = 6.0 }
        b = { min = -6.0, max = 6.0 }
        k = { mean = 1.0, sigma = 0.1, sm = 1.0 }
    """,
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("terms")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    bayesfit.run(folder / "fit.toml", folder / "fit.h5", seed=1, jobs=1, samples=4000)
    return folder / "fit.h5"


@pytest.fixture(scope="module")
def fit(file):
    return bayesfit.load(file)


def rows_of(*arguments):
    done = CliRunner().invoke(app, [*map(str, arguments), "--format", "json"], catch_exceptions=False)
    return json.loads(done.stdout)["rows"]


def test_the_report_leaves_nothing_out(fit, tmp_path):
    page = write_report(fit, tmp_path, ["a", "b"]).read_text()
    assert "Left out" not in page and 'id="table-nuisances"' in page
    assert "Free coefficients: 3." in page and "Nuisance parameters: 1." in page


def test_nuisance_parameters_are_shown_apart(fit, file):
    [nuisance] = fit.problem.parameters.nuisances
    assert [row["coefficient"] for row in rows_of("bounds", file)] == ["a", "b", "k"]
    [row] = rows_of("bounds", file, "--show", "nuisances")
    assert row["coefficient"] == nuisance
    assert (row["95% low"], row["95% high"]) == pytest.approx(np.quantile(fit[nuisance], [0.025, 0.975]))
    for draw in (plots.bounds, plots.correlations):
        assert [text.get_text() for text in draw(fit).axes[0].get_yticklabels()] == ["a", "b", "k"]
    assert "nuisance" in " ".join(text.get_text() for text in plots.pulls(fit, [nuisance]).findobj(Text))


def test_tables_name_each_likelihood_and_give_uneven_errors_and_limits(file):
    assert [row["likelihood"] for row in rows_of("datasets", file)][:1] == ["poisson"]
    assert [row["dataset"] for row in rows_of("chi2", file, "-c", "k")] == ["uneven", "total"]
    points = {row["bin"]: row for row in rows_of("predictions", file) if row["dataset"] == "uneven"}
    assert (points["first"]["error below"], points["first"]["error above"]) == pytest.approx((0.2, 0.4))
    assert (points["first"]["upper limit"], points["second"]["upper limit"]) == (None, 3.5)


def test_data_plots_have_real_edges_uneven_errors_and_limits(fit):
    above, below = plots.data(fit, "counts").axes
    assert [segment[:, 0].tolist() for segment in above.collections[0].get_segments()] == [
        [200, 400],
        [400, 1000],
        [1000, 1600],
    ]
    assert "last bin open" in below.get_xlabel()
    above, _ = plots.data(fit, "uneven").axes
    [bar] = above.containers[0].lines[2][0].get_segments()
    assert bar[:, 1] == pytest.approx([1.0, 1.6])
    assert above.lines[-1].get_xydata()[1].tolist() == [1, 3.5]
    above, _ = plots.data(fit, "form").axes  # which measures a alone to sqrt(2), and says nothing of b alone
    [bar] = above.containers[0].lines[2][0].get_segments()
    assert bar[:, 1] == pytest.approx([-(2**0.5), 2**0.5]) and len(above.containers[0].lines[0].get_xdata()) == 1


def test_a_python_term_is_named_below_the_datasets_and_has_no_profile_once_stored(project, tmp_path):
    (tmp_path / "term.py").write_text("def chi2(c):\n    return c['c'] ** 2\n")
    config = project.dataset().config(extra={"mine": {"file": "term.py", "function": "chi2"}})
    bayesfit.run(config, tmp_path / "fit.h5", seed=1, jobs=1, samples=1000)
    for source in (config, tmp_path / "fit.h5"):
        assert (
            "leaves out the extra likelihood terms: mine." in CliRunner().invoke(app, ["datasets", str(source)]).stdout
        )
    with pytest.raises(bayesfit.InputError, match="cannot hold its extra likelihood terms"):
        plots.profiles(bayesfit.load(tmp_path / "fit.h5"))
