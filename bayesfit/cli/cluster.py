"""Commands that spread work over many fits or machines."""

import typer

app = typer.Typer()
