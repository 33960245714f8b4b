"""Turn configs into stages of shell commands. Users' paths appear only here, quoted for the shell."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bayesfit.errors import InputError
from bayesfit.execution.output import default_output, digest, drawn_seed, refuse_existing
from bayesfit.model.problem import Problem
from bayesfit.sampling.nested.plan import Plan


@dataclass(frozen=True)
class Jobs:
    """Each stage is a list of commands that run side by side, once the stage before has ended."""

    folder: Path
    stages: dict[str, list[str]]

    def script(self, stage: str) -> str:
        """Runs the command whose number it is given."""
        cases = "".join(f"{number}) {command} ;;\n" for number, command in enumerate(self.stages[stage]))
        return f'#!/bin/sh\ncd {shlex.quote(str(Path.cwd()))} || exit 1\ncase "$1" in\n{cases}*) exit 1 ;;\nesac\n'


def plan_jobs(
    configs: Sequence[Path], output: Path | None, overrides: Sequence[str], overwrite: bool, dry_run: bool
) -> Jobs:
    """Split one nested fit into its runs and a merge. Anything else gets one job for each config."""
    if output and len(configs) > 1:
        raise InputError("--output names one file, but there are several configs. Set `output` in each.")
    fits: dict[Path, Path] = {}
    inputs = []
    for config in configs:
        problem = Problem.from_config(config, overrides)
        path = (output or default_output(config, problem.source.output)).absolute()
        if path in fits:
            raise InputError(f"{fits[path]} and {config} would both write {path}. Set `output` in one.")
        refuse_existing(path, overwrite)
        fits[path] = config.absolute()
        inputs.append((problem.fingerprint, problem.settings))
    # Named by its inputs: the same submission finds its finished parts, and another never does.
    folder = path.parent / "bayesfit-jobs" / digest(fits, inputs, overwrite)
    options, replace = [f"--set={override}" for override in overrides], ["--overwrite"] * overwrite
    if len(configs) > 1 or problem.settings.method != "nested":
        return Jobs(folder, {"fit": [_command("run", c, "-o", path, *options, *replace) for path, c in fits.items()]})
    seed = drawn_seed(None if dry_run else folder) if problem.settings.seed is None else problem.settings.seed
    commands = []
    for part in range(Plan.of(problem).runs):
        file = folder / f"part-{part}.h5"
        run = _command("run", fits[path], "-o", file, f"--seed={seed}", f"--part={part}", *options)
        commands.append(f"[ -e {shlex.quote(str(file))} ] || {run}")
    merge = f"{_command('merge', '-o', path, *replace)} {shlex.quote(str(folder))}/part-*.h5"
    return Jobs(folder, {"fit": commands, "merge": [merge]})


def _command(*arguments: object) -> str:
    # With exec, the scheduler's SIGTERM reaches the fit.
    return f"exec {shlex.join([sys.executable, '-P', '-m', 'bayesfit', *map(str, arguments)])}"
