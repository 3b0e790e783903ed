"""Commands that watch live scores."""

from typer import Typer

commands = Typer()
