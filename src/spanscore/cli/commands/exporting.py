"""Commands that write data out."""

from typer import Typer

commands = Typer()
