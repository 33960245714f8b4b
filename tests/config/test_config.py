import pytest

import bayesfit
from bayesfit import InputError, Problem, limits
from bayesfit.config.load import load_config
from bayesfit.files import Files


def test_extends_keeps_paths_relative_to_their_own_file(project):
    project.dataset(data=[3]).config(output="base.h5")
    (child := project.folder / "more/child.toml").parent.mkdir()
    child.write_text('extends = "../fit.toml"\n[coefficients]\nc = { max = 2 }\n')
    problem = Problem.from_config(child)
    assert problem.chi2([[0]]) == pytest.approx(9)
    assert (problem.prior.low[0], problem.prior.high[0]) == (-10, 2)
    assert problem.source.output is None


def test_a_whole_definition_replaces_the_old_one(project):
    config = project.dataset().config(coefficients={"c": {"min": 0, "max": 1, "label": "C"}})
    coefficient = load_config(config, ["coefficients.c={mean=1, sigma=2}"]).coefficients["c"]
    assert coefficient.model_dump(exclude_none=True) == {"mean": 1, "sigma": 2, "label": "C"}
    assert not load_config(config, ["coefficients.c.value=0"]).coefficients["c"].free


def test_exclude_drop_bins_and_cutoff(project):
    project.dataset("top_a", [1, 2, 3], theory={"scales": [10, 20, 30]}).dataset("top_b", [4], theory={"scales": [5]})

    def values(*overrides):
        return project.problem(*overrides).data.values.tolist()

    assert values("data.exclude=*_a") == [4]
    assert values("data.datasets.top_b.group=extra", "data.exclude=extra") == [1, 2, 3]
    assert values("data.datasets.top_a.drop_bins=[0]", "data.cutoff=30") == [2, 4]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.quadratc=true", "fit.toml: model: unknown key 'quadratc'. Did you mean 'quadratic'"),
        ("model.quadratic=1", "model.quadratic = 1: should be a valid boolean"),
        ("fit.method=mcmc", "fit.method = 'mcmc'.*'nested'"),
        ("coefficients.c.min=20", "min = 20.0 must be below max"),
        ("coefficients.c.min=nan", "coefficients.c.min = nan"),
        ("coefficients.c.sigma=1", "coefficients.c: has max and min and sigma"),
        ("coefficients.c.value=1", "none is free"),
        ("data.exclude=toi", "matches no dataset.*'toy'"),
        ("data.exclude=*", "no point is left"),
        ("data.datasets.toy.drop_bins=[1]", "counted from 0 to 0"),
        ("quadratic", "KEY=VALUE"),
    ],
)
def test_a_bad_config_is_refused_by_key(project, override, message):
    with pytest.raises(InputError, match=message):
        project.dataset().problem(override)


def test_a_config_cannot_extend_itself(tmp_path):
    (tmp_path / "a.toml").write_text('extends = "a.toml"')
    with pytest.raises(InputError, match="extends itself"):
        load_config(tmp_path / "a.toml")


def test_a_config_saved_on_windows_reads_the_same(project):
    config = project.dataset().config()
    clean = Problem.from_config(config).fingerprint
    config.write_text(config.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert Problem.from_config(config).fingerprint == clean


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize("text", [BOMB, "a: " + "[" * 10**5, "a: &a [*a]"], ids=["aliases", "depth", "cycle"])
def test_yaml_without_bound_is_refused(tmp_path, text):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=r"limit|itself"):
        Files().yaml(tmp_path / "a.yaml")


@pytest.mark.parametrize(
    "text", ["c" + "+c" * 10**5, "-" * 1000 + "c", "(" * 500 + "c" + ")" * 500, "9**9**9**9"], ids=len
)
def test_an_absurd_expression_is_refused(project, text):
    with pytest.raises(InputError, match=r"coefficients\.d"):
        project.dataset().problem(coefficients={"c": {"min": 0, "max": 1}, "d": {"expression": text}})


def test_what_cannot_fit_is_refused(project, monkeypatch):
    with pytest.raises(InputError, match="5,001 coefficients"):
        project.dataset().problem(coefficients={f"c{n}": {"value": 0} for n in range(5001)})
    monkeypatch.setattr(limits, "_memory", lambda: 10**9)
    with pytest.raises(InputError, match="GB of memory"):
        bayesfit.run(project.problem(), samples=10**8)


@pytest.mark.parametrize("keys", [{"min": -1.0, "max": 2.0}, {"max": 2.0}, {"mean": 3.0}])
def test_overrides_act_as_one_file_that_extends_the_config(project, keys):
    config = project.dataset().config(coefficients={"c": {"mean": 0.0, "sigma": 1.0}})
    lines = [f"coefficients.c.{key}={value}" for key, value in keys.items()]
    (child := project.folder / "child.toml").write_text("\n".join(['extends = "fit.toml"', *lines]))
    problems = [Problem.from_config(config, lines), Problem.from_config(config, {"coefficients.c": keys})]
    assert {problem.fingerprint for problem in problems} == {Problem.from_config(child).fingerprint}
    assert problems[0].prior.gaussian[0] == (len(keys) == 1)
