"""The `bayesfit` command."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from bayesfit.cli import calibration, cluster, exchange, figures, fitting, influence, runcards, studies, tables
from bayesfit.errors import InputError
from bayesfit.version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for commands in (fitting, tables, influence, figures, runcards, studies, exchange, cluster, calibration):
    app.add_typer(commands.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"bayesfit {__version__}")
        raise typer.Exit


@app.callback()
def _options(version: Annotated[bool, typer.Option("--version", callback=_show_version)] = False) -> None:
    """Bayesian fits of effective-field-theory Wilson coefficients."""


def main() -> None:
    # Our matrices are small, and cores are used through --jobs. Idle BLAS threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make a million lasting objects, which the collector would comb again and again, and at exit.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="bayesfit")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"error: {error}. Nothing finished is lost: put that right, and run again.", file=sys.stderr)
        sys.exit(1)
