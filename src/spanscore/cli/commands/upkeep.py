"""Commands that keep a database in order."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from spanscore.cli.commands.options import DEFAULT_DB, Config, Db, Token, Url, location
from spanscore.cli.errors import one_line_errors

if TYPE_CHECKING:
    from spanscore.api.upkeep import Deleted

commands = Typer()

Replace = Annotated[bool, Option("--replace", help="Write over a file that exists.")]


@commands.command()
@one_line_errors
def delete(
    trace: Annotated[list[str] | None, Option(help="A trace id. Repeatable.")] = None,
    session: Annotated[list[str] | None, Option(help="A session id. Repeatable.")] = None,
    user: Annotated[list[str] | None, Option(help="A user id. Repeatable.")] = None,
    user_attribute: Annotated[
        str | None, Option(help="The attribute that holds user ids. Default: the usual ones.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only count the traces.")] = False,
    no_lake: Annotated[bool, Option("--no-lake", help="Do not search the lake.")] = False,
    db: Db = None,
    url: Url = None,
    token: Token = None,
    config: Config = None,
) -> None:
    """Delete traces, with their scores, labels and all else derived from them."""
    from spanscore.api.upkeep import delete

    ids = {"trace_ids": trace or [], "session_ids": session or [], "user_ids": user or []}
    options = {"user_attribute": user_attribute, "dry_run": dry_run, "no_lake": no_lake}
    with location(db, url, token).existing().store(config) as client:
        deleted = client.call(delete, ids | options)
    if dry_run:
        print(f"Traces that would be deleted: {deleted['traces']:,}.")
    else:
        _print_deleted(deleted, "No trace matched.")
    if "note" in deleted:
        print(deleted["note"], file=sys.stderr)


@commands.command()
@one_line_errors
def prune(
    max_age: Annotated[str | None, Option(help="Such as 30d. Default: [retention].")] = None,
    max_size: Annotated[str | None, Option(help="Such as 20GB. Default: [retention].")] = None,
    labelled: Annotated[bool, Option("--labelled", help="Labelled traces may go too.")] = False,
    experiments: Annotated[bool, Option("--experiments", help="Experiments may go too.")] = False,
    refused: Annotated[
        bool, Option("--refused", help="Traces that forwarding could not deliver may go too.")
    ] = False,
    db: Db = None,
    url: Url = None,
    token: Token = None,
    config: Config = None,
) -> None:
    """Delete the oldest traces now, down to an age or a size."""
    from spanscore.api.upkeep import prune

    limits = {"max_age": max_age, "max_size": max_size}
    unspared = {"keep_labelled": labelled, "keep_experiments": experiments, "keep_refused": refused}
    policy: dict[str, Any] = {key: limit for key, limit in limits.items() if limit is not None}
    policy |= {key: False for key, given in unspared.items() if given}
    with location(db, url, token).existing().store(config) as client:
        deleted = client.call(prune, policy)
    _print_deleted(deleted, "No trace was due to go.")
    if "note" in deleted:
        print(deleted["note"], file=sys.stderr)


@commands.command()
@one_line_errors
def compact(db: Db = None, url: Url = None, token: Token = None) -> None:
    """Rewrite the database without what was deleted, and return the space."""
    from spanscore.api.upkeep import compact

    with location(db, url, token).existing().store() as client:
        sizes = client.call(compact)
    before, after = sizes["bytes_before"] / 1e6, sizes["bytes_after"] / 1e6
    print(f"Compacted {before:,.1f} MB to {after:,.1f} MB.")
    if after > before:
        print("A small database can grow, since each table in use takes whole blocks.")


@commands.command()
@one_line_errors
def backup(
    file: Annotated[Path, Argument(help="The file to write.")],
    replace: Replace = False,
    db: Db = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Write a consistent copy of the database, also while a collector runs."""
    from spanscore.cli.upkeep import back_up

    totals = back_up(file, location(db, url, token).existing(), replace=replace)
    print(f"Backed up {totals} to {file}.")


@commands.command()
@one_line_errors
def restore(
    file: Annotated[Path, Argument(help="A backup.")], replace: Replace = False, db: Db = None
) -> None:
    """Check a backup, and make it the database."""
    from spanscore.cli import upkeep

    totals = upkeep.restore(file, db or DEFAULT_DB, replace=replace)
    print(f"Restored {totals} to {db or DEFAULT_DB}.")


def _print_deleted(deleted: "Deleted", otherwise: str) -> None:
    if not deleted["traces"]:
        print(otherwise)
        return
    print(f"Traces deleted: {deleted['traces']:,}, with {deleted['spans']:,} spans.")
    print("`spanscore compact` wipes them from the file, and returns their space.")
