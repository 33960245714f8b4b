"""The commands `mass-scan` and `study`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

import bayesfit
from bayesfit.cli.fitting import ending_all_ranks
from bayesfit.cli.options import ConfigFile, Format, Jobs, Overrides, Overwrite, print_table
from bayesfit.cli.progress import shown_progress
from bayesfit.errors import InputError

app = typer.Typer()


@app.command()
def mass_scan(
    config: ConfigFile,
    mass: Annotated[str | None, typer.Option(help="The coefficient to scan. Default: model.mass.")] = None,
    masses: Annotated[str | None, typer.Option(metavar="1,2,5", help="Default: from its min to its max.")] = None,
    points: Annotated[int, typer.Option(min=2, help="How many masses, if they are not listed.")] = 25,
    level: Annotated[float, typer.Option(help="The confidence level of the limit.")] = 0.95,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A result file to store the scan in.")] = None,
    overwrite: Overwrite = False,
    overrides: Overrides = None,
    jobs: Jobs = None,
    format: Format = "table",
) -> None:
    """chi2 against a UV model's mass, and the limit on it. The running starts again at each mass."""
    from bayesfit.tables.studies import mass_scan_table

    try:
        listed = None if masses is None else [float(text) for text in masses.split(",")]
    except ValueError:
        raise InputError(f"--masses {masses} should be numbers joined by commas, such as 1,2.5,5.") from None
    with shown_progress() as progress:
        found = bayesfit.mass_scan(
            config,
            listed,
            mass=mass,
            points=points,
            level=level,
            overrides=overrides or (),
            output=output,
            overwrite=overwrite,
            jobs=jobs,
            progress=progress,
        )
    print_table(mass_scan_table(found), format)


@app.command()
def study(
    configs: Annotated[list[Path], typer.Argument(metavar="CONFIG...", help="Config files, or folders of them.")],
    folder: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For the results and summary.csv.")],
    seed: Annotated[int | None, typer.Option(min=0, help="The seed of every fit. Default: its config's, or 0.")] = None,
    jobs: Jobs = None,
    overrides: Overrides = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace results that are out of date.")] = False,
    part: Annotated[str | None, typer.Option(metavar="K/N", help="Only every Nth fit, from number K.")] = None,
) -> None:
    """Run many configs, or every combination under [vary]. Run again, it does only what is missing."""
    from bayesfit.execution import executor, mpi

    comm = mpi.world()
    first = comm is None or comm.rank == 0
    shown = shown_progress() if first else nullcontext(executor.silent)
    with ending_all_ranks(comm), executor.stopping_on_sigterm(), shown as progress:
        done = bayesfit.study(
            configs,
            folder,
            seed=seed,
            overrides=overrides or (),
            overwrite=overwrite,
            jobs=jobs,
            part=_part(part) if part else None,
            progress=progress,
            comm=comm,
        )
    if not first:
        return
    print(done)
    if not part:
        print(f"Their bounds are in {folder / 'summary.csv'}.")
    if done.failures:
        causes = [f"  {name}: {cause}" for name, cause in done.failures.items()]
        raise InputError("\n".join(["these fits were not made, and are not in the summary.", *causes]))


def _part(text: str) -> tuple[int, int]:
    number, _, count = text.partition("/")
    if not (number.isdecimal() and count.isdecimal() and int(number) < int(count)):
        raise InputError(f"--part {text} should be K/N, with K from 0 to N - 1, such as 0/8.")
    return int(number), int(count)
