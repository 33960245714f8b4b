"""Run, load and merge fits."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bayesfit.api.posterior import Posterior
from bayesfit.api.problem import Problem
from bayesfit.config.settings import FitSettings
from bayesfit.config.validation import validate
from bayesfit.errors import InputError
from bayesfit.execution.executor import Executor, silent, usable_cores
from bayesfit.execution.mpi import on_first_rank
from bayesfit.execution.output import checkpoint_folder, claimed, drawn_seed
from bayesfit.inference.nested.plan import Plan
from bayesfit.methods import registry
from bayesfit.model import problem as model
from bayesfit.result.hdf5 import read_result, write_result
from bayesfit.tables.symbols import check_labels


def run(
    problem: model.Problem | str | Path,
    output: str | Path | None = None,
    *,
    jobs: int | None = None,
    overwrite: bool = False,
    part: int | None = None,
    progress: Callable[[str, float], None] = silent,
    comm: Any = None,
    **settings: Any,
) -> Posterior:
    """Fit a problem, or a config file. `settings` are keys of `[fit]`, such as `seed` and `method`.

    With an `output`, by default the one that the config names, the result is stored, and an interrupted fit
    resumes. `part` makes one run of a nested fit, for `merge`. `comm` is an MPI communicator to share the work.
    """
    problem = Problem.of(problem) if isinstance(problem, model.Problem) else Problem.from_config(problem)
    problem.require_whole()
    check_labels(problem.parameters.given)
    given = problem.settings.model_dump() | {key: value for key, value in settings.items() if value is not None}
    problem = problem.with_settings(validate(FitSettings, given))
    options = {} if part is None else {"only": [_checked_part(problem, part)]}
    path, folder, seed = Path(output) if output else problem.source.output, None, problem.settings.seed
    with ExitStack() as stack:
        if path:
            on_first_rank(comm, lambda: stack.enter_context(claimed(path, overwrite, problem.source.hashes)))
            folder = checkpoint_folder(path, problem.fingerprint, problem.settings)
        seed = on_first_rank(comm, lambda: drawn_seed(folder)) if seed is None else seed
        jobs = jobs or (1 if comm else usable_cores())
        result = registry.fit(problem, seed, Executor(jobs, progress, folder and folder / str(seed), comm), **options)
        if path:
            on_first_rank(comm, lambda: write_result(result, path))
    return Posterior.of(result)


def load(path: str | Path) -> Posterior:
    result = read_result(Path(path))
    result.problem = Problem.of(result.problem)
    return Posterior.of(result)


def merge(fits: Iterable[Posterior | str | Path], allow_missing: bool = False) -> Posterior:
    """Join the parts of a nested fit, or fits of one problem with different seeds into a more precise one."""
    from bayesfit.methods.nested import with_allowed_share
    from bayesfit.methods.shared.merging import merge_results

    named: dict[str, Any] = {}
    for number, fit in enumerate(fits, 1):
        name = f"fit {number}" if isinstance(fit, Posterior) else str(fit)
        if name in named:
            raise InputError(f"{name} is given twice. Give each run once.")
        named[name] = fit if isinstance(fit, Posterior) else load(fit)
    if not named:
        raise InputError("there is nothing to merge. Give at least one result.")
    return Posterior.of(registry.finished(with_allowed_share(merge_results(named, allow_missing))))


def _checked_part(problem: Problem, part: int) -> int:
    if problem.settings.method != "nested" or problem.settings.seed is None:
        raise InputError("only a nested fit with a seed splits into parts. Give every part the same --seed.")
    if not 0 <= part < (runs := Plan.of(problem).runs):
        raise InputError(f"there is no part {part}: this fit has parts 0 to {runs - 1}. For more, raise fit.runs.")
    return part
