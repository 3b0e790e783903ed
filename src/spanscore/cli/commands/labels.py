"""Commands for people's labels."""

from typer import Typer

commands = Typer()
