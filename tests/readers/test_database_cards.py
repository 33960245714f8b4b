"""The cards of SMEFiT's database: its external likelihoods, and its kappa framework."""

# ruff: noqa: F811
# The tests name the imported fixture `card`.

import hashlib
import json
import tarfile
import tomllib
from pathlib import Path

import numpy as np
import pytest
from ruamel.yaml import YAML

from bayesfit import InputError, Problem, import_runcard
from bayesfit.api.runcards import import_runcards
from bayesfit.export import projection
from bayesfit.readers.runcards import known_classes
from tests.basis.test_running import triple_w
from tests.readers.test_runcards import CLASS, RANGE, card, imported  # noqa: F401

WW = {"OptimalWW_LEP3_161": {"path": "/theirs/external_chi2/optimal_observables/interface_oos_lep3.py"}}
DRELL_YAN = "/theirs/external_chi2/drell_yan/CMS_DYMee_13TeV.py"


@pytest.fixture
def external(project):
    """Synthetic data under the database's file names."""
    forms, counts = project.folder / "external_chi2/optimal_observables", project.folder / "external_chi2/drell_yan"
    forms.mkdir(parents=True)
    np.savetxt(forms / "invcov_LEP3_ww_leptonic_161.dat", np.diag([1, 1, 20, 1, 1, 1]))
    np.savetxt(forms / "invcov_LEP3_ww_semilep_161.dat", np.diag([1, 1, 4, 1, 1, 1]))
    errors = {
        "num_sys": 1,
        "statistical_error": [9, 9],
        "systematics": [[9, 9]],
        "sys_names": "CORR",
        "sys_type": "ADD",
    }
    orders = {"LO": {"a": [1, 0], "a*a": [1, 0]}, "NLO": {"a": [2, 0], "a*a": [2, 0]}}
    files = {
        "commondata/CMS_DYMee_13TeV.yaml": {"num_data": 2, "data_central": [3, 0]} | errors,
        "commondata_projections_L0/CMS_DYMee_13TeV.yaml": {"num_data": 2, "data_central": [4, 0.5]} | errors,
        "theory/CMS_DYMee_13TeV.json": {"best_sm": [4, 0.5], "theory_cov": np.eye(2).tolist(), "scales": [500, 900]}
        | orders,
    }
    for name, content in files.items():
        (counts / name).parent.mkdir(parents=True)
        (counts / name).write_text(json.dumps(content))
    return project.folder / "external_chi2"


def poisson(expected, counts):
    return 2 * sum(t - n + (n * np.log(n / t) if n else 0) for t, n in zip(expected, counts, strict=True))


@pytest.mark.parametrize(
    ("options", "chi2"),
    [
        ({}, poisson([10, 0.5], [3, 0])),
        ({"use_quad": False, "order": "NLO", "use_projection_L0": True, "rg_matrix": "x"}, poisson([8, 0.5], [4, 0.5])),
    ],
)
def test_counts_take_their_own_options_and_none_of_the_cards(card, project, external, options, chi2):
    project.dataset(data=[0.0, 0.0], table={"a": [1.0, 1.0]}, theory={"scales": [50.0, 200.0]})
    terms = {"CMS_DYMee_13TeV": {"path": DRELL_YAN} | options}
    problem = imported(card(external_chi2=terms, use_quad=False, cutoff_scale=100, float64=True), external=external)
    assert problem.free == ["a"]
    assert problem.chi2([2.0]) == pytest.approx([4 + chi2])


def test_counts_keep_smefits_floor_in_the_config_and_in_its_projection(card, external, tmp_path):
    assert "negative_counts" not in tomllib.loads(imported(card()).source.config)["data"]
    problem = imported(card(external_chi2={"CMS_DYMee_13TeV": DRELL_YAN}), external=external)
    assert tomllib.loads(problem.source.config)["data"]["negative_counts"] == "floor"
    projection.project(tmp_path / "configs/out.toml", tmp_path / "future")
    counts = Problem.from_config(tmp_path / "future/projection.toml").datasets[-1]
    assert (counts.likelihood, counts.negative_counts) == ("poisson", "floor")


