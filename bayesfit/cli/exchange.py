"""Commands that write pseudo-data and exports."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bayesfit.cli.options import ConfigFile, Overrides, Overwrite, ResultFile, Seed, parse_point

app = typer.Typer()


@app.command()
def project(
    config: ConfigFile,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    inject: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="The true point. Repeatable. Default: the SM.")
    ] = None,
    noise: Annotated[bool, typer.Option("--noise", help="Fluctuate the values by their covariance.")] = False,
    luminosity: Annotated[float | None, typer.Option(help="Scale statistical errors to this many 1/fb.")] = None,
    luminosity_factor: Annotated[float | None, typer.Option(help="Or to this multiple of the luminosity.")] = None,
    systematics: Annotated[float, typer.Option(help="A factor on the systematic errors.")] = 1.0,
    total: Annotated[float, typer.Option(help="A factor on errors with no separate statistical part.")] = 1.0,
    only: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Scale only these datasets or groups. Repeatable.")
    ] = None,
    seed: Seed = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
) -> None:
    """Write pseudo-data as measurement files, with a config that fits them."""
    from bayesfit.export import projection

    scaling = projection.Scaling(luminosity, luminosity_factor, systematics, total, only or ())
    point, changes = parse_point("--inject", inject or []), overrides or ()
    print(
        projection.project(
            config, output, point, scaling, noise=noise, seed=seed, overrides=changes, overwrite=overwrite
        )
    )
    print(f"Fit them with: bayesfit run {output / projection.CONFIG}", file=sys.stderr)


@app.command()
def export(
    file: ResultFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
    format: Annotated[
        str | None, typer.Option(help="csv, getdist, netcdf, smefit or wcxf. Default: by the output's suffix.")
    ] = None,
    scale: Annotated[float | None, typer.Option(help="For WCxf: the scale in GeV, if the fit has none.")] = None,
    basis: Annotated[str | None, typer.Option(help="For WCxf: the fit's basis, such as smefit or a file.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the samples, or the best fit, for another tool."""
    from bayesfit.export import formats
    from bayesfit.result.hdf5 import read_result

    result = read_result(file)
    inputs: list[str | Path] = [file, *result.problem.source.hashes, *([basis] if basis else [])]
    written = formats.export(result, output, format, overwrite=overwrite, scale=scale, basis=basis, inputs=inputs)
    # CSV has no place for the caveats, and few of the formats have one for the marks.
    lines = dict.fromkeys([result.verdict.headline, *result.caveats, *result.verdict.remarks()])
    print(*lines, f"Wrote {', '.join(map(str, written))}.", sep="\n", file=sys.stderr)
