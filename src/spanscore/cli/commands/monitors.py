"""Commands that watch live scores."""

from enum import StrEnum
from typing import Annotated

from typer import Option, Typer

from spanscore.cli.commands.options import Db, Token, Url, location
from spanscore.cli.errors import one_line_errors
from spanscore.util.errors import InputError

commands = Typer()


class Style(StrEnum):
    TABLE = "table"
    JSON = "json"


Printed = Annotated[Style, Option(case_sensitive=False, help="How to print.")]
Service = Annotated[str | None, Option(help="Only this service's traces.")]


@commands.command()
@one_line_errors
def tail(
    db: Db = None,
    url: Url = None,
    token: Token = None,
    failures: Annotated[
        bool, Option("--failures", help="Only traces that did not pass, or had any error.")
    ] = False,
    service: Service = None,
    last: Annotated[
        int, Option("--last", "-n", min=0, max=1000, help="How many earlier traces to begin with.")
    ] = 10,
    follow: Annotated[bool, Option(help="Keep printing new traces.")] = True,
    format: Printed = Style.TABLE,
) -> None:
    """Print traces as they are scored."""
    from contextlib import suppress

    from spanscore.cli.monitors.tail import print_tail

    asked = {"last": last, "failures": failures, "service": service}
    with suppress(KeyboardInterrupt):
        print_tail(location(db, url, token), asked, follow=follow, as_json=format is Style.JSON)


@commands.command()
@one_line_errors
def report(
    db: Db = None,
    url: Url = None,
    token: Token = None,
    window: Annotated[str, Option(help="How far back to look, such as 15m or 7d.")] = "24h",
    until: Annotated[
        str | None, Option(help="The window's end: a time, or an age such as 1d. Default: now.")
    ] = None,
    service: Service = None,
    top: Annotated[int, Option(min=0, max=1000, help="How many tools and traces to list.")] = 5,
    format: Printed = Style.TABLE,
) -> None:
    """Print a window's pass rates, tool errors, mis-chosen tools and worst traces."""
    import json
    from datetime import UTC, datetime, timedelta

    from spanscore.cli.monitors.report import print_report
    from spanscore.lake.trino import is_trino
    from spanscore.monitors.report import build_report
    from spanscore.util.config_types import moment, seconds_in

    try:
        length = timedelta(seconds=seconds_in(window))
    except ValueError as error:
        raise InputError(f"--window: {error}.") from None
    try:
        end = moment(until) if until else datetime.now(UTC)
        start = end - length
    except (InputError, OverflowError) as error:
        raise InputError(f"--until: {error}.") from None
    with location(db, url, token).queries() as run:
        found = build_report(run, start, end, service, top, lake=is_trino(url or ""))
    if format is Style.JSON:
        print(json.dumps(found, indent=2))
    else:
        print_report(found)
