"""Job files for Slurm and HTCondor. They run in the jobs' folder, and name only files of ours within it."""

import shutil
import subprocess
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from bayesfit import bundled
from bayesfit.batch.jobs import Jobs
from bayesfit.errors import InputError
from bayesfit.files import Files, atomic

_PROGRAMS = {"slurm": "sbatch", "htcondor": "condor_submit_dag"}
_TEMPLATES = {"slurm": "slurm.sh", "htcondor": "htcondor.sub"}


def installed_scheduler() -> str:
    found = [name for name, program in _PROGRAMS.items() if shutil.which(program)]
    if len(found) != 1:
        raise InputError(f"{'both' if found else 'neither'} of Slurm and HTCondor found here. Give --scheduler.")
    return found[0]


def job_files(
    jobs: Jobs, scheduler: str, cores: int, directives: Sequence[str], template: Path | None
) -> dict[str, str]:
    """The text of each file, by name."""
    if any("\n" in directive for directive in directives):
        raise InputError("a --directive is one line. Repeat the option to give more.")
    template = template or bundled.ROOT / "scripts/templates" / _TEMPLATES[scheduler]
    engine = SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    files = {}
    for stage, commands in jobs.stages.items():
        files[f"{stage}.sh"] = jobs.script(stage)
        values = {"stage": stage, "tasks": len(commands), "cores": cores, "directives": directives}
        try:
            files[f"{stage}.{scheduler}"] = engine.from_string(Files().text(template)).render(values)
        except jinja2.TemplateError as error:
            raise InputError(f"{template}: {error}. It is a Jinja template of {', '.join(values)}.") from None
    if scheduler == "htcondor":
        lines = [f"JOB {stage} {stage}.htcondor" for stage in jobs.stages]
        lines += [f"PARENT {first} CHILD {second}" for first, second in pairwise(jobs.stages)]
        files["bayesfit.dag"] = "\n".join([*lines, ""])
    return files


def submit(jobs: Jobs, scheduler: str, files: dict[str, str]) -> str:
    """Write the files and submit them. Returns what the scheduler said."""
    if not shutil.which(program := _PROGRAMS[scheduler]):
        raise InputError(f"{program} is not installed here. Submit from a login node, or use --dry-run.")
    jobs.folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        with atomic(jobs.folder / name) as temporary:
            temporary.write_text(text, encoding="utf-8")

    def call(*arguments: str) -> str:
        done = subprocess.run([program, *arguments], cwd=jobs.folder, capture_output=True, text=True)
        if done.returncode:
            raise InputError(f"{program} refused the job in {jobs.folder}: {(done.stderr or done.stdout).strip()}")
        return done.stdout.strip()

    if scheduler == "htcondor":
        return call("-force", "bayesfit.dag").strip("-\n").splitlines()[-1]
    ids: list[str] = []
    for stage in jobs.stages:
        # After any ending: a merge that runs says which parts are missing, and one that waits says nothing.
        after = [f"--dependency=afterany:{job}" for job in ids[-1:]]
        ids.append(call("--parsable", *after, f"{stage}.slurm").partition(";")[0])
    return f"Submitted as {' and '.join(ids)}."
