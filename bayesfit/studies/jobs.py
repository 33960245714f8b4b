"""Turn configs into stages of shell commands. Users' paths appear only here, quoted for the shell."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from bayesfit.building.inputs import read_problem
from bayesfit.errors import InputError
from bayesfit.execution.output import default_output, digest, drawn_seed, refuse_existing
from bayesfit.execution.schedulers import Jobs
from bayesfit.inference.nested.plan import Plan
from bayesfit.model.problem import Problem
from bayesfit.result.hdf5 import read_result
from bayesfit.studies.current import what_changed
from bayesfit.studies.summary_file import refuse_foreign_summary
from bayesfit.studies.variations import fits_of

_STUDY_JOBS = 50  # by default; a study's fits take seconds each, so a job takes several


def plan_jobs(
    configs: Sequence[Path], output: Path | None, overrides: Sequence[str], overwrite: bool, dry_run: bool
) -> Jobs:
    """Split one nested fit into its runs and a merge. Anything else gets one job for each config."""
    if output and len(configs) > 1:
        raise InputError(
            "--output names one file, but there are several configs. Set `output` in each, or use --study."
        )
    fits: dict[Path, Path] = {}
    read: set[str] = set()  # one config's output may be another's input
    inputs, finished = [], []
    for config in configs:
        problem = read_problem(config, overrides)
        path = (output or default_output(config, problem.source.output)).absolute()
        if path in fits:
            raise InputError(f"{fits[path]} and {config} would both write {path}. Set `output` in one.")
        if len(configs) > 1 and not overwrite and _is_current(path, problem):
            finished.append(path)
        fits[path] = config.absolute()
        inputs.append((problem.fingerprint, problem.settings))
        read.update(problem.source.hashes)
    for own in fits:
        if own not in finished:
            refuse_existing(own, overwrite, read)
    # Named by its inputs: the same submission finds its finished parts, and another never does.
    folder = path.parent / "bayesfit-jobs" / digest(fits, inputs, overwrite)
    if len(configs) > 1 or problem.settings.method != "nested":
        options = _options(overrides, overwrite)
        commands = [_command("run", config, "-o", own, *options) for own, config in fits.items() if own not in finished]
        return Jobs(folder, {"fit": commands} if commands else {}, finished)
    seed = drawn_seed(None if dry_run else folder) if problem.settings.seed is None else problem.settings.seed
    commands = []
    for part in range(Plan.of(problem).runs):
        file = folder / f"part-{part}.h5"
        run = _command("run", fits[path], "-o", file, f"--seed={seed}", f"--part={part}", *_options(overrides, False))
        commands.append(f"[ -e {shlex.quote(str(file))} ] || {run}")
    merge = f"{_command('merge', '-o', path, *_options((), overwrite))} {shlex.quote(str(folder))}/part-*.h5"
    return Jobs(folder, {"fit": commands, "merge": [merge]})


def plan_study(
    configs: Sequence[Path],
    output: Path,
    parts: int | None,
    seed: int | None,
    overrides: Sequence[str],
    overwrite: bool,
) -> Jobs:
    """Share a study's fits among `parts` jobs. A last one fits what they have left, and writes the summary."""
    refuse_foreign_summary(output)
    count = min(parts or _STUDY_JOBS, len(fits_of(configs)))
    arguments = ["study", *(config.absolute() for config in configs), "-o", output.absolute()]
    arguments += _options(overrides, overwrite)
    if seed is not None:
        arguments.append(f"--seed={seed}")
    commands = [_command(*arguments, f"--part={part}/{count}") for part in range(count)]
    folder = output.absolute() / "bayesfit-jobs" / digest(commands)
    return Jobs(folder, {"fit": commands, "summary": [_command(*arguments)]})


def _is_current(path: Path, problem: Problem) -> bool:
    try:
        return not what_changed(read_result(path), problem, problem.settings.seed)
    except InputError:
        return False


def _options(overrides: Sequence[str], overwrite: bool) -> list[str]:
    options = [f"--set={override}" for override in overrides]
    return [*options, "--overwrite"] if overwrite else options


def _command(*arguments: object) -> str:
    # With exec, the scheduler's SIGTERM reaches the fit.
    return f"exec {shlex.join([sys.executable, '-P', '-m', 'bayesfit', *map(str, arguments)])}"
