"""Job files for Slurm and HTCondor. They run in the jobs' folder, and name only files of ours within it."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from bayesfit import bundled
from bayesfit.errors import InputError
from bayesfit.files import Files, atomic

_PROGRAMS = {"slurm": "sbatch", "htcondor": "condor_submit_dag"}
_TEMPLATES = {"slurm": "slurm.sh", "htcondor": "htcondor.sub"}
# A job's `getenv` copies from DAGMan, which itself gets only a few variables, such as PATH, PYTHONPATH and HOME.
_BEYOND_DAGMAN = ("LD_LIBRARY_PATH", "BAYESFIT_CACHE", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")


@dataclass(frozen=True)
class Jobs:
    """Each stage is a list of commands that run side by side, once the stage before has ended.

    `finished` are results that an earlier submission has made. `exported` are variables that the scripts set.
    """

    folder: Path
    stages: dict[str, list[str]]
    finished: Sequence[Path] = ()
    exported: Sequence[str] = ()

    def script(self, stage: str) -> str:
        """Runs the command whose number it is given."""
        exports = [f"export {name}={shlex.quote(os.environ[name])}" for name in self.exported if name in os.environ]
        cases = [f"{number}) {command} ;;" for number, command in enumerate(self.stages[stage])]
        start = ["#!/bin/sh", *exports, f"cd {shlex.quote(str(Path.cwd()))} || exit 1"]
        return "\n".join([*start, 'case "$1" in', *cases, "*) exit 1 ;;", "esac", ""])

    def singly(self, stage: str) -> "Jobs":
        """That stage's commands, each as a stage of its own."""
        commands = self.stages[stage]
        if len(commands) == 1:
            return replace(self, stages={stage: commands})
        return replace(self, stages={f"{stage}-{number}": [command] for number, command in enumerate(commands)})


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
    text = Files().text(template)
    engine = SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    files, groups = {}, [jobs]
    if scheduler == "htcondor":
        # When a job fails, DAGMan removes the other jobs of its node. So each job is a node.
        groups = [replace(jobs.singly(stage), exported=_BEYOND_DAGMAN) for stage in jobs.stages]
        files["bayesfit.dag"] = _dag([list(group.stages) for group in groups])
    try:
        job = engine.from_string(text)
        for group in groups:
            for stage, commands in group.stages.items():
                files[f"{stage}.sh"] = group.script(stage)
                values = {"stage": stage, "tasks": len(commands), "cores": cores, "directives": directives}
                files[f"{stage}.{scheduler}"] = job.render(values)
    except jinja2.TemplateError as error:
        raise InputError(f"{template}: {error}. It is a Jinja template of stage, tasks, cores, directives.") from None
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
        ids.append(_job_number(call("--parsable", *after, f"{stage}.slurm")))
    return f"Submitted as {' and '.join(ids)}."


def _dag(stages: list[list[str]]) -> str:
    lines = [f"JOB {node} {node}.htcondor" for nodes in stages for node in nodes]
    lines += [f"PARENT {' '.join(first)} CHILD {' '.join(second)}" for first, second in pairwise(stages)]
    return "\n".join([*lines, ""])


def _job_number(answer: str) -> str:
    """sbatch prints the number, and perhaps a cluster's name after it. Sites put their own lines around that."""
    numbers = re.findall(r"^(?:Submitted batch job )?(\d+)(?:;\S+| on cluster \S+)?\s*$", answer, re.MULTILINE)
    if not numbers:
        raise InputError(f"sbatch printed no job number, so see with squeue what is queued. It printed: {answer}")
    return numbers[-1]
