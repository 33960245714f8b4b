import json

import numpy as np
import pytest

import bayesfit
from bayesfit import InputError
from bayesfit.export.projection import Scaling
from bayesfit.export.projection import project as make
from tests.conftest import ROOT, command
from tests.model.test_terms import counts, every_kind, tables

FLAT = {"min": -10.0, "max": 10.0}
SYSTEMATICS = {
    "luminosity": 100,
    "num_sys": 3,
    "systematics": [[1, 2], [0.5, 0.5], [1, 0]],
    "sys_names": ["LUMI", "UNCORR", "THEORYUNCORR"],
    "sys_type": ["MULT", "ADD", "ADD"],
}


def projected(config, folder, *arguments, **options):
    make(config, folder / "p", *arguments, overwrite=True, **options)
    return bayesfit.Problem.from_config(folder / "p/projection.toml")


def test_an_injected_signal_is_recovered(tmp_path):
    config, truth = ROOT / "configs/top_decay.toml", {"O3pQ3": 1.5, "OtW": -0.4}
    fixed = ["--set", "coefficients.Optb.value=0.0", "--set", "coefficients.ObW.value=0.0"]
    point = [word for name, value in truth.items() for word in ("--inject", f"{name}={value}")]
    scaled = ["--luminosity-factor", 100, "--systematics", 0.1, "--noise", "--seed", 3]
    assert command("project", config, "-o", tmp_path, *point, *scaled, *fixed).returncode == 0
    fit = bayesfit.run(tmp_path / "projection.toml", seed=1, jobs=1)
    for name, (low, high) in fit.bounds(0.99).items():
        assert low < truth[name] < high
        assert not low < 0 < high


def test_errors_scale_as_asked(project):
    project.dataset(data=(10.0, 10.0), sm=[20.0, 5.0], measurement=SYSTEMATICS).dataset("lep")
    problem = projected(project.config(), project.folder, None, Scaling(luminosity=400, systematics=0.5))
    assert problem.data.values.tolist() == [20, 5, 0]
    lumi = 0.5 * np.array([2, 1, 0])
    expected = np.outer(lumi, lumi) + np.diag([0.25 + 0.25**2 + 1, 0.25 + 0.25**2, 1])
    assert problem.data.covariance.toarray() == pytest.approx(expected)
    only = projected(project.config(), project.folder, None, Scaling(luminosity_factor=4, only=["l*"]))
    assert only.data.covariance.diagonal() == pytest.approx([1 + 4 + 0.25 + 1, 1 + 1 + 0.25, 0.25])


def test_noise_has_the_covariance_of_the_fit(project):
    for name in "ab":
        theory = {"theory_cov_current": [[4, 3], [3, 4]]}
        project.dataset(name, (10.0, 10.0), sm=[20.0, 30.0], measurement=SYSTEMATICS, theory=theory)
    config = project.config()
    problems = [projected(config, project.folder, {"c": 2.0}, noise=True, seed=seed) for seed in (*range(60), 0)]
    white = np.array([problem.residuals([[2.0]])[0] for problem in problems])
    assert (white[0] == white[-1]).all()
    assert np.abs(white.T @ white / len(white) - np.eye(4)).max() < 0.55  # three times sqrt(2 / 60)


def test_cut_bins_stay_in_the_files_with_their_predictions(project):
    project.dataset(data=(0.0, 0.0, 0.0), table={"c": [1, 2, 3], "d": [1, 1, 1]}, theory={"scales": [1, 1, 500]})
    config = project.config(data={"datasets": [{"name": "toy", "drop_bins": [0]}], "cutoff": 100.0}, output="real.h5")
    problem = projected(config, project.folder, {"c": 2.0, "d": 0.5}, noise=False)
    assert (problem.data.values.tolist(), problem.source.output, problem.free) == ([4.5], None, ["c"])
    everything = bayesfit.Problem.from_config(project.config(), [f"data.measurements={project.folder / 'p'}"])
    assert everything.data.values.tolist() == [2.5, 4.5, 6.5]


