"""Commands for SMEFiT runcards and UV models."""

import typer

app = typer.Typer()
