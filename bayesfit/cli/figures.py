"""Commands that draw."""

import inspect
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from bayesfit.cli.options import Levels, Names, Overwrite, split_names
from bayesfit.cli.startup import import_without
from bayesfit.errors import InputError

if TYPE_CHECKING:
    from bayesfit.result.result import Result

app = typer.Typer()

Kind = StrEnum(
    "Kind",
    "bounds widths reach pulls spider posteriors corner contours "
    "correlations fisher pca chi2 data profiles convergence",
)
Results = Annotated[list[Path], typer.Argument(metavar="FILE.h5...", help="Results, or SMEFiT's fit_results.json.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="A .pdf, .svg or .png file. Default: KIND.pdf.")]
Labels = Annotated[list[str] | None, typer.Option("--label", help="A name for each file in turn. Default: its own.")]


@app.command()
def corner(
    files: Results,
    coefficients: Names = None,
    output: Output = None,
    label: Labels = None,
    overwrite: Overwrite = False,
) -> None:
    """A corner plot. Several files overlay."""
    plot(Kind.corner, files, coefficients, output, label, overwrite=overwrite)


@app.command()
def plot(
    kind: Annotated[Kind, typer.Argument(metavar="KIND", help=", ".join(Kind))],
    files: Results,
    coefficients: Names = None,
    output: Output = None,
    label: Labels = None,
    level: Levels = None,
    dataset: Annotated[str | None, typer.Option(help="For data. Default: the one furthest from the SM.")] = None,
    by: Annotated[Literal["dataset", "group"] | None, typer.Option(help="For chi2 and fisher.")] = None,
    normalise: Annotated[
        Literal["coefficient", "dataset"] | None, typer.Option(help="For fisher: what sums to 100%.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """One figure, of one fit or of several."""
    from bayesfit import plots
    from bayesfit.execution.output import claimed
    from bayesfit.plots.saving import format_of, labels_parsed_once, save

    draw, output = getattr(plots, kind), output or Path(f"{kind}.pdf")
    options: dict[str, Any] = {"coefficients": split_names(coefficients), "levels": level, "dataset": dataset}
    options |= {"by": by, "normalise": normalise}
    options = {key: value for key, value in options.items() if value}
    for key in sorted(options.keys() - inspect.signature(draw).parameters.keys()):
        raise InputError(f"the {kind} figure takes no --{key.replace('levels', 'level')}. Leave it out.")
    format_of(output)
    fits = _loaded(files, label)
    if kind == "corner":
        import_without("corner", "arviz")
    with claimed(output, overwrite), labels_parsed_once():
        save(draw(fits, **options), output)
    print(output)


@app.command()
def report(
    files: Results,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")] = Path("report"),
    coefficients: Names = None,
    label: Labels = None,
    overwrite: Overwrite = False,
) -> None:
    """Every table and figure, with a page that shows them. -c chooses for the corner plot and the profiles."""
    from bayesfit.cli.progress import shown_progress
    from bayesfit.report import write_report

    fits = _loaded(files, label)
    import_without("corner", "arviz")
    with shown_progress() as progress:
        index = write_report(fits, output, split_names(coefficients), overwrite=overwrite, progress=progress)
    print(index)


def _loaded(files: list[Path], labels: list[str] | None) -> dict[str, "Result"]:
    from bayesfit.plots.fits import numbered
    from bayesfit.readers.smefit_results import read_smefit_results
    from bayesfit.result.hdf5 import read_result

    if labels and len(labels) != len(files):
        raise InputError(f"there are {len(files)} files and {len(labels)} labels. Give --label once for each file.")
    stems = [file.stem for file in files]
    # Files of one name, such as SMEFiT's, are told apart by their folders.
    names = [
        file.absolute().parent.name if stems.count(stem) > 1 or stem == "fit_results" else stem
        for file, stem in zip(files, stems, strict=True)
    ]
    results = [(read_smefit_results if file.suffix.lower() == ".json" else read_result)(file) for file in files]
    return dict(zip(numbered(labels or names), results, strict=True))
