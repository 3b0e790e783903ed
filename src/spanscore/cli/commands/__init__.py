"""The commands and their flags. Each imports what it needs, so that the others start quickly."""

from typing import Annotated

from typer import Exit, Option, Typer

from spanscore.cli.commands import (
    collector,
    datasets,
    experiments,
    export,
    issues,
    labels,
    lake,
    learning,
    monitors,
    query,
    upkeep,
)

app = Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("spanscore", version("spanscore"))
        raise Exit


@app.callback()
def spanscore(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """An OpenTelemetry collector that scores AI agents' traces."""


for group in (
    collector,
    query,
    issues,
    monitors,
    experiments,
    datasets,
    labels,
    learning,
    export,
    upkeep,
    lake,
):
    app.add_typer(group.commands)
