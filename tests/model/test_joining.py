"""Cutting and joining problems, and telling them apart."""

from dataclasses import replace

import numpy as np
import pytest

import bayesfit
from bayesfit import InputError, Problem
from bayesfit.building.inputs import Inputs
from bayesfit.model.likelihood.uncertainty import Uncertainty
from tests.conftest import toy
from tests.model.test_terms import every_kind, tables

FLAT = {"min": -10.0, "max": 10.0}
TWO = {"a": FLAT, "b": FLAT}
POINTS = np.random.default_rng(0).uniform(-1, 1, (5, 2))


@pytest.fixture
def config(project):
    for name, value, table in [("CMS_x", 1, {"a": [1], "a*a": [1]}), ("CMS_y", 2, {"a": [2]}), ("LEP", 3, {"b": [1]})]:
        shared = {"num_sys": 1, "systematics": [[value / 2]], "sys_names": ["LUMI"], "sys_type": ["ADD"]}
        theory = {"scales": [100.0 * value], "theory_cov_current": [[3.0]]}
        project.dataset(name, [value], table, measurement=shared, theory=theory)
    datasets = [{"name": "CMS_x", "group": "top"}, "CMS_y", {"name": "LEP", "group": "top"}]
    return project.config(coefficients=TWO, data={"datasets": datasets})


def test_a_cut_problem_equals_that_of_the_cut_config(config):
    whole = Problem.from_config(config)
    pairs = [
        (whole.without("CMS_*"), {"data.exclude": "CMS_*"}),
        (whole.only("top"), {"data.include": ["top"]}),
        (whole.only("CMS_x", "CMS_y"), {"data": {"datasets": {"LEP": {"cutoff": np.float64(250)}}}}),
        (whole.without_errors("theory"), {"data.theory_covariance": False}),
        (whole.only("CMS_*") + whole.only("LEP"), {}),
    ]
    for cut, overrides in pairs:
        assert isinstance(cut, Problem)
        assert cut.free == ["a", "b"]
        assert cut.fingerprint == Problem.from_config(config, overrides).fingerprint
    assert len({cut.fingerprint for cut, _ in pairs}) == len(pairs)
    assert whole.without_errors("LUMI").chi2([0, 0]) == pytest.approx(14 / 4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p.without("CMS"), "'CMS' matches no dataset.*Did you mean"),
        (lambda p: p.without("*"), "no dataset is left"),
        (lambda p: p.without_errors("lumi"), "Did you mean 'LUMI'"),
        (lambda p: p + p.only("LEP"), "'LEP' is in both"),
        (lambda p: p + toy({"a": 1}, {"a": (0, 1)}), "define a differently"),
    ],
)
def test_a_bad_cut_or_join_is_refused(config, change, message):
    with pytest.raises(InputError, match=message):
        change(Problem.from_config(config))


def test_joined_problems_have_the_coefficients_of_both():
    first = Problem.from_arrays(1, {"a": 1, "s": 1}, {"a": FLAT, "s": {"expression": "a**3"}}, errors=1, name="first")
    second = Problem.from_arrays(2, {"b": 1, "a*b": 1}, {"b": FLAT, "a": FLAT}, errors=1)
    assert (first + second).chi2(POINTS) == pytest.approx(first.chi2(POINTS[:, :1]) + second.chi2(POINTS[:, ::-1]))
    blind = Problem.from_arrays(1, {"a": 1, "b": 1}, {"a": FLAT}, errors=1, name="blind")
    with pytest.raises(InputError, match="'blind' was built with b = 0"):
        blind + second


def test_a_misspelling_is_refused_whatever_is_cut(config):
    with pytest.raises(InputError, match="bb is free"):
        Problem.from_config(config, {"data.exclude": "LEP", "coefficients.bb": FLAT})


def test_datasets_are_added_at_every_level(project, config):
    project.dataset("mine", [4], {"b": [1]}).dataset("more", [5], {"b": [1]}).dataset("last", [6], {"b*b": [1]})
    (project.folder / "child.toml").write_text('extends = "fit.toml"\ndata.add = ["mine"]\n')
    (grandchild := project.folder / "grandchild.toml").write_text('extends = "child.toml"\ndata.add = ["more"]\n')
    problem = Problem.from_config(grandchild, ["data.add=last", "data.datasets.last.quadratic=false"])
    assert problem.data.datasets == ("CMS_x", "CMS_y", "LEP", "mine", "more", "last")
    assert problem.predict([1, 1])[0] == pytest.approx([2, 2, 1, 1, 1, 0])


def test_configs_that_share_a_cache_read_each_file_once(project, config):
    cache = {}
    first = Inputs.read(config, (), cache)
    (project.folder / "LEP.json").unlink()
    second = Inputs.read(config, {"model.quadratic": False, "data.cutoff": 250.0}, cache)
    assert second.files.hashes == first.files.hashes
    assert second.problem(second.parameters).predict([1, 1])[0] == pytest.approx([1, 2])


