"""Commands that keep a database in order."""

from typer import Typer

commands = Typer()