def test_a_form_runs_to_its_own_scale(card, project, external):
    project.dataset(table={"OWWW": [0.0]}, theory={"scales": [50.0]})
    keys = {"external_chi2": WW, "coefficients": {"OWWW": RANGE}}
    assert imported(card(**keys), external=external).chi2([2.0]) == pytest.approx([4 * 7])
    for end in ({"obs_scale": 50.0}, {"obs_scale": "dynamic", "scale_variation": 3}):
        problem = imported(card(rge={"init_scale": 900, "adm_QCD": False} | end, **keys), external=external)
        assert problem.chi2([2.0]) == pytest.approx([4 * 7 * triple_w(900, 161) ** 2], rel=1e-4)


def test_only_the_known_python_file_is_translated(card, external, tmp_path, monkeypatch):
    source = external / "optimal_observables/interface_oos_lep3.py"
    source.write_text(CLASS.replace("Mine", "OptimalWW_LEP3_161").replace(", weight)", ", weight=7)"))
    path = card(external_chi2=WW, coefficients={"b": RANGE})
    remarks = import_runcard(path, tmp_path / "changed.toml", external=external)
    assert any("is not the file that bayesfit knows" in remark for remark in remarks)
    assert Problem.from_config(tmp_path / "changed.toml").chi2([1.0]) == pytest.approx([107])
    monkeypatch.setitem(known_classes.SHA256, source.name, hashlib.sha256(source.read_bytes()).hexdigest())
    import_runcard(path, tmp_path / "known.toml", external=external)
    assert "precision" in tomllib.loads((tmp_path / "known.toml").read_text())["extra"]["OptimalWW_LEP3_161"]


@pytest.mark.parametrize(
    ("terms", "keys", "message"),
    [
        ({"OptimalWW_LEP3_161": {"path": "other_file.py"}}, {}, "files are missing"),
        ({"OptimalWW_LEP3_240": WW["OptimalWW_LEP3_161"]}, {}, "no .*invcov_LEP3_ww_leptonic_240.dat"),
        ({"CMS_DYMee_13TeV": {"path": DRELL_YAN, "luminosity": 2}}, {}, "does not know: luminosity"),
        ({"CMS_DYMee_13TeV": {"path": DRELL_YAN, "use_quad": "maybe"}}, {}, "CMS_DYMee_13TeV: use_quad"),
        (WW, {"rot_to_fit_basis": "rotation.json"}, "does not rotate"),
    ],
)
def test_what_cannot_be_translated_is_refused(card, external, terms, keys, message):
    with pytest.raises(InputError, match=message):
        imported(card(external_chi2=terms, **keys), external=external)


def test_a_kappa_card(card, project, tmp_path):
    (tmp_path / "Kappa/experiments").mkdir(parents=True)
    project.folder = tmp_path / "Kappa/experiments"
    project.dataset(data=[1.0, 0.0], table={"SM": [0.0, 0.0], "kW**2*kb**2/kh2": [1.0, 0.0], "BrInv": [0.0, 1.0]})
    path = card(
        data_path="/home/them/database/Kappa/experiments",
        order="LO",
        use_quad=False,
        poly_mode=True,
        external_coefficients={"kh2": "(0.75*kb**2+0.25*kW**2)/(1-BrInv)"},
        coefficients={"kb": RANGE, "kV": RANGE, "kW": {"constrain": [{"kV": 1.0}]}, "BrInv": {"min": 0, "max": 0.6}},
    )
    problem = imported(path, database=tmp_path)
    assert problem.predict([2.0, 3.0, 0.5])[0] == pytest.approx([36 / 10.5, 0.5])
    assert problem.parameters.sm_point.tolist() == [1, 1, 0]
    assert list(problem.parameters.names) == ["kb", "kV", "BrInv", "kW"]


