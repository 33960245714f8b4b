"""The commands `run`, `check` and `init`."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

import bayesfit
from bayesfit import bundled
from bayesfit.cli.options import ConfigFile, Jobs, Overrides, Overwrite, Seed
from bayesfit.cli.progress import shown_progress
from bayesfit.errors import InputError

app = typer.Typer()


@app.command()
def run(
    config: ConfigFile,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: <config stem>.h5.")] = None,
    seed: Seed = None,
    jobs: Jobs = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    part: Annotated[int | None, typer.Option(help="Make only this run of a nested fit, for `merge`.")] = None,
) -> None:
    """Fit, store the result, and print the bounds and the verdict. Run again, an interrupted fit resumes."""
    from bayesfit.execution import executor, mpi
    from bayesfit.execution.output import default_output

    comm = mpi.world()
    first = comm is None or comm.rank == 0
    with ending_all_ranks(comm), executor.stopping_on_sigterm():
        problem = bayesfit.Problem.from_config(config, overrides or ())
        if output is None:
            output = default_output(config, problem.source.output)
            output = output if part is None else output.with_suffix(f".part{part}.h5")
        with shown_progress() if first else nullcontext(executor.silent) as progress:
            posterior = bayesfit.run(
                problem, output, seed=seed, jobs=jobs, overwrite=overwrite, part=part, progress=progress, comm=comm
            )
    if first:
        print(posterior)
        print(f"Stored in {output}, with seed {posterior.seed}.", file=sys.stderr)
        cores, runs = comm.size if comm else jobs or executor.usable_cores(), posterior.group("nested/runs")
        if part is None and runs and cores > len(runs["index"]):
            print(
                f"Only {len(runs['index'])} of {cores} cores had a run. To use all: --set fit.runs={cores}",
                file=sys.stderr,
            )


@app.command()
def check(config: ConfigFile, overrides: Overrides = None) -> None:
    """Load and validate everything without fitting. Say what will be fitted, and what is ignored."""
    from bayesfit.analysis.overview import overview
    from bayesfit.building.inputs import read_problem
    from bayesfit.tables.symbols import check_labels

    problem = read_problem(config, overrides or (), checking=True)
    check_labels(problem.parameters.given)
    print("\n".join(overview(problem)))


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write runnable examples, with their tables."""
    bundled.copy_examples(folder)
    print(f"Wrote the examples. Try: bayesfit run {folder / 'configs' / 'top_decay.toml'}")


@contextmanager
def ending_all_ranks(comm: Any) -> Iterator[None]:
    """A rank that left alone would leave the others waiting for ever."""
    try:
        yield
    except BaseException as error:
        if comm is None:
            raise
        bad_input = isinstance(error, InputError)
        print(f"error: {error}" if bad_input else traceback.format_exc(), file=sys.stderr, flush=True)
        comm.Abort(2 if bad_input else 1)
