"""Commands that read what is stored."""

from typing import Annotated

from typer import Argument, Option, Typer

from spanscore.cli.commands.options import Db, Format, Token, Url, location
from spanscore.cli.errors import one_line_errors

commands = Typer()


@commands.command()
@one_line_errors
def sql(
    query: Annotated[str, Argument(help="One SELECT statement, or - to read it from stdin.")],
    db: Db = None,
    url: Url = None,
    token: Token = None,
    format: Annotated[Format, Option(case_sensitive=False, help="How to print.")] = Format.TABLE,
) -> None:
    """Query the views spans, traces, conversations, tool_calls, documents and scores."""
    import sys

    from spanscore.cli.tables import print_table

    with location(db, url, token).queries() as run:
        print_table(run(sys.stdin.read() if query == "-" else query), format)


@commands.command()
@one_line_errors
def mcp(db: Db = None, url: Url = None, token: Token = None) -> None:
    """Let a coding assistant read issues and traces, by MCP on standard input and output."""
    from spanscore.assistants.stdio import serve_stdio

    serve_stdio(location(db, url, token))


@commands.command()
@one_line_errors
def doctor(
    db: Db = None,
    url: Url = None,
    token: Token = None,
    hours: Annotated[
        float | None, Option(min=0, max=1e6, help="Look only this far back. Default: all.")
    ] = None,
) -> None:
    """Say, per service, what was scored, skipped or rejected, and how to fix it."""
    from spanscore.cli.doctor import print_diagnosis

    with location(db, url, token).queries() as run:
        print_diagnosis(run, hours)
