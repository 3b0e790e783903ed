"""The flags that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from spanscore.util.errors import InputError

if TYPE_CHECKING:
    from spanscore.client.location import Location

DEFAULT_DB = Path("spanscore.duckdb")

Db = Annotated[Path | None, Option(help=f"The database file. Default: {DEFAULT_DB}")]
Url = Annotated[str | None, Option(help="A running collector, in place of --db.")]
Token = Annotated[str | None, Option(envvar="SPANSCORE_TOKEN", help="The token for full access.")]
Config = Annotated[Path | None, Option(help="Default: spanscore.toml, if there is one.")]
Evaluators = Annotated[str | None, Option(help="Built-in evaluators to run: a,b or none.")]


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def location(db: Path | None, url: str | None, token: str | None) -> "Location":
    from spanscore.client.location import Location

    if db and url:
        raise InputError("Give --db or --url, not both.")
    return Location.of(db, url, token)
