"""Commands that print tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import bayesfit
from bayesfit.cli.options import (
    By,
    Format,
    Jobs,
    Labels,
    Level,
    Levels,
    Names,
    Overrides,
    ResultFile,
    ResultFiles,
    Seed,
    Source,
    loaded,
    opened,
    print_table,
    split_names,
)
from bayesfit.cli.progress import shown_progress
from bayesfit.errors import InputError, located

if TYPE_CHECKING:
    from bayesfit.result.result import Result
    from bayesfit.tables.table import Table

app = typer.Typer()

_SHOW = typer.Option(help="Which table to print.")


@app.command()
def bounds(
    files: ResultFiles,
    coefficients: Names = None,
    level: Levels = None,
    show: Annotated[Literal["quoted", "central", "intervals", "pairs", "minima", "nuisances"], _SHOW] = "quoted",
    label: Labels = None,
    format: Format = "table",
) -> None:
    """Bounds, best fits, pulls and reach. Several files go side by side, by default at 95%."""
    from bayesfit.tables.bounds import LEVELS, side_by_side
    from bayesfit.tables.names import chosen
    from bayesfit.tables.table import stacked

    if show == "pairs" and level:
        raise InputError("each pair's bounds are stored at 68% and 95% only. Leave out --level.")
    fits, names = loaded(files, label), split_names(coefficients)
    if len(fits) > 1 and show == "quoted":
        print_table(side_by_side(fits, level, names), format)
        return
    chosen(fits.values(), names)  # which refuses a name that no fit has
    tables = {}
    for file, (fit, result) in zip(files, fits.items(), strict=True):
        own = [name for name in names if name in result.problem.parameters.coefficients]
        if own or not names:
            with located(file):
                tables[fit] = _bounds_table(result, show, level or LEVELS, own)
    title = "; ".join(dict.fromkeys(table.title for table in tables.values()))
    print_table(stacked(tables, title, fits), format)


def _bounds_table(result: "Result", show: str, levels: Sequence[float], names: list[str]) -> "Table":
    from bayesfit.tables import bounds as tables

    match show:
        case "central":
            return tables.central_table(result, levels, names)
        case "intervals":
            return tables.intervals_table(result, levels, names)
        case "pairs":
            return tables.pairs_table(result, names)
        case "minima":
            return tables.minima_table(result, names)
        case "nuisances":
            return tables.nuisances_table(result, levels, names)
    return tables.bounds_table(result, levels, names=names)


@app.command()
def chi2(
    files: ResultFiles,
    coefficients: Names = None,
    by: By = "dataset",
    label: Labels = None,
    format: Format = "table",
) -> None:
    """chi2 of the SM and of each best fit, by dataset or by group. -c keeps those that the coefficients enter."""
    from bayesfit.tables.goodness import chi2_table

    print_table(chi2_table(loaded(files, label), by, split_names(coefficients)), format)


@app.command()
def predictions(
    file: ResultFile,
    table: Annotated[Path | None, typer.Argument(metavar="[TABLE]", help="A theory file that was not fitted.")] = None,
    level: Level = 0.68,
    bins: Annotated[list[str] | None, typer.Option("--bin", help="Only this bin of the table. Repeatable.")] = None,
    units: Annotated[str | None, typer.Option(help="Those of a POPxf table's coefficients, as in a config.")] = None,
    order: Annotated[str | None, typer.Option(help="Of a SMEFiT table. Default: the fit's data.order.")] = None,
    format: Format = "table",
) -> None:
    """The data, the SM, the best fit and the fit's band at each point, or the band of a new theory table."""
    from bayesfit.tables.goodness import forecast_table, predictions_table

    if table is None and (bins or units or order):
        raise InputError("--bin, --units and --order describe a new table. Name its file after the result.")
    posterior = bayesfit.load(file)
    if table is None:
        print_table(predictions_table(posterior, posterior.predictions(level)), format)
    else:
        found = posterior.predictions(level, table=table, bins=bins or (), units=units, order=order)
        print_table(forecast_table(posterior, found), format)


@app.command()
def evidence(files: ResultFiles, coefficients: Names = None, label: Labels = None, format: Format = "table") -> None:
    """The Bayes factor against the SM. Several fits of the same data are ranked. -c keeps those that vary them."""
    from bayesfit.tables.goodness import evidence_table

    print_table(evidence_table(loaded(files, label), split_names(coefficients)), format)


@app.command()
def datasets(source: Source, coefficients: Names = None, overrides: Overrides = None, format: Format = "table") -> None:
    """The datasets of a fit or of a config. -c keeps those that the coefficients enter."""
    from bayesfit.tables.inputs import datasets_table

    print_table(datasets_table(opened(source, overrides), split_names(coefficients)), format)


@app.command()
def coefficients(
    source: Source, coefficients: Names = None, overrides: Overrides = None, format: Format = "table"
) -> None:
    """The coefficients of a fit or of a config, with their priors."""
    from bayesfit.tables.inputs import coefficients_table

    print_table(coefficients_table(opened(source, overrides), split_names(coefficients)), format)


@app.command()
def correlations(file: ResultFile, format: Format = "table") -> None:
    """Correlations between the coefficients."""
    from bayesfit.tables.information import correlations_table

    posterior = bayesfit.load(file)
    print_table(correlations_table(posterior, posterior.correlations()), format)


@app.command()
def contours(file: ResultFile, coefficients: Names = None, level: Levels = None, format: Format = "table") -> None:
    """The vertices of two coefficients' contours."""
    from bayesfit.tables.bounds import LEVELS, contours_table

    posterior = bayesfit.load(file)
    names = split_names(coefficients) or list(posterior.problem.parameters.of_interest)
    if len(names) != 2:
        raise InputError("contours need two coefficients. Name them, as in -c OtG,OtW.")
    x, y = names
    print_table(contours_table(posterior, x, y, posterior.contours(x, y, level or LEVELS)), format)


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

    posterior = bayesfit.load(file)
    found = posterior.fisher()
    if show == "diagonal":
        table = tables.fisher_table(posterior, found.groups if by == "group" else found.datasets, normalise, part)
    elif show == "matrix":
        table = tables.fisher_matrix_table(posterior, found, part)
    else:
        table = tables.cramer_rao_table(posterior, found)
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

    fit = opened(source, overrides)
    found = analyse(fit, centred)
    if show == "summary":
        table = tables.pca_table(fit, found, level)
    elif show == "coefficients":
        table = tables.components_table(fit, found)
    else:
        table = tables.observables_table(fit, found)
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
    from bayesfit.analysis.chi2_curve import threshold
    from bayesfit.execution.executor import Executor, usable_cores
    from bayesfit.tables.bounds import LEVELS
    from bayesfit.tables.scan import curves_table, scan_table

    for each in level or ():  # before the work, not after
        threshold(each)
    fit = opened(source, overrides)
    with shown_progress() as progress:
        executor = Executor(jobs or usable_cores(), progress)
        found = analysis.scan(fit, split_names(coefficients), seed, executor)
    table = scan_table(fit, found, level or LEVELS) if show == "intervals" else curves_table(fit, found)
    print_table(table, format)
