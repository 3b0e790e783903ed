"""Commands for offline evaluation."""

from typer import Typer

commands = Typer()
