import os
import subprocess

import numpy as np
import pytest
from conftest import command, toy

import bayesfit
from bayesfit import InputError
from bayesfit.batch import schedulers
from bayesfit.batch.jobs import plan_jobs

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
        "  SLURM_ARRAY_TASK_ID=$n sh $file >&2 || exit 1\ndone\necho '41;cluster'\n"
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
    assert "queue 6" in done.stdout
    assert "PARENT fit CHILD merge" in done.stdout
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
