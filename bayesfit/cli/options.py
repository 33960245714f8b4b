"""Arguments and options that several commands share, and what they mean."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import bayesfit
from bayesfit.errors import InputError
from bayesfit.spelling import plain

if TYPE_CHECKING:
    from bayesfit.model.problem import Problem
    from bayesfit.result.result import Result
    from bayesfit.tables.table import Table

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="A config file.")]
ResultFile = Annotated[Path, typer.Argument(metavar="FILE.h5", help="A result file.")]
ResultFiles = Annotated[list[Path], typer.Argument(metavar="FILE.h5...", help="Result files.")]
Source = Annotated[Path, typer.Argument(metavar="FILE.h5|CONFIG", help="A result file, or a .toml config.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a key of the config. Repeatable."),
]
Seed = Annotated[int | None, typer.Option(min=0, help="The seed. Default: the config's, or a new one.")]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Cores to use. Default: all that are ours.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
Formats = Literal["table", "csv", "json", "latex"]
Format = Annotated[Formats, typer.Option(help="CSV and JSON keep every digit.")]
By = Annotated[Literal["dataset", "group"], typer.Option(help="What each row holds.")]
Level = Annotated[float, typer.Option(help="The probability that an interval holds.")]
Levels = Annotated[list[float] | None, typer.Option("--level", help="Repeatable. Default: 0.68 and 0.95.")]
Names = Annotated[str | None, typer.Option("--coefficients", "-c", metavar="A,B", help="Names, joined by commas.")]
Labels = Annotated[list[str] | None, typer.Option("--label", help="A name for each file in turn. Default: its own.")]


def split_names(names: str | None) -> list[str]:
    return [name.strip() for name in names.split(",")] if names else []


def loaded(files: list[Path], labels: list[str] | None) -> dict[str, "Result"]:
    """Results by their names. SMEFiT's fit_results.json can stand in for a result file."""
    from bayesfit.readers.smefit_results import read_smefit_results
    from bayesfit.result.hdf5 import read_result
    from bayesfit.tables.names import numbered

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


def opened(source: Path, overrides: list[str] | None) -> "Problem | Result":
    """A config's problem, or a stored fit."""
    from bayesfit.building.inputs import read_problem

    if source.suffix.lower() == ".toml":
        return read_problem(source, overrides or ())
    if overrides:
        raise InputError(f"--set changes a config, and {source} is taken for a result. Give the .toml file.")
    return bayesfit.load(source)


def print_table(table: "Table", format: Formats) -> None:
    sys.stdout.write(table.render(format))
    if format == "csv":  # which has no place for them
        sys.stderr.writelines(f"{note}\n" for note in table.caveats + table.notes)


def parse_point(option: str, assignments: list[str]) -> dict[str, float]:
    point = {}
    for assignment in assignments:
        name, _, value = (part.strip() for part in assignment.partition("="))
        if name in point:
            raise InputError(f"{option} gives {name} twice. Keep one.")
        try:
            point[name] = float(plain(value))
        except ValueError:
            raise InputError(f"{option} {assignment}: write it as NAME=VALUE, for example OtG=0.2.") from None
    return point
