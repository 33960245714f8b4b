"""Commands that print tables."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bayesfit.cli.options import (
    Format,
    Jobs,
    Level,
    Levels,
    Names,
    Overrides,
    ResultFile,
    Seed,
    print_table,
    split_names,
)
from bayesfit.cli.progress import shown_progress
from bayesfit.errors import InputError, located

if TYPE_CHECKING:
    from bayesfit.model.problem import Problem
    from bayesfit.posterior import Posterior

app = typer.Typer()

By = Annotated[Literal["dataset", "group"], typer.Option(help="What each row holds.")]
Source = Annotated[Path, typer.Argument(metavar="FILE.h5|CONFIG", help="A result file, or a .toml config.")]
_LEVELS = [0.68, 0.95]
_SHOW = typer.Option(help="Which table to print.")


@app.command()
def bounds(
    file: ResultFile,
    level: Levels = None,
    show: Annotated[Literal["central", "intervals", "pairs", "minima"], _SHOW] = "central",
    format: Format = "table",
) -> None:
    """Bounds, best fits, pulls and reach; or highest-density intervals, each pair's bounds, or all minima."""
    from bayesfit.tables import bounds as tables

    posterior = _load(file)
    if show == "pairs" and level:
        raise InputError("each pair's bounds are stored at 68% and 95% only. Leave out --level.")
    with located(file):
        if show in ("pairs", "minima"):
            table = (tables.pairs_table if show == "pairs" else tables.minima_table)(posterior)
        else:
            table = (tables.bounds_table if show == "central" else tables.intervals_table)(posterior, level or _LEVELS)
    print_table(table, format)


@app.command()
def chi2(file: ResultFile, by: By = "dataset", format: Format = "table") -> None:
    """chi2 of the SM and of the best fit, by dataset or by group."""
    from bayesfit.tables.goodness import chi2_table

    print_table(chi2_table(_load(file).chi2(by)), format)


@app.command()
def predictions(file: ResultFile, level: Level = 0.68, format: Format = "table") -> None:
    """The data, the SM, the best fit and the fit's band at each point."""
    from bayesfit.tables.goodness import predictions_table

    print_table(predictions_table(_load(file).predictions(level)), format)


@app.command()
def evidence(file: ResultFile, format: Format = "table") -> None:
    """The Bayes factor against the SM."""
    from bayesfit.tables.goodness import bayes_factor_table

    print_table(bayes_factor_table(_load(file).bayes_factor()), format)


@app.command()
def correlations(file: ResultFile, format: Format = "table") -> None:
    """Correlations between the coefficients."""
    from bayesfit.tables.information import correlations_table

    print_table(correlations_table(_load(file).correlations()), format)


@app.command()
def contours(file: ResultFile, coefficients: Names = None, level: Levels = None, format: Format = "table") -> None:
    """The vertices of two coefficients' contours."""
    from bayesfit.tables.bounds import contours_table

    posterior = _load(file)
    if len(names := split_names(coefficients) or posterior.problem.free) != 2:
        raise InputError("contours need two coefficients. Name them, as in -c OtG,OtW.")
    print_table(
        contours_table(posterior, names[0], names[1], posterior.contours(names[0], names[1], level or _LEVELS)), format
    )


@app.command()
def fisher(
    file: ResultFile,
    show: Annotated[Literal["diagonal", "matrix", "cramer-rao"], _SHOW] = "diagonal",
    by: By = "dataset",
    part: Annotated[Literal["total", "linear", "quadratic"], typer.Option(help="Which terms count.")] = "total",
    normalise: Annotated[
        Literal["coefficient", "dataset", "none"], typer.Option(help="Whose shares sum to 100%.")
    ] = "coefficient",
    format: Format = "table",
) -> None:
    """Fisher information: its diagonal by dataset or group, the whole matrix, or the Cramer-Rao estimate."""
    from bayesfit.tables import information as tables

    found = (posterior := _load(file)).fisher()
    if show == "diagonal":
        table = tables.fisher_table(found.groups if by == "group" else found.datasets, normalise, part)
    elif show == "matrix":
        table = tables.fisher_matrix_table(found, part)
    else:
        table = tables.cramer_rao_table(found, posterior)
    print_table(table, format)


@app.command()
def pca(
    source: Source,
    show: Annotated[Literal["summary", "coefficients", "observables"], _SHOW] = "summary",
    centred: Annotated[bool, typer.Option("--centred", help="Subtract each column's mean from X first.")] = False,
    level: Level = 0.95,
    overrides: Overrides = None,
    format: Format = "table",
) -> None:
    """Principal components of the linear table. On a config, it finds flat directions before a fit."""
    from bayesfit.analysis.pca import pca as analyse
    from bayesfit.tables import information as tables

    problem, posterior = _open(source, overrides)
    found = analyse(posterior or problem, centred)
    if show == "summary":
        table = tables.pca_table(found, posterior, level)
    elif show == "coefficients":
        table = tables.components_table(found)
    else:
        table = tables.observables_table(found, problem.data.bins)
    print_table(table, format)


@app.command()
def scan(
    source: Source,
    coefficients: Names = None,
    show: Annotated[Literal["intervals", "curves"], _SHOW] = "intervals",
    level: Levels = None,
    seed: Seed = None,
    jobs: Jobs = None,
    overrides: Overrides = None,
    format: Format = "table",
) -> None:
    """chi2 curves and intervals: one coefficient at a time, and profiled over the others."""
    from bayesfit.analysis import scan as analysis
    from bayesfit.execution.executor import Executor, usable_cores
    from bayesfit.tables.scan import curves_table, scan_table

    for each in level or ():  # before the work, not after
        analysis.threshold(each)
    problem, posterior = _open(source, overrides)
    with shown_progress() as progress:
        executor = Executor(jobs or usable_cores(), progress)
        found = analysis.scan(posterior or problem, split_names(coefficients), seed, executor)
    print_table(scan_table(found, level or _LEVELS) if show == "intervals" else curves_table(found), format)


def _load(file: Path) -> "Posterior":
    from bayesfit.api import load

    return load(file)


def _open(source: Path, overrides: list[str] | None) -> tuple["Problem", "Posterior | None"]:
    from bayesfit.model.problem import Problem

    if source.suffix.lower() == ".toml":
        return Problem.from_config(source, overrides or ()), None
    if overrides:
        raise InputError(f"--set changes a config, and {source} is taken for a result. Give the .toml file.")
    posterior = _load(source)
    return posterior.problem, posterior
