"""The commands `submit` and `merge`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

import bayesfit
from bayesfit.cli.options import Overrides, Overwrite, ResultFiles, Seed
from bayesfit.errors import InputError

app = typer.Typer()


@app.command()
def submit(
    configs: Annotated[list[Path], typer.Argument(metavar="CONFIG...")],
    scheduler: Annotated[
        Literal["slurm", "htcondor"] | None, typer.Option(help="Default: the one that is installed.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The result, for one config.")] = None,
    study: Annotated[Path | None, typer.Option(metavar="DIR", help="Run the configs as a study in DIR.")] = None,
    parts: Annotated[int | None, typer.Option(min=1, help="Jobs to split one fit (fit.runs) or a study into.")] = None,
    cores: Annotated[int, typer.Option(min=1, help="Cores for each job.")] = 1,
    directive: Annotated[list[str] | None, typer.Option(help="A line for the scheduler. Repeatable.")] = None,
    template: Annotated[Path | None, typer.Option(help="Your own job template.")] = None,
    seed: Seed = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the job files, and write nothing.")] = False,
) -> None:
    """Submit one fit, split over a job array and merged, many configs at once, or a study."""
    from bayesfit.execution import schedulers
    from bayesfit.studies.jobs import plan_jobs, plan_study

    name = scheduler or schedulers.installed_scheduler()
    if study and output:
        raise InputError("--study names the folder for the results. Leave out --output.")
    if study:
        jobs = plan_study(configs, study, parts, seed, overrides or (), overwrite)
    else:
        settings = [f"fit.{key}={value}" for key, value in {"runs": parts, "seed": seed}.items() if value is not None]
        jobs = plan_jobs(configs, output, [*(overrides or ()), *settings], overwrite, dry_run)
    if jobs.finished:
        print(f"Already finished: {', '.join(path.name for path in jobs.finished)}.", file=sys.stderr)
    if not jobs.stages:
        print("Nothing is left to submit.")
        return
    files = schedulers.job_files(jobs, name, cores, directive or (), template)
    if dry_run:
        print("\n".join(f"==> {jobs.folder / file} <==\n{text}" for file, text in files.items()))
    else:
        print(f"{schedulers.submit(jobs, name, files)} Scripts and logs are in {jobs.folder}")


@app.command()
def merge(
    files: ResultFiles,
    output: Annotated[Path, typer.Option("--output", "-o", help="The merged result.")],
    allow_missing: Annotated[bool, typer.Option("--allow-missing", help="Merge though parts are absent.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Join the parts of a nested fit, or add fits with other seeds to make one more precise."""
    posterior = bayesfit.merge(files, allow_missing)
    posterior.save(output, overwrite)
    print(posterior)
    print(f"Stored in {output}.", file=sys.stderr)
