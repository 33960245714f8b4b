"""The command `import`."""

import sys
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from bayesfit.cli.options import Overwrite, split_names
from bayesfit.cli.progress import shown_progress
from bayesfit.config.methods import METHODS
from bayesfit.errors import InputError

app = typer.Typer()

Methods = StrEnum("Methods", list(METHODS))  # type: ignore[misc]
_LEAVE_OUT = "Datasets, coefficients, external likelihoods or keys to leave out: names or patterns. Repeatable."


@app.command("import")
def import_(
    runcards: Annotated[list[Path], typer.Argument(metavar="CARD...", help="SMEFiT fit runcards, or folders of them.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for <card's stem>.toml, or one card's config.")
    ] = Path(),
    database: Annotated[
        Path | None, typer.Option(help="Your copy of the database, for all the card's folders.")
    ] = None,
    measurements: Annotated[Path | None, typer.Option(help="Replaces data_path.")] = None,
    theory: Annotated[Path | None, typer.Option(help="Replaces theory_path.")] = None,
    rotation: Annotated[Path | None, typer.Option(help="Replaces rot_to_fit_basis.")] = None,
    external: Annotated[Path | None, typer.Option(help="The folder of the external likelihoods.")] = None,
    groups: Annotated[Path | None, typer.Option(help="A SMEFiT report card to take the groups from.")] = None,
    method: Annotated[Methods | None, typer.Option(help="Default: the card's kind of fit, or nested.")] = None,
    leave_out: Annotated[list[str] | None, typer.Option(metavar="A,B", help=_LEAVE_OUT)] = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn SMEFiT runcards into configs. What cannot be carried over is an error that names it."""
    from bayesfit.api.runcards import import_runcard, import_runcards

    options: dict[str, Any] = {
        "database": database,
        "measurements": measurements,
        "theory": theory,
        "rotation": rotation,
        "external": external,
        "groups": groups,
        "method": method and method.value,
        "leave_out": [name for names in leave_out or () for name in split_names(names)],
        "overwrite": overwrite,
    }
    if len(runcards) == 1 and not runcards[0].is_dir():
        if output.is_dir() or not output.suffix:
            output /= f"{runcards[0].stem}.toml"
        sys.stderr.writelines(f"{remark}\n" for remark in import_runcard(runcards[0], output, **options))
        print(f"Wrote {output}.")
        return
    if output.suffix == ".toml":
        raise InputError(f"-o {output} names one config, but there are several cards. Name a folder.")
    with shown_progress() as progress:
        imported = import_runcards(runcards, output, progress=progress, **options)
    for remark, count in Counter(remark for remarks in imported.remarks.values() for remark in remarks).items():
        print(f"In {count} of the configs: {remark}", file=sys.stderr)
    print(f"Wrote {len(imported.remarks)} configs in {output}.")
    if imported.failures:
        raise InputError("\n".join(["not all could be imported.", *imported.failures]))
