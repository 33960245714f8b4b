import json
import sys
import warnings

import numpy as np
import pytest

import bayesfit
from bayesfit import InputError
from bayesfit.export import packages
from bayesfit.export.formats import export
from bayesfit.readers.smefit_results import read_smefit_results
from bayesfit.tables.symbols import mathtext_problem
from tests.conftest import command, toy

TAILS = [0.025, 0.975]


def package(name):
    with warnings.catch_warnings():  # what they say on import is their own affair
        warnings.simplefilter("ignore")
        return pytest.importorskip(name)


@pytest.fixture(scope="module")
def fit():
    coefficients = {
        "OtG": {"min": 0.0, "max": 10.0, "label": "$c_{tG}$"},
        "OpD": {"mean": 1.0, "sigma": 2.0},
        "OtW": {"expression": "2 * OtG"},
        "Op": {"value": 0.5},
    }
    return bayesfit.run(toy({"OtG": [1, 0], "OpD": [0, 1]}, coefficients, [1.0, -1.0]), seed=1, jobs=1)


def assert_same_bounds(fit, bounds_of, tolerance=1e-9):
    for name, (low, high) in fit.bounds(0.95).items():
        assert list(bounds_of(name)) == pytest.approx([low, high], abs=tolerance * (high - low))


def test_pandas_and_csv(fit, tmp_path):
    pandas = package("pandas")
    export(fit, tmp_path / "fit.csv")
    frame = fit.to_pandas()
    assert frame.equals(pandas.read_csv(tmp_path / "fit.csv", float_precision="round_trip"))
    assert_same_bounds(fit, lambda name: frame[name].quantile(TAILS))


def test_getdist(fit, tmp_path):
    getdist = package("getdist")
    export(fit, tmp_path / "chain.txt")
    for chain in (fit.to_getdist(), getdist.loadMCSamples(str(tmp_path / "chain"), no_cache=True)):
        assert_same_bounds(fit, lambda name, chain=chain: chain.twoTailLimits(chain.index[name], 0.95), 2e-3)
        assert (chain.ranges.getLower("OtG"), chain.ranges.getLower("OpD")) == (0, None)
        assert [(p.label, p.isDerived) for p in chain.paramNames.names[::2]] == [("c_{tG}", 0), ("c_{tW}", 1)]
        g, d = fit["OtG"], fit["OpD"]
        assert chain.loglikes == pytest.approx(((g - 1) ** 2 + (d + 1) ** 2 + (d - 1) ** 2 / 4) / 2)


def test_anesthetic(fit):
    package("anesthetic")
    samples, run = fit.to_anesthetic(), packages.to_anesthetic(fit, nested=True)
    assert_same_bounds(fit, lambda name: [samples[name].quantile(tail) for tail in TAILS], 2e-3)
    assert samples.logL.to_numpy() == pytest.approx(-fit.problem.chi2(fit.samples[:, :2]) / 2)
    assert_same_bounds(fit, lambda name: [run[name].quantile(tail) for tail in TAILS], 0.05)  # other, fewer points
    assert run.logZ() == pytest.approx(fit.log_evidence, abs=0.01)
    merged = bayesfit.merge([fit, bayesfit.run(fit.problem, seed=2, jobs=1)])
    with pytest.raises(InputError, match="several seeds"):
        packages.to_anesthetic(merged, nested=True)


def test_arviz_and_netcdf(fit, tmp_path):
    arviz = package("arviz")
    export(fit, tmp_path / "fit.nc")
    for data in (fit.to_arviz(), arviz.from_netcdf(tmp_path / "fit.nc")):
        assert_same_bounds(fit, lambda name, data=data: data.posterior[name].quantile(TAILS).values)
        assert data.posterior.attrs["log_evidence"] == fit.log_evidence
        assert arviz.summary(data, kind="stats", round_to=9)["mean"]["OtW"] == pytest.approx(fit["OtW"].mean())


def test_smefit_results(fit, tmp_path):
    export(fit, tmp_path / "fit_results.json", "smefit")
    content = json.loads((tmp_path / "fit_results.json").read_text())
    assert content["free_parameters"] == ["OtG", "OpD"]
    assert content["best_fit_point"] == pytest.approx({"OtG": 1, "OpD": -0.6, "OtW": 2, "Op": 0.5}, abs=1e-5)
    assert content["max_loglikelihood"] == pytest.approx(-0.08, abs=1e-5)
    assert (read_smefit_results(tmp_path / "fit_results.json").samples == fit.samples).all()


