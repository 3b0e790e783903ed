"""Commands that write data out."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from spanscore.cli.commands.options import Db, Token, Url, location
from spanscore.cli.errors import one_line_errors

commands = Typer()


class FileFormat(StrEnum):
    PARQUET = "parquet"
    JSONL = "jsonl"
    CSV = "csv"
    OTLP = "otlp"


@commands.command()
@one_line_errors
def export(
    target: Annotated[
        Path, Argument(metavar="DIR", help="A folder. With --query, a file's name will do too.")
    ],
    db: Db = None,
    url: Url = None,
    token: Token = None,
    format: Annotated[
        FileFormat | None, Option(case_sensitive=False, help="Default: parquet, or as DIR ends.")
    ] = None,
    views: Annotated[str | None, Option(help="The views to write: a,b. Default: all.")] = None,
    query: Annotated[
        str | None, Option(help="A SELECT statement in place of views, or - for stdin.")
    ] = None,
    since: Annotated[str | None, Option(help="From this time, or this long ago: 7d.")] = None,
    until: Annotated[str | None, Option(help="Up to this time, or this long ago.")] = None,
) -> None:
    """Write the views or a query as Parquet, JSON Lines or CSV, or scored traces as OTLP."""
    import sys

    from spanscore.cli.export import export_to, format_of
    from spanscore.export.parts import ExportRequest
    from spanscore.util.config_types import moment
    from spanscore.util.validation import validated

    plan = validated(
        ExportRequest,
        {
            "format": str(format or format_of(target) or FileFormat.PARQUET),
            "views": (views or "").lower().replace(",", " ").split(),
            "sql": sys.stdin.read() if query == "-" else query,
            "since": None if since is None else moment(since),
            "until": None if until is None else moment(until),
        },
    )
    export_to(target, plan, location(db, url, token))
