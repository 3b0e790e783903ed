"""The command that lists and changes issues."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option, Typer

from spanscore.cli.commands.monitors import Printed, Service, Style
from spanscore.cli.commands.options import Db, Token, Url, location
from spanscore.cli.errors import one_line_errors
from spanscore.util.errors import InputError

commands = Typer()


class NewState(StrEnum):
    OPEN = "open"
    RESOLVED = "resolved"
    MUTED = "muted"


@commands.command()
@one_line_errors
def issues(
    issue_id: Annotated[str | None, Argument(help="Show this issue in full.")] = None,
    db: Db = None,
    url: Url = None,
    token: Token = None,
    state: Annotated[
        str, Option(help="Which to list: unresolved, open, regressed, resolved, muted or all.")
    ] = "unresolved",
    since: Annotated[str | None, Option(help="Count only traces since a time or an age.")] = None,
    service: Service = None,
    limit: Annotated[int, Option(min=1, max=1000, help="How many to list.")] = 50,
    mark: Annotated[
        NewState | None, Option(case_sensitive=False, help="Give the issue this state.")
    ] = None,
    format: Printed = Style.TABLE,
) -> None:
    """List failures and tool errors by their cause, or show or change one issue."""
    import json

    from spanscore.api.issues import get_issue, list_issues, set_state
    from spanscore.cli.issues import print_change, print_issue, print_issues

    where, chosen = location(db, url, token), {"since": since, "service": service}
    if mark and not issue_id:
        raise InputError("--mark needs an issue's id, as in: spanscore issues ID --mark resolved")
    if mark:
        with where.existing().store() as store:
            found = store.call(set_state, {"issue_id": issue_id, "state": mark.value})
    else:
        with where.reader() as client:
            if issue_id:
                found = client.call(get_issue, chosen | {"issue_id": issue_id})
            else:
                found = client.call(list_issues, chosen | {"state": state, "limit": limit})
    if format is Style.JSON:
        print(json.dumps(found, indent=2))
    else:
        (print_change if mark else print_issue if issue_id else print_issues)(found)
