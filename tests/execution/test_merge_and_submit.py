import os
import re
import subprocess

import numpy as np
import pytest

import bayesfit
from bayesfit import InputError
from bayesfit.execution import schedulers
from bayesfit.studies.jobs import Jobs, plan_jobs, plan_study
from tests.conftest import command, toy

SMALL = {"live_points": 200, "runs": 2, "samples": 8000}


@pytest.fixture(scope="module")
def parts():
    return [bayesfit.run(toy(), seed=1, part=part, **SMALL) for part in range(2)]


def test_parts_merge_into_the_whole_fit(parts):
    whole, merged = bayesfit.run(toy(), seed=1, jobs=1, **SMALL), bayesfit.merge(parts[::-1])
    assert np.array_equal(merged.samples, whole.samples)
    assert (merged.log_evidence, merged.verdict) == (whole.log_evidence, whole.verdict)
    assert not parts[0].verdict.trusted


def test_another_seed_makes_a_fit_more_precise(parts):
    first = bayesfit.merge(parts)
    merged = bayesfit.merge([first, bayesfit.run(toy(), seed=2, jobs=1, live_points=800)])
    assert merged.log_evidence_error < 0.7 * first.log_evidence_error
    assert merged.log_evidence == pytest.approx(np.log(np.sqrt(2 * np.pi) / 20), abs=3 * merged.log_evidence_error)
    assert np.exp(merged.arrays["nested/log_weights"]).sum() == pytest.approx(1)
    assert merged.arrays["chi2"] == pytest.approx(merged["c"] ** 2)
    assert merged.verdict.trusted


def test_merge_refuses_what_does_not_belong(parts):
    with pytest.raises(InputError, match="both hold run 0 of seed 1"):
        bayesfit.merge([*parts, parts[0]])
    with pytest.raises(InputError, match="another problem"):
        bayesfit.merge([parts[0], bayesfit.run(toy(errors=2), seed=1, part=1, **SMALL)])
    with pytest.raises(InputError, match="parts 1 are missing"):
        bayesfit.merge(parts[:1])
    assert "completeness" in bayesfit.merge(parts[:1], allow_missing=True).verdict.headline


def test_a_split_fit_survives_spaces_and_quotes(project, parts):
    """With a stand-in for sbatch that runs each task at once."""
    (folder := project.folder / 'Ada\'s "$fits" `x`').mkdir()
    (sbatch := project.folder / "sbatch").write_text(
        '#!/bin/sh\necho "$@" >> calls\nfor file; do :; done\n'
        "for n in $(seq 0 $(sed -n 's/#SBATCH --array=0-//p' $file)); do\n"
        "  SLURM_ARRAY_TASK_ID=$n sh $file >&2 || exit 1\ndone\n"
        "echo 'Welcome; 3 nodes are down'; echo '41;cluster'; echo '** Bye **'\n"
    )
    sbatch.chmod(0o755)
    config = project.dataset().config("it's.toml", fit=SMALL)
    path = {"PATH": f"{project.folder}{os.pathsep}{os.environ['PATH']}"}
    done = command("submit", config, "--scheduler=slurm", "--seed=1", "-o", "a b.h5", cwd=folder, env=path)
    assert done.returncode == 0, done.stderr
    assert np.array_equal(bayesfit.load(folder / "a b.h5").samples, bayesfit.merge(parts).samples)
    [calls] = folder.rglob("calls")
    assert calls.read_text() == "--parsable fit.slurm\n--parsable --dependency=afterany:41 merge.slurm\n"


def test_a_dry_run_shows_the_files_and_writes_nothing(project):
    config = project.dataset().config()
    before = set(project.folder.iterdir())
    done = command("submit", config, "--scheduler=htcondor", "--parts=6", "--dry-run", cwd=project.folder)
    assert "PARENT fit-0 fit-1 fit-2 fit-3 fit-4 fit-5 CHILD merge" in done.stdout
    assert set(project.folder.iterdir()) == before


def test_many_configs_get_one_task_each(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    configs = [project.dataset().config(name) for name in ("a.toml", "b.toml")]
    jobs = plan_jobs(configs, None, ["fit.seed=1"], overwrite=False, dry_run=True)
    files = schedulers.job_files(jobs, "slurm", 2, ["--time=10"], None)
    assert {"#SBATCH --array=0-1", "#SBATCH --cpus-per-task=2", "#SBATCH --time=10"} < {*files["fit.slurm"].split("\n")}
    assert subprocess.run(["sh", "-n"], input=files["fit.sh"], text=True).returncode == 0
    with pytest.raises(InputError, match="both write"):
        plan_jobs(configs[:1] * 2, None, [], overwrite=False, dry_run=True)


def test_each_htcondor_job_is_a_node_that_has_the_library_path(tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", "/it's/$here")
    jobs = Jobs(tmp_path, {"fit": ['echo "a $LD_LIBRARY_PATH"', 'echo "b $LD_LIBRARY_PATH"'], "merge": ["echo c"]})
    files = schedulers.job_files(jobs, "htcondor", 1, [], None)
    said = []
    for submit_file in re.findall(r"^JOB \S+ (\S+)$", files["bayesfit.dag"], re.MULTILINE):
        assert files[submit_file].endswith("\nqueue 1\n")
        [script] = re.findall(r"^arguments = (\S+) \$\(Process\)$", files[submit_file], re.MULTILINE)
        said.append(subprocess.check_output(["/bin/sh", "-s", "0"], input=files[script], text=True, env={}))
    assert said == ["a /it's/$here\n", "b /it's/$here\n", "c\n"]


def test_a_submission_given_again_leaves_out_what_is_finished(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    configs = [project.dataset().config(f"{name}.toml", fit={"method": "linear"}) for name in "ab"]
    first = plan_jobs(configs, None, [], overwrite=False, dry_run=True)
    bayesfit.run(configs[0], "a.h5", jobs=1)
    again = plan_jobs(configs, None, [], overwrite=False, dry_run=True)
    assert (again.folder, again.stages) == (first.folder, {"fit": first.stages["fit"][1:]})
    for other in ("coefficients.c.max=9.0", "fit.samples=5000", "fit.seed=1"):
        with pytest.raises(InputError, match=r"a\.h5 exists"):
            plan_jobs(configs, None, [other], overwrite=False, dry_run=True)
    bayesfit.run(configs[1], "b.h5", jobs=1)
    assert not plan_jobs(configs, None, [], overwrite=False, dry_run=True).stages


def test_a_study_is_shared_among_jobs(project):
    axis = {name: {"coefficients": {"c": {"max": high}}} for name, high in {"a": 7.0, "b": 8.0, "c": 9.0}.items()}
    config = project.dataset().config(fit={"method": "linear"}, vary={"prior": axis})
    jobs = plan_study([config], project.folder / "it's", 2, 1, [], overwrite=False)
    subprocess.run(["sh", "-s", "0"], input=jobs.script("fit"), text=True, check=True)
    assert sorted(path.stem for path in (project.folder / "it's").glob("*.h5")) == ["a", "c"]
    subprocess.run(["sh", "-s", "0"], input=jobs.script("summary"), text=True, check=True)
    assert len((project.folder / "it's/summary.csv").read_text().splitlines()) == 4
    assert [bayesfit.load(project.folder / f"it's/{name}.h5").seed for name in axis] == [1, 1, 1]
