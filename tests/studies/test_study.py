import csv
import gc
import shutil
import weakref
from dataclasses import replace

import numpy as np
import pytest

import bayesfit
from bayesfit import InputError
from bayesfit.files import Files
from bayesfit.methods import registry
from bayesfit.studies.jobs import plan_jobs
from bayesfit.studies.variations import fits_of
from tests.conftest import command

Z = 1.959963984540054
LINEAR = {"method": "linear"}
WIDE = {"c": {"min": -100.0, "max": 100.0}}
AXES = """
extends = "fit.toml"
[vary.order]
linear = { model.quadratic = false }
quadratic = { fit.method = "individual" }
[vary.cutoff]
"1.5TeV" = { data.cutoff = 1500.0 }
all = {}
"""


@pytest.fixture
def config(project):
    """Two points measure c, with errors of 1 and 1/2. Only the first is below 1.5 TeV."""
    project.dataset(data=[0.0, 0.0], table={"c": [1.0, 2.0]}, theory={"scales": [1000.0, 2000.0]})
    return lambda name="fit.toml", **keys: project.config(name, **({"coefficients": WIDE, "fit": LINEAR} | keys))


def summary(folder):
    with (folder / "summary.csv").open() as file:
        return {row["fit"]: row for row in csv.DictReader(file)}


def stamps(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.iterdir() if path.is_file()}


def test_every_combination_of_the_axes_with_each_file_read_once(config, tmp_path, monkeypatch):
    config()
    (tmp_path / "axes.toml").write_text(AXES)
    read, text = [], Files.text
    monkeypatch.setattr(Files, "text", lambda self, path: read.append(path.name) or text(self, path))
    results = bayesfit.study([tmp_path / "axes.toml"], tmp_path / "out", jobs=1)
    rows = summary(tmp_path / "out")
    assert list(results) == list(rows) == ["linear-1.5TeV", "linear-all", "quadratic-1.5TeV", "quadratic-all"]
    for name, row in rows.items():
        high = Z / 5**0.5 if row["vary.cutoff"] == "all" else Z
        assert (float(row["low"]), float(row["high"])) == pytest.approx((-high, high), rel=1e-3)
        assert (row["name"], row["marks"], row["trusted"]) == ("c", "", "True")
        assert results[name].bounds()["c"][1] == float(row["high"])
    assert [row["method"] for row in rows.values()] == ["linear", "linear", "individual", "individual"]
    assert read.count("toy.yaml") == read.count("toy.json") == 1
    with pytest.raises(InputError, match="bayesfit study"):
        bayesfit.run(tmp_path / "axes.toml")


def test_a_fit_equals_the_same_fit_alone_on_any_cores(config, tmp_path):
    configs = [config("a.toml", fit={"method": "nested"}), config("b.toml", fit={"method": "replicas"})]
    results = bayesfit.study(configs, tmp_path / "out", seed=7, jobs=2)
    for path in configs:
        assert np.array_equal(results[path.stem].samples, bayesfit.run(path, seed=7, jobs=1).samples)


def test_only_what_is_missing_or_changed_is_done_again(config, project, tmp_path):
    configs, out = [config("a.toml"), config("b.toml")], tmp_path / "out"

    def again(**options):
        done = bayesfit.study(configs, out, jobs=1, **options)
        return done.made, list(done.failures)

    assert again(seed=3) == (["a", "b"], [])
    first = stamps(out)
    assert again(seed=3) == again(overwrite=True) == ([], [])
    configs[0].write_text(configs[0].read_text() + "# only a comment\n")
    shutil.rmtree(out / ".records")
    assert (again(), stamps(out)) == (([], []), first)

    assert again(seed=4) == again(overrides=["data.cutoff=1500"]) == ([], ["a", "b"])
    config("b.toml", data={"cutoff": 1500.0})
    assert (again(), list(summary(out))) == (([], ["b"]), ["a"])
    assert stamps(out)["b.h5"] == first["b.h5"]
    assert again(overwrite=True) == (["b"], [])
    assert float(summary(out)["b"]["high"]) == pytest.approx(Z)

    (out / "a.h5").unlink()
    assert again() == (["a"], [])
    (out / "a.h5").write_bytes(b"not a result")
    assert (again(), again(overwrite=True)) == (([], ["a"]), (["a"], []))
    project.dataset(data=[1.0, 2.0], table={"c": [1.0, 2.0]}, theory={"scales": [1000.0, 2000.0]})
    assert (again(), again(overwrite=True)) == (([], ["a", "b"]), (["a", "b"], []))
    assert float(summary(out)["b"]["high"]) == pytest.approx(1 + Z)


def of_another_version(problem):
    result = bayesfit.run(problem)
    return replace(result, versions=result.versions | {"bayesfit": "0.0.1"})


@pytest.mark.parametrize(
    ("made", "cause"),
    [
        (of_another_version, "by bayesfit 0.0.1"),
        (lambda problem: bayesfit.run(problem, method="individual"), "another method"),
        (lambda problem: bayesfit.run(problem, ignore_limits=True), "other settings"),
        (lambda problem: bayesfit.run(problem.without("more")), "other data"),
    ],
)
def test_study_and_submit_agree_on_what_is_out_of_date(config, project, tmp_path, monkeypatch, made, cause):
    monkeypatch.chdir(tmp_path)
    project.dataset("more")
    configs = [config("a.toml"), config("b.toml")]
    bayesfit.study(configs, tmp_path, jobs=1)
    assert not plan_jobs(configs, None, [], overwrite=False, dry_run=True).stages
    made(bayesfit.Problem.from_config(configs[0])).save("a.h5", overwrite=True)
    with pytest.raises(InputError, match=r"a\.h5 exists"):
        plan_jobs(configs, None, [], overwrite=False, dry_run=True)
    done = bayesfit.study(configs, tmp_path, jobs=1)
    assert cause in done.failures["a"] and list(summary(tmp_path)) == ["b"]
    assert bayesfit.study(configs, tmp_path, jobs=1, overwrite=True).made == ["a"]


