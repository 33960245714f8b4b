"""Cards of the SMEFiTs before and after 4.0.0, and what `--leave-out` may do to priors and constraints."""

# ruff: noqa: F811
# The tests name the imported fixture `card`.

import json
import tomllib

import numpy as np
import pytest
from ruamel.yaml import YAML

from bayesfit import InputError, import_runcard
from bayesfit.config.load import load_config
from tests.basis.test_running import triple_w
from tests.readers.test_runcards import CLASS, RANGE, card, imported, results  # noqa: F401

FREE = {"free": True, "prior": {"dist": "uniform", "low": -30, "high": 40}}
TWICE_A = {"free": False, "vars": ["a"], "expr": "2*a"}


def test_the_newest_priors_and_constraints(card):
    coefficients = {
        "a": {"free": False, "vars": ["g", "m", "k"], "expr": "\N{MINUS SIGN}k*g**2/sqrt(m)"},
        "b": {"prior": {"dist": "Gaussian", "mean": 1, "std": 0.5}},
        "g": FREE,
        "m": {"free": True, "prior": {"dist": "uniform", "low": "\N{MINUS SIGN}0e0", "high": "1e1"}},
        "k": {"free": False, "value": 3},
    }
    problem = imported(card(coefficients=coefficients, actions_=["run_ultranest_fit"], ultranest_settings={"n": 1}))
    priors = {name: problem.parameters.given[name].model_dump(exclude_none=True) for name in problem.free}
    assert priors == {"b": {"mean": 1, "sigma": 0.5}, "g": {"min": -30, "max": 40}, "m": {"min": 0, "max": 10}}
    a, b = -3 * 2**2 / 3, 0.5
    assert problem.predict([b, 2, 9])[0] == pytest.approx([a + 10 * b + 100 * a * b])


def test_the_newest_defaults(card, project, tmp_path):
    project.dataset(table={"OWWW": [1.0], "OWWW*OWWW": [5.0]}, theory={"scales": [200.0], "theory_cov_current": [[3]]})
    content = {"data_path": ".", "datasets": ["toy"], "coefficients": {"OWWW": FREE}, "rge": {"init_scale": 3000}}
    card().write_text(json.dumps(content))
    assert imported(tmp_path / "card.yaml").chi2([1.0]) == pytest.approx([triple_w(3000, 200) ** 2])


def test_the_newest_keys_of_datasets(card, project):
    theory = {"scales": [100.0, 200.0, 300.0], "theory_cov_current": (3 * np.eye(3)).tolist()}
    for name in ("first", "second", "third"):
        project.dataset(name, [0.0] * 3, {"a": [1.0] * 3}, theory=theory)
    datasets = [
        {"name": "first", "theory_cov": "zero", "group": "Top"},
        {"name": "second", "theory_cov": "zero", "max_scale": 100},
        {"name": "third", "max_scale": None},
    ]
    data = imported(card(datasets=datasets, coefficients={"a": FREE}, max_scale=200)).data
    assert (data.sizes, data.groups) == ((2, 1, 3), ("Top", "", ""))
    assert data.covariance.diagonal().tolist() == [1, 1, 1, 4, 4, 4]


@pytest.mark.parametrize(
    ("action", "method", "ignores_limits"),
    [
        ("run_blackjax_fit", "nested", False),
        ("run_hessian_fit", "nested", False),
        ("run_analytic_fit", "linear", True),
        ("run_individual_ultranest_fits", "individual", False),
    ],
)
def test_the_action_chooses_the_method(card, action, method, ignores_limits):
    settings = imported(card(coefficients={"a": FREE}, use_quad=False, actions_=[action])).settings
    assert (settings.method, settings.ignore_limits) == (method, ignores_limits)


def test_the_one_free_coefficient_of_a_mass_scan_is_the_mass(card, tmp_path):
    mass = {"prior": {"dist": "uniform", "low": 1, "high": 9}}
    coefficients = {"a": {"free": False, "vars": ["m"], "expr": "1/m**2"}, "m": mass}
    import_runcard(card(coefficients=coefficients, actions_=["mass_scan_table"]), tmp_path / "scan.toml")
    assert load_config(tmp_path / "scan.toml").model.mass == "m"


@pytest.mark.parametrize(
    ("b", "keys", "leave_out", "message"),
    [
        ({"free": True}, {}, "prior", "has no prior"),
        ({}, {}, "prior", "has no prior"),
        ({"prior": {"dist": "loguniform", "low": 1, "high": 2}}, {}, "prior", "no distribution 'loguniform'"),
        ({"prior": {"dist": "normal", "mean": 0, "std": 1, "low": 0}}, {}, "low", "mean and std, and nothing else"),
        (FREE | {"min": 0}, {}, "min", "both `min` and `free`"),
        (FREE | {"value": 1}, {}, "value", "is free, but has `value`"),
        ({"free": False}, {}, "free", "either a `value` or an `expr`"),
        (TWICE_A | {"vars": ["b"]}, {}, "vars", "uses 'a', which is not in `vars`"),
        (TWICE_A | {"expr": "a^2"}, {}, "expr", r"\*\* for powers"),
        (RANGE | {"bounds": [0, 1]}, {}, "bounds", "'bounds' is not known, and may define a prior"),
        (RANGE | {"constraint": {"a": 2}}, {}, "constraint", "Did you mean 'constrain'"),
        ({"constrain": [{"a": 2}, {"ghost": 1}]}, {}, "ghost", "uses 'ghost', which the card does not define"),
        (FREE, {"whitening": {"sigma_prior": 5}}, "whitening", "makes the prior a box"),
        (FREE, {"bayesian_update_path": "earlier"}, "bayesian_update_path", "an earlier fit's posterior"),
        (FREE, {"priors": {"a": [0, 1]}}, "priors", "may define a prior"),
    ],
)
def test_a_prior_or_constraint_that_is_unclear_cannot_be_left_out(card, b, keys, leave_out, message):
    path = card(coefficients={"a": FREE, "b": b}, **keys)
    for options in ({}, {"leave_out": leave_out}):
        with pytest.raises(InputError, match=message) as refusal:
            imported(path, **options)
        assert "--leave-out" not in str(refusal.value)


