import json
import tomllib

import numpy as np
import pytest

from bayesfit import InputError, Posterior, Problem
from bayesfit.api.runcards import import_runcard, import_runcards
from bayesfit.config.load import load_config
from bayesfit.readers.smefit_results import read_smefit_results
from tests.basis.test_running import triple_w
from tests.conftest import command

RANGE = {"min": -5, "max": 5}
CLASS = """
class Mine:
    def __init__(self, coefficients, rge_dict, weight):
        self.index, self.weight = list(coefficients.name).index("b"), weight
    def compute_chi2(self, values):
        return self.weight * values[self.index] ** 2
"""


@pytest.fixture
def card(project, tmp_path, monkeypatch):
    """Writes a runcard for the project's datasets."""
    monkeypatch.chdir(tmp_path)
    project.dataset(table={"a": [1.0], "b": [10.0], "a*b": [100.0]})

    def write(**keys):
        usual = {"data_path": ".", "use_quad": True, "use_theory_covmat": True, "coefficients": {"a": RANGE}}
        content = usual | {"datasets": [{"name": name} for name in project.names]} | keys
        (tmp_path / "card.yaml").write_text(json.dumps(content))
        return tmp_path / "card.yaml"

    return write


def imported(path, **options):
    import_runcard(path, path.parent / "configs/out.toml", overwrite=True, **options)
    return Problem.from_config(path.parent / "configs/out.toml")


def test_constraints(card):
    coefficients = {
        "a": {"constrain": [{"g": 2}, {"m": [3, -2], "g": [-1, 1]}], "min": -1, "max": 1},
        "b": {"constrain": {"k": -0.5}},
        "k": {"constrain": True, "value": 4},
        "g": {"constrain": False},
        "m": {"min": 1, "max": 9},
    }
    problem = imported(card(coefficients=coefficients, uv_couplings=True))
    assert [problem.parameters.is_wilson(name) for name in "gma"] == [False, False, True]
    a, b = 2 * 0.5 - 3 * 0.5 / 4, -2
    assert (problem.free, problem.prior.low.tolist()) == (["g", "m"], [-1, 1])
    assert problem.predict([0.5, 2.0])[0] == pytest.approx([a + 10 * b + 100 * a * b])


def test_settings_and_smefits_defaults(card, project):
    project.dataset("old", theory={"NLO": {"a": [1.0]}, "theory_cov": [[3.0]], "scales": [50.0]})
    path = project.folder / "old.json"
    path.write_text(path.read_text().replace("theory_cov_current", "unused"))
    datasets = [{"name": "old", "theory_cov": "aggressive"}]
    problem = imported(card(datasets=datasets, default_order="NLO", cutoff_scale=99, single_parameter_fits=True))
    config = tomllib.loads(problem.source.config)
    assert problem.chi2([2.0]) == pytest.approx([1])
    assert (config["data"]["t0"], config["data"]["cutoff"], problem.settings.method) == (False, 99, "individual")
    assert imported(card(pairwise_fits=True)).settings.method == "pairwise"
    settings = imported(card(use_quad=False), method="linear").settings
    assert (settings.method, settings.ignore_limits) == ("linear", True)


def test_running_and_the_mass(card, project, tmp_path):
    project.dataset(table={"OWWW": [1.0]}, theory={"scales": [100.0]})
    rge = {"init_scale": 3000, "obs_scale": "dynamic", "scale_variation": 2, "rg_matrix": "gone.pkl"}
    problem = imported(card(coefficients={"OWWW": RANGE}, rge=rge | {"adm_QCD": False}))
    assert problem.predict([1.0])[0] == pytest.approx([triple_w(3000, 200)])
    coefficients = {"OWWW": {"constrain": {"m": [1, -2]}}, "m": {"is_mass": True, "min": 1, "max": 9}}
    remarks = import_runcard(card(coefficients=coefficients, rge=rge), tmp_path / "scan.toml")
    model = load_config(tmp_path / "scan.toml").model
    assert (model.mass, model.running.from_scale, model.running.electroweak) == ("m", "1000 * m", False)
    assert any("adm_QCD" in remark for remark in remarks)


