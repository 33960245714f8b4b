"""Commands that bring analyses in, and send results out."""

import typer

app = typer.Typer()