def test_after_an_upgrade_the_records_keep_no_result(config, tmp_path, monkeypatch):
    bayesfit.study(config(), tmp_path / "out", jobs=1)
    for module in ("execution.output", "methods.registry", "studies.current"):
        monkeypatch.setattr(f"bayesfit.{module}.__version__", "99.0")
    assert "this is 99.0" in bayesfit.study(config(), tmp_path / "out", jobs=1).failures["fit"]
    assert [bayesfit.study(config(), tmp_path / "out", jobs=1, overwrite=True).made for _ in "12"] == [["fit"], []]


def test_a_python_term_and_its_helper_count_as_inputs(config, tmp_path):
    (tmp_path / "term.py").write_text("from weights import WEIGHT\ndef chi2(c): return WEIGHT * c['c'] ** 2")
    (tmp_path / "weights.py").write_text("WEIGHT = 4")
    path = config(extra={"mine": {"file": "term.py", "function": "chi2"}}, fit={"method": "individual"})
    out = tmp_path / "out"
    bayesfit.study(path, out, jobs=1)
    shutil.rmtree(out / ".records")
    assert (list(again := bayesfit.study(path, out, jobs=1)), again.made) == (["fit"], [])
    (tmp_path / "weights.py").write_text("WEIGHT = 11")
    assert bayesfit.study(path, out, jobs=1, overwrite=True).made == ["fit"]
    assert float(summary(out)["fit"]["high"]) == pytest.approx(Z / 4, rel=1e-3)


def test_a_project_that_has_moved_is_not_fitted_again(config, tmp_path, tmp_path_factory):
    bayesfit.study(config(), tmp_path / "out", jobs=1)
    moved = shutil.copytree(tmp_path, tmp_path_factory.mktemp("moved"), dirs_exist_ok=True)
    done = bayesfit.study(moved / "fit.toml", moved / "out", jobs=1)
    assert (list(done), done.made) == (["fit"], [])


def test_the_command_goes_on_past_bad_configs(config, project, tmp_path):
    config("good.toml")
    config(
        "=scan.toml", coefficients={"m": {"min": 0.1, "max": 9.0}, "c": {"expression": "1 / m**2"}}, model={"mass": "m"}
    )
    config("excluded.toml", coefficients={"c": {"min": 50.0, "max": 60.0}}, fit={"method": "individual"})
    config("bad.toml", data={"datasets": ["tyo"]})
    (tmp_path / "broken.toml").write_text("[vary")
    done = command("study", tmp_path, "-o", tmp_path / "out", "-j", 1)
    rows = summary(tmp_path / "out")
    assert (done.returncode, list(rows)) == (2, ["'=scan", "excluded", "good"])
    assert "  bad: " in done.stderr and "tyo" in done.stderr and "  broken: " in done.stderr
    assert "verdict failed: excluded" in done.stdout and rows["excluded"]["trusted"] == "False"
    scan = rows["'=scan"]
    assert (scan["name"], float(scan["low"]), scan["high"]) == ("m", pytest.approx((5**0.5 / Z) ** 0.5), "")


def test_a_finished_fit_leaves_the_memory(config, tmp_path, monkeypatch):
    problems, fit = [], registry.fit
    monkeypatch.setattr(
        registry, "fit", lambda problem, *rest: problems.append(weakref.ref(problem)) or fit(problem, *rest)
    )
    gc.disable()
    try:
        bayesfit.study(config(fit={"method": "individual"}), tmp_path / "out", jobs=1)
        assert [problem() for problem in problems] == [None]
    finally:
        gc.enable()


def test_parts_add_up_to_the_study(config, tmp_path):
    configs, out = [config(f"{name}.toml") for name in "abc"], tmp_path / "out"
    assert [bayesfit.study(configs, out, part=(k, 2), jobs=1).made for k in (0, 1)] == [["a", "c"], ["b"]]
    assert not (out / "summary.csv").exists()
    assert (bayesfit.study(configs, out, jobs=1).made, list(summary(out))) == ([], ["a", "b", "c"])


def test_configs_with_the_same_combinations_keep_their_stems(config, tmp_path):
    axis = {"order": {"x": {}, "y": {}}}
    names = [fit.name for fit in fits_of([config("a.toml", vary=axis), config("b.toml", vary=axis), config("c.toml")])]
    assert names == ["a-x", "a-y", "b-x", "b-y", "c"]


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        (3, "should hold tables"),
        ({"order": {}}, "vary.order: should list options"),
        ({"order": {"linear": False}}, "should be a table"),
        ({"order": {"../up": {}}}, "file's name"),
        ({"order": {"x": {"model": {"quadratc": False}}}}, "quadratic"),
        ({f"axis{n}": {"a": {}, "b": {}} for n in range(40)}, "combinations"),
    ],
)
def test_bad_axes(config, tmp_path, vary, message):
    [failure] = bayesfit.study(config(vary=vary), tmp_path / "out", jobs=1).failures.values()
    assert message in failure
