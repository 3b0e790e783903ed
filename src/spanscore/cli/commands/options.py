"""The flags that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from spanscore.errors import InputError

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


def chosen_db(db: Path | None, url: str | None) -> Path:
    if db and url:
        raise InputError("Give --db or --url, not both.")
    return db or DEFAULT_DB


def existing_db(db: Path | None, url: str | None) -> Path:
    """For a command that opens the file for writing, and should not create one."""
    from spanscore.storage.swapping import holds_nothing

    chosen = chosen_db(db, url)
    if not url and holds_nothing(chosen):
        raise InputError(f"There is no database at {chosen}. Name yours with --db.")
    return chosen