def test_an_earlier_result_brings_its_exact_likelihood(project, config):
    earlier = bayesfit.run(Problem.from_config(config).only("CMS_*"), method="individual")
    earlier.save(project.folder / "cms.h5")
    both = {"data.datasets": [{"result": project.folder / "cms.h5"}, "LEP"]}
    assert Problem.from_config(config, both).chi2(POINTS) == pytest.approx(
        Problem.from_config(config).chi2(POINTS), rel=1e-12
    )
    fixed = Problem.from_config(config, both | {"coefficients.a.value": 0.5, "data.exclude": "CMS_y"})
    assert fixed.chi2([1.0]) == pytest.approx(Problem.from_config(config).without("CMS_y").chi2([0.5, 1.0]))
    renamed = {"name": "again", "measurement": project.folder / "CMS_y.yaml", "theory": project.folder / "CMS_y.json"}
    running = {"from_scale": 1000.0, "to_scale": 100.0, "outside_basis": "unrun"}
    for overrides, message in [
        ({"data.add": both["data.datasets"][:1]}, "'CMS_x' is in both, and would count twice"),
        ({"data.datasets": [*both["data.datasets"], renamed]}, "'again' and 'CMS_y' have the same measurements"),
        (both | {"model.running": running}, "'LEP' is run from 1000 GeV, but 'CMS_y' is not run"),
        (both | {"data.datasets.cms.cutoff": 100.0}, "`cutoff` has no meaning"),
    ]:
        with pytest.raises(InputError, match=message):
            Problem.from_config(config, overrides)


def test_a_result_cannot_free_what_it_had_fixed(project, config):
    bayesfit.run(Problem.from_config(config, ["coefficients.b.value=2"]), project.folder / "r.h5", method="individual")
    with pytest.raises(InputError, match="'LEP' was built with b = 2"):
        Problem.from_config(config, {"data.datasets": [{"result": project.folder / "r.h5"}]})


def test_every_kind_of_term_can_be_reused(project):
    problem = every_kind(project)
    bayesfit.run(problem, project.folder / "all.h5", seed=1, jobs=1, samples=1000)
    coefficients = {name: c.model_dump(exclude_none=True) for name, c in problem.parameters.given.items()}
    again = project.problem(coefficients=coefficients, data={"datasets": [{"result": "all.h5"}]})
    assert again.fingerprint == problem.fingerprint


def test_the_fingerprint_tells_what_is_predicted():
    coefficients = {"g": FLAT, "s": {"expression": "g**2"}, "t": {"expression": "g**3"}}
    square, cube = (toy({name: 1.0}, coefficients) for name in "st")
    assert square.fingerprint != cube.fingerprint
    assert square.data_fingerprint == cube.data_fingerprint != toy(errors=1.1).data_fingerprint


def test_the_fingerprint_tells_the_likelihood(project):
    text = "data,stat_up,stat_down,SM,c\n4,2.5,1.5,4,1\n"
    keys = [{}, {"asymmetric": "mean"}, {"asymmetric": "linear-variance"}, {"likelihood": "poisson"}]
    problems = [tables(project, x=(text, each)) for each in keys]
    problems.append(tables(project, x=text.replace("2.5,1.5", "1.5,2.5")))
    assert len({p.fingerprint for p in problems}) == len({p.data_fingerprint for p in problems}) == len(problems)


@pytest.mark.parametrize("name", ["fit.toml", "LEP.json", "link.h5"])
def test_an_output_that_names_an_input_is_refused(project, config, name):
    (project.folder / "link.h5").symlink_to("LEP.yaml")
    before = (project.folder / name).read_bytes()
    with pytest.raises(InputError, match="is an input"):
        bayesfit.run(config, project.folder / name, overwrite=True)
    assert (project.folder / name).read_bytes() == before


def test_problems_in_two_bases_are_not_joined():
    def in_basis(basis):
        return replace(toy(), datasets=(replace(toy().datasets[0], name=basis, basis=basis),))

    with pytest.raises(InputError, match="SMEFT Warsaw and SMEFT Warsaw up are mixed"):
        in_basis("SMEFT Warsaw") + in_basis("SMEFT Warsaw up")


def test_a_systematic_spelled_in_two_ways_does_not_join():
    def one(name, systematic):
        plain = toy()
        error = Uncertainty(systematic, "systematic", shifts=np.ones((1, 1)), shared=True)
        dataset = replace(plain.datasets[0], name=name, uncertainties=(*plain.datasets[0].uncertainties, error))
        return replace(plain, datasets=(dataset,))

    with pytest.raises(InputError, match="differ only in case"):
        one("x", "Lumi") + one("y", "lumi")
