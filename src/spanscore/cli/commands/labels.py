"""Commands for people's labels."""

from contextlib import AbstractContextManager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from spanscore.cli.commands.options import Config, Db, Format, Token, Url, existing_db
from spanscore.cli.errors import one_line_errors
from spanscore.errors import InputError

if TYPE_CHECKING:
    from spanscore.places import Operator

commands = Typer()
queue = Typer(no_args_is_help=True, help="Make, list and delete annotation queues.")
commands.add_typer(queue, name="queue")

Printed = Annotated[Format, Option(case_sensitive=False, help="How to print.")]
QueueName = Annotated[str, Argument(help="The queue's name.")]


class Verdict(StrEnum):
    PASSED = "passed"
    NOT_PASSED = "not_passed"


class Thumb(StrEnum):
    UP = "up"
    DOWN = "down"


@commands.command()
@one_line_errors
def agreement(
    score: Annotated[str | None, Option(help="One evaluator. Default: all with labels.")] = None,
    label: Annotated[str | None, Option(help="The labels' name, if not the evaluator's.")] = None,
    queue: Annotated[str | None, Option(help="Use only this queue's labels.")] = None,
    assume_random: Annotated[
        bool, Option("--assume-random", help="You drew the labelled traces at random yourself.")
    ] = False,
    limit: Annotated[int, Option(min=0, help="The most disagreements to list or export.")] = 50,
    examples: Annotated[
        Path | None, Option(help="Write the disagreements to this file, as examples for a judge.")
    ] = None,
    trial: Annotated[
        Path | None, Option("--try", help="Try this configuration's rules. Nothing is stored.")
    ] = None,
    db: Db = None,
    url: Url = None,
    token: Token = None,
    config: Config = None,
    format: Printed = Format.TABLE,
) -> None:
    """Say how well each evaluator agrees with reviewers' labels."""
    from spanscore.cli import agreeing

    if examples and trial:
        raise InputError("Give --examples or --try, not both.")
    asked = {"score": score, "label": label, "queue": queue, "limit": limit}
    with _operator(db, url, token, config) as call:
        if examples:
            agreeing.write_examples(call("agreement/examples", asked), examples)
        elif trial:
            from spanscore.collector.trials import try_rules

            agreeing.print_report({"scores": try_rules(call, trial, asked)}, format, in_full=True)
        else:
            report = call("agreement", asked | {"assume_random": assume_random})
            agreeing.print_report(report, format, in_full=bool(score))


@queue.command()
@one_line_errors
def create(
    name: QueueName,
    score: Annotated[str, Option(help="The evaluator to check, or any name for the labels.")],
    sample: Annotated[int | None, Option(help="Draw this many at random. Default: all.")] = None,
    labels: Annotated[str, Option(help="Such as kind=pass,curt=fail,unsure.")] = "pass,fail",
    question: Annotated[str | None, Option(help="What reviewers are asked.")] = None,
    service: Annotated[str | None, Option(help="Only this service's traces.")] = None,
    since: Annotated[str | None, Option(help="An age such as 7d, or an ISO time.")] = None,
    until: Annotated[str | None, Option(help="Likewise.")] = None,
    search: Annotated[str | None, Option(help="Text in the question or the answer.")] = None,
    verdict: Annotated[Verdict | None, Option(help="The evaluator's verdict.")] = None,
    feedback: Annotated[Thumb | None, Option(help="An end user's thumb.")] = None,
    db: Db = None,
    url: Url = None,
    token: Token = None,
    config: Config = None,
    format: Printed = Format.TABLE,
) -> None:
    """Make a queue from a filter, a random sample, or both."""
    from spanscore.cli.queues import print_created

    filter = {"service": service, "since": since, "until": until, "search": search}
    filter |= {"verdict": verdict, "feedback": feedback}
    new = {"name": name, "score": score, "sample": sample, "labels": labels, "question": question}
    with _operator(db, url, token, config) as call:
        print_created(call("queues/create", new | {"filter": filter}), format)


@queue.command("list")
@one_line_errors
def list_queues(
    db: Db = None, url: Url = None, token: Token = None, format: Printed = Format.TABLE
) -> None:
    """Show each queue, and how far its reviewers have come."""
    from spanscore.cli.queues import print_queues

    with _operator(db, url, token) as call:
        print_queues(call("queues", {}), format)


@queue.command()
@one_line_errors
def delete(name: QueueName, db: Db = None, url: Url = None, token: Token = None) -> None:
    """Delete a queue. Its labels stay."""
    with _operator(db, url, token) as call:
        call("queues/delete", {"name": name})
    print("Deleted the queue. Its labels stay.")


def _operator(
    db: Path | None, url: str | None, token: str | None, config: Path | None = None
) -> "AbstractContextManager[Operator]":
    from spanscore.places import operator

    return operator(existing_db(db, url), url, token, config)
