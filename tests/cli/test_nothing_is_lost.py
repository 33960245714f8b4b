"""No command replaces one of its inputs, or a file that it did not make and that the user did not name."""

import pytest

import bayesfit
from bayesfit import InputError
from bayesfit.report import fit_report, write_report, write_study_report
from bayesfit.studies.jobs import plan_jobs, plan_study
from tests.conftest import command

LINEAR = {"method": "linear"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def config(project):
    return project.dataset().config(fit=LINEAR)


@pytest.fixture
def study(project):
    vary = {"prior": {"wide": {}, "narrow": {"coefficients": {"c": {"max": 9.0}}}}}
    return bayesfit.study(project.dataset().config(fit=LINEAR, vary=vary), project.folder / "study", jobs=1)


def test_a_study_keeps_an_input_that_is_called_summary_csv(tmp_path):
    (tmp_path / "summary.csv").write_text("bin,data,stat,SM,c\nx,0,1,0,1\n")
    (tmp_path / "fit.toml").write_text(
        '[[data.datasets]]\nname = "x"\nmeasurement = "summary.csv"\ntheory = "summary.csv"\n'
        "[coefficients]\nc = { min = -9.0, max = 9.0 }\n"
    )
    before = contents(tmp_path)
    assert bayesfit.Problem.from_config(tmp_path / "fit.toml").chi2([2.0]) == pytest.approx([4])
    done = command("study", "fit.toml", "-o", ".", "--overwrite", cwd=tmp_path)
    assert (done.returncode, contents(tmp_path)) == (2, before)
    assert "summary.csv is not a study's summary" in done.stderr


@pytest.mark.parametrize(
    "text", [b"", b"my notes\n", b"\xff\xfe\x00", b"fit,name,low,high,marks,trusted,method,caveats,vary.x,my notes\n"]
)
def test_a_study_keeps_any_other_summary_csv(config, tmp_path, text):
    (tmp_path / "summary.csv").write_bytes(text)
    before = contents(tmp_path)
    for part in (None, (0, 2)):
        with pytest.raises(InputError, match="would be lost"):
            bayesfit.study(config, tmp_path, overwrite=True, part=part, jobs=1)
    with pytest.raises(InputError, match="would be lost"):
        plan_study([config], tmp_path, None, None, [], overwrite=True)
    assert contents(tmp_path) == before


def test_a_study_keeps_a_summary_csv_that_came_while_it_ran(config, tmp_path):
    with pytest.raises(InputError, match="would be lost"):
        bayesfit.study(config, tmp_path, jobs=1, progress=lambda *_: (tmp_path / "summary.csv").write_text("mine"))
    assert (tmp_path / "summary.csv").read_text() == "mine"


def test_a_study_keeps_another_file_with_the_name_of_a_result(config, tmp_path):
    (tmp_path / "fit.h5").write_text("my events")
    assert "never replaces it" in bayesfit.study(config, tmp_path, overwrite=True, jobs=1).failures["fit"]
    assert (tmp_path / "fit.h5").read_text() == "my events"


def test_one_fit_does_not_replace_the_earlier_fit_that_another_takes_as_data(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bayesfit.run(project.dataset().config("first.toml", fit=LINEAR), "first.h5")
    earlier = (tmp_path / "first.h5").read_bytes()
    configs = [
        project.config("first.toml", {"c": {"min": -5.0, "max": 5.0}}, fit=LINEAR),
        project.config("second.toml", data={"datasets": [{"name": "old", "result": "first.h5"}]}, fit=LINEAR),
    ]
    with pytest.raises(InputError, match=r"first\.h5 is an input"):
        plan_jobs(configs, None, [], overwrite=True, dry_run=True)
    done = bayesfit.study(configs, tmp_path, overwrite=True, jobs=1)
    assert (done.made, (tmp_path / "first.h5").read_bytes()) == (["second"], earlier)
    assert "is an input" in done.failures["first"]


def test_a_result_is_not_saved_over_a_file_that_it_was_made_from(config, tmp_path):
    with pytest.raises(InputError, match="is an input"):
        bayesfit.run(config).save(tmp_path / "toy.yaml", overwrite=True)


@pytest.mark.parametrize("name", ["index.html", "figures/study-1.pdf", "figures"])
def test_an_overview_keeps_files_that_no_report_made(study, tmp_path, name):
    (mine := tmp_path / "paper" / name).parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(InputError, match=f"{name} is no part of an earlier report"):
        write_study_report(study, tmp_path / "paper", overwrite=True)
    assert contents(tmp_path / "paper") == {mine: b"mine"}


def test_a_report_that_is_refused_or_fails_leaves_the_earlier_one_whole(study, tmp_path, monkeypatch):
    folder = write_study_report(study, tmp_path / "paper").parent
    (folder / "tables").mkdir()
    (folder / "tables/summary.csv").write_text("mine")
    before = contents(folder)
    with pytest.raises(InputError, match=r"summary\.csv is no part of an earlier report"):
        write_report(study["wide"], folder, overwrite=True)
    monkeypatch.setattr(fit_report, "sections", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write_report(study["wide"], folder, overwrite=True)
    assert contents(folder) == before


def test_files_with_the_names_of_a_lock_and_of_checkpoints_stay(config, tmp_path):
    (tmp_path / "a.h5.lock").write_text("my own notes")
    with pytest.raises(InputError, match="no lock of bayesfit's"):
        bayesfit.run(config, tmp_path / "a.h5")
    (tmp_path / "b.h5.checkpoint").mkdir()
    (tmp_path / "b.h5.checkpoint/weights").write_text("mine")
    bayesfit.run(config, tmp_path / "b.h5")
    assert [path.name for path in (tmp_path / "b.h5.checkpoint").iterdir()] == ["weights"]