def test_a_rotation_whose_names_overlap(card, project, tmp_path):
    project.dataset(table={"a": [1.0], "b": [10.0], "a*b": [100.0], "other": [1.0]})
    (tmp_path / "rot.json").write_text(
        json.dumps({"xpars": ["a", "b"], "ypars": ["a", "u"], "matrix": [[1, 3], [2, 0]]})
    )
    path = card(coefficients={"a": RANGE, "u": RANGE}, rot_to_fit_basis="elsewhere/rot.json")
    with pytest.raises(InputError, match=r"--leave-out rot_to_fit_basis$"):
        imported(path)
    problem = imported(path, rotation="rot.json")
    a, b = 1 + 2 * 2, 3
    assert problem.predict([1.0, 2.0])[0] == pytest.approx([a + 10 * b + 100 * a * b])
    assert "Operators that the rotation leaves out: other" in problem.source.notes


def test_an_external_class_is_carried_over(card, tmp_path):
    (tmp_path / "mine/sub").mkdir(parents=True)
    (tmp_path / "mine/sub/term.py").write_text(CLASS)
    external = {"Mine": {"path": "/their/external_chi2/sub/term.py", "weight": 7}}
    problem = imported(card(coefficients={"b": RANGE, "a": RANGE}, external_chi2=external), external="mine")
    assert problem.chi2([[2.0, 0.0], [0.0, 1.0]]) == pytest.approx([400 + 28, 1])


def test_every_obstacle_is_named_at_once_and_left_out_only_on_purpose(card, tmp_path):
    path = card(
        datasets=["toy", "gone_1", "gone_2"],
        coefficients={"a": RANGE, "typo": RANGE, "b": {"constrain": [{"a": 2}]}},
        external_chi2={"Flavour": {"path": "nowhere.py"}},
        new_feature=1,
    )
    done = command("import", path, "-o", "out.toml")
    names = done.stderr.rpartition("--leave-out ")[2].strip()
    assert (done.returncode, (tmp_path / "out.toml").exists()) == (2, False)
    assert names == "new_feature,gone_1,gone_2,Flavour,typo"
    assert command("import", path, "-o", "out.toml", "--leave-out", names).returncode == 0
    assert "# Left out on purpose: new_feature, gone_1, gone_2, " in (tmp_path / "out.toml").read_text()
    assert Problem.from_config(tmp_path / "out.toml").predict([1.0])[0] == pytest.approx([221])
    with pytest.raises(InputError, match="exists"):
        import_runcard(path, "out.toml", leave_out=names.split(","))


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ({"data_path": "/no/such/commondata"}, {}, "--database"),
        ({"coefficients": {"a": {"value": 1}}}, {}, "coefficients.a: a fixed coefficient needs both"),
        ({"coefficients": {"a": RANGE, "b": {"constrain": {"a": [1, 2, 3]}}}}, {}, "coefficients.b.constrain"),
        ({"result_IDs": []}, {}, "no fit runcard"),
        ({}, {"leave_out": ["tyo"]}, "matches nothing.*'toy'"),
        ({}, {"leave_out": ["t*"]}, "no dataset is left"),
    ],
)
def test_bad_cards(card, keys, options, message):
    with pytest.raises(InputError, match=message):
        imported(card(**keys), **options)


def test_many_cards_with_a_bad_one_among_them(card, tmp_path):
    (tmp_path / "cards/deeper").mkdir(parents=True)
    card().rename("cards/first.v1.yaml")
    card(datasets=["toy", "gone"]).rename("cards/deeper/second.yaml")
    card(use_quad="often").rename("cards/bad.yaml")
    done = command("import", "cards", "-o", "configs", "--leave-out", "gone")
    assert (done.returncode, done.stdout) == (2, "Wrote 2 configs in configs.\n")
    assert "bad.yaml: use_quad" in done.stderr
    assert sorted(path.name for path in (tmp_path / "configs").iterdir()) == ["first.v1.toml", "second.toml"]
    assert Problem.from_config("configs/second.toml").chi2([2.0]) == pytest.approx([4])
    good = ["cards/first.v1.yaml", "cards/deeper"]
    [failure] = import_runcards(good, "other", leave_out=["gone", "typo"]).failures
    assert "'typo' matches nothing in any card" in failure
    with pytest.raises(InputError, match="same output"):
        import_runcards([card().rename("second.yaml"), "cards"], "other")


