"""Commands for people's labels."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from spanscore.cli.commands.options import Config, Db, Format, Token, Url, location
from spanscore.cli.errors import one_line_errors
from spanscore.util.errors import InputError

commands = Typer()
queue = Typer(no_args_is_help=True, help="Make, list and delete annotation queues.")
commands.add_typer(queue, name="queue")

Printed = Annotated[Format, Option(case_sensitive=False, help="How to print.")]
QueueName = Annotated[str, Argument(help="The queue's name.")]


class VerdictChoice(StrEnum):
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
    from spanscore.api.labels.agreement import agreement as measure
    from spanscore.api.labels.agreement import examples as make_examples
    from spanscore.cli.labels import agreement

    if examples and trial:
        raise InputError("Give --examples or --try, not both.")
    asked = {"score": score, "label": label, "queue": queue, "limit": limit}
    with location(db, url, token).existing().store(config) as client:
        if examples:
            agreement.write_examples(client.call(make_examples, asked), examples)
        elif trial:
            from spanscore.api.labels.agreement import labelled_set, stored_traces
            from spanscore.labels.trials import try_rules

            read = partial(client.call, labelled_set), partial(client.call, stored_traces)
            agreement.print_report({"scores": try_rules(trial, asked, *read)}, format, in_full=True)
        else:
            report = client.call(measure, asked | {"assume_random": assume_random})
            agreement.print_report(report, format, in_full=bool(score))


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
    verdict: Annotated[VerdictChoice | None, Option(help="The evaluator's verdict.")] = None,
    feedback: Annotated[Thumb | None, Option(help="An end user's thumb.")] = None,
    steps: Annotated[bool, Option("--steps", help="Label one step of each trace.")] = False,
    least_sure: Annotated[
        bool, Option("--least-sure", help="Take the cases that the score is least sure of.")
    ] = False,
    db: Db = None,
    url: Url = None,
    token: Token = None,
    config: Config = None,
    format: Printed = Format.TABLE,
) -> None:
    """Make a queue from a filter, a random sample, or both."""
    from spanscore.api.labels.queues import create
    from spanscore.cli.labels.queues import print_created

    filter: dict[str, object] = {"steps": steps, "least_sure": least_sure}
    filter |= {"service": service, "since": since, "until": until, "search": search}
    filter |= {"verdict": verdict, "feedback": feedback}
    new = {"name": name, "score": score, "sample": sample, "labels": labels, "question": question}
    with location(db, url, token).existing().store(config) as client:
        print_created(client.call(create, new | {"filter": filter}), format)


@queue.command("list")
@one_line_errors
def list_queues(
    db: Db = None, url: Url = None, token: Token = None, format: Printed = Format.TABLE
) -> None:
    """Show each queue, and how far its reviewers have come."""
    from spanscore.api.labels.queues import list_queues
    from spanscore.cli.labels.queues import print_queues

    with location(db, url, token).existing().store() as client:
        print_queues(client.call(list_queues), format)


@queue.command()
@one_line_errors
def delete(name: QueueName, db: Db = None, url: Url = None, token: Token = None) -> None:
    """Delete a queue. Its labels stay."""
    from spanscore.api.labels.queues import delete

    with location(db, url, token).existing().store() as client:
        client.call(delete, {"name": name})
    print("Deleted the queue. Its labels stay.")
