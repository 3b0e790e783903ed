"""Commands that watch live scores."""

from enum import StrEnum
from typing import Annotated

from typer import Option, Typer

from spanscore.cli.commands.options import Db, Token, Url, chosen_db
from spanscore.cli.errors import one_line_errors
from spanscore.errors import InputError

commands = Typer()


class Style(StrEnum):
    TABLE = "table"
    JSON = "json"


Printed = Annotated[Style, Option(case_sensitive=False, help="How to print.")]
Service = Annotated[str | None, Option(help="Only this service's traces.")]


@commands.command()
@one_line_errors
def report(
    db: Db = None,
    url: Url = None,
    token: Token = None,
    window: Annotated[str, Option(help="How far back to look, such as 15m or 7d.")] = "24h",
    until: Annotated[
        str | None, Option(help="The window's end, in ISO 8601. Default: now.")
    ] = None,
    service: Service = None,
    top: Annotated[int, Option(min=0, max=1000, help="How many tools and traces to list.")] = 5,
    format: Printed = Style.TABLE,
) -> None:
    """Print a window's pass rates, the tools most often mis-chosen, and the worst traces."""
    import json
    from datetime import UTC, datetime, timedelta

    from spanscore.cli.reporting import print_report
    from spanscore.configuring import seconds_in
    from spanscore.monitors.report import build_report
    from spanscore.places import reader

    try:
        length = timedelta(seconds=seconds_in(window))
    except ValueError as error:
        raise InputError(f"--window: {error}.") from None
    try:
        end = datetime.fromisoformat(until) if until else datetime.now(UTC)
        end = end.replace(tzinfo=end.tzinfo or UTC).astimezone(UTC)
        start = end - length
    except (ValueError, OverflowError):
        raise InputError(f"--until: {until!r} is not a time such as 2026-03-01T09:00.") from None
    with reader(chosen_db(db, url), url, token) as run:
        found = build_report(run, start, end, service, top)
    if format is Style.JSON:
        print(json.dumps(found, indent=2))
    else:
        print_report(found)
