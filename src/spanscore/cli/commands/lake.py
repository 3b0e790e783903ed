"""Commands for the Parquet lake."""

from typer import Typer

commands = Typer()
