"""Commands that draw."""

import inspect
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bayesfit.cli.options import Jobs, Labels, Levels, Names, Overwrite, loaded, split_names
from bayesfit.cli.progress import shown_progress
from bayesfit.errors import InputError

app = typer.Typer()

Kind = StrEnum(
    "Kind",
    "bounds widths reach pulls spider posteriors corner contours "
    "correlations fisher pca chi2 data profiles convergence impact trend masses",
)
Results = Annotated[
    list[Path], typer.Argument(metavar="FILE.h5...", help="Results, SMEFiT's fit_results.json, or a study's folder.")
]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="A .pdf, .svg or .png file. Default: KIND.pdf.")]


@app.command()
def corner(
    files: Results,
    coefficients: Names = None,
    output: Output = None,
    label: Labels = None,
    level: Levels = None,
    overwrite: Overwrite = False,
) -> None:
    """A corner plot. Several files overlay."""
    plot(Kind.corner, files, coefficients, output, label, level, overwrite=overwrite)


@app.command()
def plot(
    kind: Annotated[Kind, typer.Argument(metavar="KIND", help=", ".join(Kind))],
    files: Results,
    coefficients: Names = None,
    output: Output = None,
    label: Labels = None,
    level: Levels = None,
    percent: Annotated[bool, typer.Option("--percent", help="For bounds and widths: in percent of the SM.")] = False,
    dataset: Annotated[str | None, typer.Option(help="For data. Default: the one furthest from the SM.")] = None,
    by: Annotated[
        Literal["dataset", "group", "systematic"] | None, typer.Option(help="For chi2, fisher and impact.")
    ] = None,
    normalise: Annotated[
        Literal["coefficient", "dataset"] | None, typer.Option(help="For fisher: what sums to 100%.")
    ] = None,
    axis: Annotated[str | None, typer.Option(help="For trend and masses: an axis, or one of its options.")] = None,
    where: Annotated[list[str] | None, typer.Option(help="For trend and masses: only fits with this option.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """One figure, of one fit or of several. trend and masses are of a study's folder."""
    from bayesfit import plots
    from bayesfit.execution.output import claimed
    from bayesfit.plots.saving import format_of, save

    draw, output = getattr(plots, kind), output or Path(f"{kind}.pdf")
    takes = inspect.signature(draw).parameters
    given: dict[str, Any] = {"coefficients": split_names(coefficients), "percent": percent, "dataset": dataset}
    given |= {"by": by, "normalise": normalise, "levels" if "levels" in takes else "level": level}
    given |= {"axis": axis, "where": where}
    options = {key: value for key, value in given.items() if value}
    if unknown := [key for key in options if key not in takes]:
        raise InputError(f"the {kind} figure takes no --{unknown[0]}. Leave it out.")
    if len(options.get("level", ())) > 1:
        raise InputError(f"the {kind} figure shows one level. Give --level once.")
    if "level" in options:
        [options["level"]] = options["level"]
    format_of(output)
    fits = _study(files, label) if "study" in takes else loaded(files, label)
    with claimed(output, overwrite, files):
        save(draw(fits, **options), output)
    print(output)


@app.command()
def report(
    files: Results,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")] = Path("report"),
    coefficients: Names = None,
    label: Labels = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Every table and figure, with a page that shows them. -c chooses for the corner plot and the profiles.

    Of a study's folder, it is one page that gives an overview.
    """
    from bayesfit.execution.executor import usable_cores
    from bayesfit.report import write_report, write_study_report

    if any(file.is_dir() for file in files):
        print(write_study_report(_study(files, label), output, split_names(coefficients), overwrite=overwrite))
        return
    fits, names, cores = loaded(files, label), split_names(coefficients), jobs or usable_cores()
    with shown_progress() as progress:
        index = write_report(fits, output, names, overwrite=overwrite, jobs=cores, progress=progress)
    print(index)


def _study(files: list[Path], labels: list[str] | None) -> Path:
    if len(files) > 1 or labels or not files[0].is_dir():
        raise InputError("give the folder of one study, with no other files and no --label.")
    return files[0]
