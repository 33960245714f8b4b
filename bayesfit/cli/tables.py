"""Commands that print tables."""

from typing import TYPE_CHECKING

import typer

from bayesfit.cli.options import ResultFile

if TYPE_CHECKING:
    from bayesfit.posterior import Posterior

app = typer.Typer()


def print_summary(posterior: "Posterior") -> None:
    """The bounds and the verdict, as after a fit."""
    for name, (low, high) in posterior.bounds().items():
        print(f"{name:12} [{low:.4g}, {high:.4g}] {', '.join(posterior.verdict.marks.get(name, []))}")
    print(posterior.verdict)


@app.command()
def bounds(file: ResultFile) -> None:
    """Print the bounds."""
    from bayesfit.api import load

    print_summary(load(file))
