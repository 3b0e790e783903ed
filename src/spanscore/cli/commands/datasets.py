"""Commands for datasets."""

from typer import Typer

commands = Typer()