@pytest.mark.parametrize("name", ["best.yaml", "best.json"])
def test_wcxf_loads_in_wilson(fit, tmp_path, name):
    wcxf = package("wilson.wcxf")
    export(fit, tmp_path / name, "wcxf", scale=91.1876)
    with (tmp_path / name).open() as file:
        point = wcxf.WC.load(file)
    point.validate()
    assert (point.eft, point.basis, point.scale) == ("SMEFT", "Warsaw", 91.1876)
    expected = {"phi": 0.5, "phiD": -0.6, "uG_33": -np.sqrt(4 * np.pi * 0.118), "uW_33": -2}
    assert {key: 1e6 * point.dict[key].real for key in expected} == pytest.approx(expected, abs=1e-5)


def test_wcxf_takes_its_scale_from_the_running_and_leaves_out_couplings(project):
    package("wilson")
    project.dataset(data=(1.0,), table={"OpD": [1.0]})
    coefficients = {"g": {"min": -5.0, "max": 5.0}, "m": {"value": 2.0}, "OpD": {"expression": "3 * g"}}
    model = {"running": {"from_scale": "1000 * m", "to_scale": 2000.0}}
    result = bayesfit.run(project.config(coefficients=coefficients, model=model), method="linear", jobs=1)
    [path] = export(result, project.folder / "best.json", "wcxf")
    point = json.loads(path.read_text())
    assert (point["scale"], point["values"]) == (2000, {"phiD": pytest.approx(1e-6)})


def test_what_cannot_be_exported_is_refused(fit, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="--scale"):
        export(fit, tmp_path / "best.yaml")
    with pytest.raises(InputError, match="does not define 'c'"):
        export(bayesfit.run(toy(data=1.0), method="linear", jobs=1), tmp_path / "best.yaml", scale=1000)
    with pytest.raises(InputError, match="no joint distribution"):
        export(bayesfit.run(toy(), method="individual", jobs=1), tmp_path / "fit.csv")
    monkeypatch.setitem(sys.modules, "getdist", None)
    with pytest.raises(InputError, match=r"bayesfit-eft\[export\]"):
        fit.to_getdist()
    assert not list(tmp_path.iterdir())


def test_the_command_writes_all_files_or_none(fit, tmp_path):
    fit.save(tmp_path / "fit.h5")
    (tmp_path / "chain.ranges").write_text("mine")
    refused = command("export", "fit.h5", "-o", "chain.txt", cwd=tmp_path)
    assert (refused.returncode, (tmp_path / "chain.txt").exists()) == (2, False)
    done = command("export", "fit.h5", "-o", "chain.txt", "--overwrite", cwd=tmp_path)
    assert fit.verdict.headline in done.stderr
    assert (np.loadtxt(tmp_path / "chain.txt")[:, 2:] == fit.samples).all()


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        (r"$C_{tG}/\Lambda^2$ [TeV$^{-2}$]", r"C_{tG}/\Lambda^2\mathrm{\ [TeV}^{-2}\mathrm{]}"),
        (r"$a\!b$ #1", r"ab\mathrm{\ \sharp 1}"),
        ("5% a_b", r"\mathrm{5\%\ a\_b}"),
    ],
)
def test_labels_with_text_and_mathematics_survive_getdist_s_file(tmp_path, label, expected):
    getdist = package("getdist")
    problem = toy(coefficients={"c": {"min": -10.0, "max": 10.0, "label": label}})
    export(bayesfit.run(problem, method="linear", jobs=1), tmp_path / "chain.txt")
    [found] = getdist.loadMCSamples(str(tmp_path / "chain"), no_cache=True).paramNames.names
    assert found.label == expected
    assert mathtext_problem(found.latexLabel()) == ""


def test_anesthetic_does_not_overwrite_a_coefficient():
    package("anesthetic")
    fit = bayesfit.run(toy({"logL": 1.0}, {"logL": (-10, 10)}), method="linear", jobs=1)
    with pytest.raises(InputError, match="cannot take the name 'logL'"):
        fit.to_anesthetic()