def test_groups_from_a_report_card(card, project, tmp_path):
    project.dataset("other")
    groups = {"data_info": {"Top": [["toy", "a link"], ["unused", ""]]}, "coeff_info": {"4F": [["a", "$a$"]]}}
    (tmp_path / "report.yaml").write_text(json.dumps(groups))
    problem = imported(card(), groups="report.yaml")
    assert (list(problem.data.groups), problem.parameters.coefficients["a"].group) == (["Top", ""], "4F")
    with pytest.raises(InputError, match="report card"):
        imported(card(), groups="card.yaml")


def test_the_global_card_gives_smefits_chi2(shared, tmp_path):
    database = shared / "data/smefit_database"
    runcard = database / "runcards/NS_LHC_NLO_QUAD_GLOB.yaml"
    import_runcard(runcard, tmp_path / "out.toml", database=database, leave_out=["LEP_alphaEW"])
    problem = Problem.from_config(tmp_path / "out.toml")
    case = json.loads((shared / "reference/chi2.json").read_text())["cases"]["lhc_quadratic"]
    points = np.array(case["points"])[:, [case["names"].index(free) for free in problem.free]]
    assert problem.chi2(points) == pytest.approx(case["chi2"], rel=1e-9)
    assert {"ATLAS", "CMS", "LEP"} <= set(problem.data.groups)


def test_the_uv_card_needs_few_variables(shared, tmp_path):
    database = shared / "data/smefit_database"
    [runcard] = database.glob("runcards/*SILH*")
    import_runcard(runcard, tmp_path / "out.toml", database=database, leave_out=["*DYMee*"])
    problem = Problem.from_config(tmp_path / "out.toml")
    assert (len(problem.parameters.coefficients), len(problem.variable_names)) == (90, 4)


def results(folder, **content):
    folder.mkdir(exist_ok=True)
    (folder / "fit_results.json").write_text(json.dumps(content))
    return read_smefit_results(folder / "fit_results.json")


def test_results_with_and_without_their_card(tmp_path):
    a, z = np.random.default_rng(0).normal(size=(2, 500))
    content = {"samples": {"a": a.tolist(), "b": (2 * a).tolist(), "k": [1.0] * 500, "z": z.tolist()}, "logz": -3.0}
    alone = results(tmp_path / "fit", **content)
    assert (alone.names, alone.log_evidence) == (["a", "b", "z"], -3)
    coefficients = {
        "z": {"min": -1, "max": 1},
        "b": {"constrain": {"a": 2}},
        "a": RANGE,
        "k": {"constrain": True, "value": 1},
    }
    (tmp_path / "fit/fit.yaml").write_text(json.dumps({"coefficients": coefficients}))
    result = results(tmp_path / "fit", **content)
    assert result.names == ["z", "a", "b"]
    assert result.samples == pytest.approx(np.column_stack([z, a, 2 * a]))
    assert result.problem.prior.low[0] < z.min()  # an analytic fit's samples pass the card's limits
    assert result.problem.prior.low[1] == -5
    with pytest.raises(InputError, match=r"samples\.b has 2 values"):
        results(tmp_path, samples={"a": [1, 2, 3], "b": [1, 2]})


def test_results_of_individual_fits_are_no_joint_distribution(tmp_path):
    rng = np.random.default_rng(0)
    samples = {"a": rng.normal(size=20_000).tolist(), "b": rng.normal(3, 0.1, size=15_000).tolist()}
    result = Posterior.of(results(tmp_path, samples=samples, single_parameter_fits=True, logz={"a": 0, "b": 0}))
    assert result.samples is None
    assert result.bounds(0.95) == {
        "a": pytest.approx((-1.96, 1.96), abs=0.06),
        "b": pytest.approx((2.8, 3.2), abs=0.01),
    }