@pytest.mark.parametrize(
    ("b", "leave_out", "message"),
    [
        (TWICE_A, ["prior", "free", "vars", "expr"], "matches nothing"),
        (TWICE_A, "b", "would drop its constraint"),
        ({"constrain": {"a": 2}}, "b*", "would drop its constraint"),
        ({"free": False, "value": 2}, "b", "would drop its constraint"),
        ({"constrain": {"a": [1, -2]}}, "a", "undefined without 'a'"),
    ],
)
def test_leaving_out_drops_no_constraint(card, b, leave_out, message):
    with pytest.raises(InputError, match=message):
        imported(card(coefficients={"a": FREE, "b": b}), leave_out=leave_out)


def test_a_coefficient_that_is_left_out_is_zero_in_the_constraints(card):
    b = {"free": False, "vars": ["a", "g"], "expr": "2*a + cos(g)"}
    problem = imported(card(coefficients={"a": FREE, "g": FREE, "b": b}, use_quad=False), leave_out="g")
    assert (problem.free, problem.predict([1.0]).item()) == (["a"], 1 + 10 * 3)
    family = {"a": FREE, "g": FREE, "b": {"constrain": {"g": 2}}}
    assert list(imported(card(coefficients=family), leave_out=["g", "b"]).parameters.given) == ["a"]


def test_a_class_that_expects_only_the_free_coefficients_is_not_given_all(card, tmp_path):
    (tmp_path / "term.py").write_text(CLASS)
    with pytest.raises(InputError, match="take only the free coefficients: Mine"):
        imported(card(coefficients={"a": FREE, "b": TWICE_A}, external_chi2={"Mine": {"path": "term.py"}}))


def test_an_older_card_has_paths_for_its_classes_and_one_order(card, project, tmp_path):
    project.dataset("top", table={"a": [1.0]}, theory={"NLO_QCD": {"a": [3.0]}, "NLO_EW": {"a": [5.0]}})
    (tmp_path / "term.py").write_text(CLASS.replace(", weight)", ", weight=7)"))
    path = card(order="NLO", coefficients={"a": RANGE, "b": RANGE}, external_chi2={"Mine": "term.py"})
    assert imported(path).chi2([[1.0, 0.0], [0.0, 1.0]]) == pytest.approx([1 + 9, 100 + 7])
    assert "no order NLO is taken at NLO_QCD" in (tmp_path / "configs/out.toml").read_text()


def test_results_beside_a_newest_card(tmp_path):
    a = np.random.default_rng(0).normal(size=500)
    (tmp_path / "fit").mkdir()
    (tmp_path / "fit/fit.yaml").write_text(json.dumps({"coefficients": {"a": FREE, "b": TWICE_A}}))
    problem = results(tmp_path / "fit", samples={"a": a.tolist(), "b": (2 * a).tolist()}).problem
    assert (problem.free, problem.prior.low.tolist()) == (["a"], [-30])


def real_config(shared, tmp_path, name):
    """Imported as the refusal advises, with the names that it offers to leave out."""
    database, path = shared / "data/smefit_database", shared / f"faults/published/{name}.yaml"
    options = {"database": database, "measurements": database / "commondata_projections_L0"}
    with pytest.raises(InputError) as refusal:
        import_runcard(path, tmp_path / "out.toml", **options)
    offered = str(refusal.value).rpartition("--leave-out ")[2].split(",")
    import_runcard(path, tmp_path / "out.toml", leave_out=offered, **options)
    return YAML(typ="safe").load(path), tomllib.loads((tmp_path / "out.toml").read_text()), offered


def test_a_real_newest_card(shared, tmp_path):
    theirs, config, offered = real_config(shared, tmp_path, "descoped_FCCee_card")
    assert set(offered) <= theirs["external_chi2"].keys()
    assert sum("min" in ours for ours in config["coefficients"].values()) == 61
    for name, own in theirs["coefficients"].items():
        prior = own.get("prior")
        expected = {"min": prior["low"], "max": prior["high"]} if prior else {"expression": own["expr"]}
        assert config["coefficients"][name] == expected


def test_a_real_older_card(shared, tmp_path):
    theirs, config, offered = real_config(shared, tmp_path, "FCC_NLO_LIN_GLOB")
    assert config["coefficients"].keys() == theirs["coefficients"].keys() - set(offered)
    assert config["coefficients"]["Oll1111"] == {"expression": "Oll"}
