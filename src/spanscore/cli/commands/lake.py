"""Commands for the Parquet lake."""

from typing import Annotated

from typer import Option, Typer

from spanscore.cli.commands.options import Config, Db, Token, Url, location
from spanscore.cli.errors import one_line_errors
from spanscore.util.errors import InputError

commands = Typer()
lake = Typer(no_args_is_help=True, help="Work with the Parquet lake that collectors share.")
commands.add_typer(lake, name="lake")


@lake.command()
@one_line_errors
def tables(
    url: Annotated[str, Option(help="Trino, as trino://host:8080[/catalog[/schema]].")],
    location: Annotated[
        str | None, Option(help="The lake as Trino reaches it. Default: path under [lake].")
    ] = None,
    config: Config = None,
) -> None:
    """Create the lake's table and the five views in Trino."""
    from spanscore.config.file import load_settings
    from spanscore.lake.core import ensure_lake
    from spanscore.lake.trino import create_tables

    if settings := load_settings(config).lake:
        location = ensure_lake(settings) if location is None else location
    if not location:
        raise InputError("Say where the lake is: set path under [lake], or give --location.")
    schema = create_tables(url, location)
    print(f"{schema} has the views of the lake at {location}.")


@lake.command()
@one_line_errors
def sync(
    new: Annotated[
        bool, Option("--new", help="Begin again, if the earlier lake is gone for good.")
    ] = False,
    db: Db = None,
    url: Url = None,
    token: Token = None,
    config: Config = None,
) -> None:
    """Archive what a collector has not yet archived, and wait for that."""
    from spanscore.api.lake import archive

    with location(db, url, token).existing().store(config) as client:
        done = client.call(archive, {"new": new})
    print(f"{done['lake']} is up to date. Traces archived now: {done['traces']:,}.")