def test_the_known_classes_are_the_databases(shared):
    reference = json.loads((shared / "reference/external_classes.json").read_text())
    assert {Path(path).name: digest for path, digest in reference["sha256"].items()} == known_classes.SHA256
    assert known_classes.KNOWN.keys() == reference["poisson"].keys() | reference["quadratic_forms"].keys()
    for name, theirs in reference["quadratic_forms"].items():
        ours = known_classes.KNOWN[name]
        assert (ours.source, list(ours.operators)) == (Path(theirs["source"]).name, theirs["operators"])
        assert (sorted(ours.files), ours.scale) == (sorted(theirs["matrices"]), theirs["scale"])
        assert ours.factor == pytest.approx(theirs["factor"], rel=1e-15)


@pytest.mark.parametrize("name", ["fccee", "hllhc_linear", "lcf1000", "fccee_running", "mass_scan"])
def test_the_papers_cards_give_smefits_chi2_term_by_term(shared, tmp_path, name):
    database = shared / "data/smefit_database"
    case = json.loads((shared / "reference/paper_chi2.json").read_text())[name]
    with tarfile.open(database / "runcards/esppu_paper.tar.xz") as archive:
        [member] = (member for member in archive if member.name.endswith(f"/{case['card']}"))
        (tmp_path / "card.yaml").write_bytes(archive.extractfile(member).read())
    running = case["running"] != "none"
    import_runcard(tmp_path / "card.yaml", tmp_path / "fit.toml", database=database, leave_out=() if running else "rge")
    overrides = {
        "fccee_running": ["model.running.to_scale=91.1876"],
        "mass_scan": [f"model.running.from_scale={1000 * case['points'][0][0]}"],
    }
    problem = Problem.from_config(tmp_path / "fit.toml", overrides.get(name, ()))
    points = np.array(case["points"])[:, [case["names"].index(free) for free in problem.free]]
    tolerance = dict.fromkeys(["rel", "abs"], 1e-3 if running else 1e-8)
    assert problem.chi2(points) == pytest.approx(case["chi2"], **tolerance)
    externals = [term for term in case["terms"] if term != "datasets"]
    assert problem.without(*externals).chi2(points) == pytest.approx(case["terms"]["datasets"], **tolerance)
    for term in externals:
        assert problem.only(term).chi2(points) == pytest.approx(case["terms"][term], **tolerance), term


def test_the_kappa_cards_import_but_for_the_one_whose_file_is_missing(shared, tmp_path):
    database = shared / "data/smefit_database"
    runcards = database / "Kappa_framework/ESPPU25/runcards"
    done = [import_runcards([kind], tmp_path / kind.name, database=database) for kind in sorted(runcards.iterdir())]
    [failure] = (failure for each in done for failure in each.failures)
    assert sum(len(each.remarks) for each in done) == 52
    assert "CEPC_360_invisible" in failure
    # Each table's keys, evaluated as Python would.
    problem = Problem.from_config(tmp_path / "kappaFvsV/LEP3.toml")
    content = YAML(typ="safe").load(runcards / "kappaFvsV/LEP3.yaml")
    values = {"kF": 1.04, "kV": 0.97, "BrInv": 0.01, "BrUnd": 0.03}
    for name, coefficient in content["coefficients"].items():
        values.setdefault(name, values.get(next(iter(coefficient.get("constrain", [{name: 1}])[0]))))
    values |= {
        name: eval(text, {"__builtins__": {}}, values) for name, text in content["external_coefficients"].items()
    }
    expected = []
    for name in content["datasets"]:
        theory = json.loads((runcards.parent / f"theory_cards/{name}.json").read_text())
        terms = [
            eval(key, {"__builtins__": {}}, values) * np.array(column)
            for key, column in theory["LO"].items()
            if key != "SM"
        ]
        expected += list(theory["best_sm"] + sum(terms))
    assert problem.predict([values[name] for name in problem.free])[0] == pytest.approx(expected, rel=1e-12)