def test_every_format_projects_to_its_own_prediction_and_covariance(shared, project):
    data, hepdata = shared / "data", f"{shared}/data/hepdata/HEPData-ins1978840"
    scalings = sorted(map(str, (data / "eft2obs").glob("CMS_2021*")))
    (project.folder / "r.csv").write_text("bin,data,error\nRtaue(W->lnu),1,0.02\nRmue(W->lnu),1,0.01\n")
    (project.folder / "own.csv").write_text("data;stat;SM;cw\n1,5;0,5;1;2\n")
    entries = [
        {"name": "a/b", "measurement": f"{data}/eft2obs/CMS_wgamma.json", "theory": scalings},
        {"name": "h", "measurement": f"{hepdata}_fig15_1.yaml", "theory": scalings, "sm": "MG5"}
        | {"correlation": f"{hepdata}_fig16_1.yaml", "matrix_errors": ["Stat", "Syst"], "asymmetric": "mean"},
        {"name": "ratios", "measurement": "r.csv", "theory": f"{data}/popxf/Wlnu.json"},
        {"name": "own", "measurement": "own.csv", "decimal": ","},
    ]
    config = project.config(data={"datasets": entries}, coefficients={"cw": FLAT, "phil3_11": FLAT})
    real, pseudo = bayesfit.Problem.from_config(config), projected(config, project.folder, {"cw": 0.1, "phil3_11": 1})
    assert pseudo.data.values == pytest.approx(real.predict([[0.1, 1]])[0], rel=1e-12)
    assert pseudo.predict([[1, 2]]) == pytest.approx(real.predict([[1, 2]]), rel=1e-12)
    assert pseudo.residuals([[1, 2]]) == pytest.approx(real.residuals([[1, 2]]) - real.residuals([[0.1, 1]]), rel=1e-9)


def test_small_numbers_are_numbers_to_older_yaml_readers(project):
    yaml = pytest.importorskip("yaml")
    make(project.dataset(sm=[1e-6]).config(), project.folder / "p")
    assert yaml.safe_load((project.folder / "p/toy.yaml").read_text())["data_central"] == 1e-6


def test_nothing_is_overwritten(project):
    config = project.dataset(data=(7.0,)).config()
    with pytest.raises(InputError, match="is an input"):
        make(config, project.folder, overwrite=True)
    assert json.loads((project.folder / "toy.yaml").read_text())["data_central"] == [7]
    make(config, project.folder / "p")
    with pytest.raises(InputError, match="--overwrite"):
        make(config, project.folder / "p")


@pytest.mark.parametrize(("point", "message"), [({"C": 1}, "Did you mean 'c'"), ({"d": 1}, "what it follows from")])
def test_a_faulty_point_is_refused(project, point, message):
    config = project.dataset().config(coefficients={"c": FLAT, "d": {"expression": "2 * c"}})
    with pytest.raises(InputError, match=message):
        make(config, project.folder / "p", point)


def test_every_kind_of_term_moves_to_the_truth(project):
    real, truth = every_kind(project), [0.4, -0.3, 0, 0]
    pseudo = projected(project.folder / "fit.toml", project.folder, {"a": 0.4, "b": -0.3})
    assert pseudo.free == real.free
    assert pseudo.without("direct").chi2(truth) == pytest.approx([0], abs=1e-12)
    assert [term.description for term in pseudo.likelihood.terms] == [
        term.description for term in real.likelihood.terms
    ]
    noisy = projected(project.folder / "fit.toml", project.folder, {"a": 0.4, "b": -0.3}, noise=True, seed=1)
    events = noisy.data.values[noisy.data.rows["n"]]
    assert (events == events.round()).all()
    assert (noisy.without("direct").data.values != pseudo.without("direct").data.values).all()


def test_more_luminosity_gives_more_counts_and_a_steeper_form(project):
    extra = {"oo": {"operators": ["c"], "precision": [[2.0]]}}
    tables(project, extra=extra, n=counts("data,syst,SM,c\n3,0.5,5,1\n"))
    scaling = Scaling(luminosity_factor=10, systematics=0.5)
    pseudo = projected(project.folder / "fit.toml", project.folder, None, scaling)
    assert pseudo.data.values == pytest.approx([50, 0])
    assert pseudo.predict([1, 1])[0] == pytest.approx([50 + 10 + 2.5, 1])
    assert pseudo.only("oo").chi2([1]) == pytest.approx(20)
    again = projected(project.folder / "p/projection.toml", project.folder / "p", None, scaling)
    assert again.predict([1, 1])[0] == pytest.approx([500 + 100 + 12.5, 1])
    assert again.only("oo").chi2([1]) == pytest.approx(200)


def test_a_curve_moves_to_the_truth_and_is_stretched(project):
    (project.folder / "scan.csv").write_text("c,chi2\n-3,20\n-1,3\n1,0\n3,5\n5,30\n")
    config = project.dataset().config(extra={"scan": {"curve": "scan.csv"}})
    pseudo = projected(config, project.folder, {"c": 2.0}, Scaling(total=0.5))
    assert pseudo.only("scan").chi2([[0], [1], [2], [3], [4]]) == pytest.approx([20, 3, 0, 5, 30])


def test_the_default_truth_is_the_sm_point(project):
    config = project.dataset(table={"k*k": [2.0], "c": [1.0]}).config(coefficients={"k": FLAT | {"sm": 1.0}, "c": FLAT})
    assert projected(config, project.folder).data.values == pytest.approx([2])
    assert projected(config, project.folder, {"c": 0.5}).data.values == pytest.approx([2.5])
