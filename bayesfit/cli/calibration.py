"""The command `calibrate`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

import bayesfit
from bayesfit.cli.options import ConfigFile, Format, Jobs, Overrides, Overwrite, Seed, parse_point, print_table
from bayesfit.cli.progress import shown_progress

app = typer.Typer()


@app.command()
def calibrate(
    config: ConfigFile,
    count: Annotated[int, typer.Option("-n", min=2, max=10**6, help="How many pseudo-experiments.")] = 200,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="The truth, with others at the SM. Default: draws from the prior."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A figure of the ranks. With it, an interrupted job resumes.")
    ] = None,
    seed: Seed = None,
    jobs: Jobs = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    format: Format = "table",
) -> None:
    """Fit pseudo-data, and report the ranks of the truth and the coverage of the intervals."""
    from bayesfit.execution.executor import Executor, stopping_on_sigterm, usable_cores
    from bayesfit.execution.output import checkpoint_folder, claimed, drawn_seed
    from bayesfit.studies import calibration
    from bayesfit.tables.studies import calibration_table

    problem = bayesfit.Problem.from_config(config, overrides or ())
    truth = parse_point("--at", at) if at else None
    folder = None
    with stopping_on_sigterm(), ExitStack() as stack:
        if output:
            from bayesfit.plots import saving
            from bayesfit.plots.figures import ranks

            saving.format_of(output)
            stack.enter_context(claimed(output, overwrite, problem.source.hashes))
            folder = checkpoint_folder(output, problem.fingerprint, problem.settings, truth, seed)
        seed = problem.settings.seed if seed is None else seed
        seed = drawn_seed(folder) if seed is None else seed
        with shown_progress() as progress:
            executor = Executor(jobs or usable_cores(), progress, folder)
            found = calibration.calibrate(problem, count, seed, executor, truth)
        print_table(calibration_table(found), format)
        if output:
            saving.save(ranks.rank_histograms(found), output)
