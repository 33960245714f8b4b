"""The commands `impact` and `tension`."""

from typing import Annotated, Literal

import typer

import bayesfit
from bayesfit.cli.options import (
    By,
    Format,
    Jobs,
    Names,
    Overrides,
    ResultFile,
    Seed,
    Source,
    opened,
    print_table,
    split_names,
)
from bayesfit.cli.progress import shown_progress

app = typer.Typer()

Parts = Annotated[
    list[str] | None, typer.Option("--part", metavar="NAME", help="Only this part, or a pattern. Repeatable.")
]


@app.command()
def impact(
    file: ResultFile,
    coefficients: Names = None,
    by: Annotated[Literal["dataset", "group", "systematic"], typer.Option(help="What is left out.")] = "dataset",
    parts: Parts = None,
    jobs: Jobs = None,
    format: Format = "table",
) -> None:
    """How each bound changes without each dataset, group, or systematic or theory error."""
    from bayesfit.tables.influence import impact_names, impact_table

    posterior, names = bayesfit.load(file), split_names(coefficients)
    impact_names(posterior, names)  # refuses before the work, not after
    with shown_progress() as progress:
        found = posterior.impact(by, parts, jobs=jobs, progress=progress)
    print_table(impact_table(posterior, found, names), format)


@app.command()
def tension(
    source: Source,
    by: By = "dataset",
    parts: Parts = None,
    experiments: Annotated[
        int, typer.Option("-n", max=10**7, help="The most pseudo-experiments for a part, if any are needed.")
    ] = 10_000,
    seed: Seed = None,
    jobs: Jobs = None,
    overrides: Overrides = None,
    format: Format = "table",
) -> None:
    """Whether each dataset or group agrees with the rest. Also of a config."""
    from bayesfit.execution.executor import Executor, usable_cores
    from bayesfit.studies import tension as analysis
    from bayesfit.tables.influence import tension_table

    fit = opened(source, overrides)
    with shown_progress() as progress:
        found = analysis.tension(fit, by, parts, experiments, seed, Executor(jobs or usable_cores(), progress))
    print_table(tension_table(fit, found), format)
