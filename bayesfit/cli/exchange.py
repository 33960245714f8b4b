"""Commands that write pseudo-data and exports."""

import typer

app = typer.Typer()
