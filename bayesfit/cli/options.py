"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="A config file.")]
ResultFile = Annotated[Path, typer.Argument(metavar="FILE.h5", help="A result file.")]
ResultFiles = Annotated[list[Path], typer.Argument(metavar="FILE.h5...", help="Result files.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a key of the config. Repeatable."),
]
Seed = Annotated[int | None, typer.Option(min=0, help="The seed. Default: the config's, or a new one.")]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Cores to use. Default: all that are ours.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
