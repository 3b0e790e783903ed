"""Commands for offline evaluation."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

from spanscore.cli.commands.datasets import Columns, Sheet, column_map
from spanscore.cli.commands.options import Config, Db, Token, Url, location
from spanscore.cli.errors import one_line_errors

commands = Typer()


@commands.command(name="eval")
@one_line_errors
def evaluate(
    path: Annotated[Path, Argument(help="A Python file, a folder of them, or a dataset.")],
    agent: Annotated[
        str | None, Option(metavar="MODULE:FUNCTION", help="Answers a dataset's questions.")
    ] = None,
    evaluators: Annotated[
        str | None, Option(help="For a dataset: a,b. Default: those that suit its rows.")
    ] = None,
    column: Columns = None,
    sheet: Sheet = None,
    fail_under: Annotated[
        list[str] | None,
        Option(metavar="[NAME=]MEAN", help="Exit with 1 under this mean, or if a row failed."),
    ] = None,
    fail_on_wrong: Annotated[
        bool, Option("--fail-on-wrong", help="Exit with 1 if any row is wrong, or failed.")
    ] = False,
    by: Annotated[list[str] | None, Option(help="Split the summary by a metadata column.")] = None,
    name: Annotated[str | None, Option(help="The run's name. Default: the file's.")] = None,
    concurrency: Annotated[int | None, Option(min=1, help="How many rows run at once.")] = None,
    timeout: Annotated[float | None, Option(help="Seconds that a row may take.")] = None,
    repeats: Annotated[int | None, Option(min=1, help="How often each row runs.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with an interrupted run.")] = False,
    format: Annotated[
        Literal["table", "json", "markdown", "junit"],
        Option(case_sensitive=False, help="How to print."),
    ] = "table",
    output: Annotated[
        list[Path] | None, Option(help="Also write a report: .json, .md or .xml (JUnit).")
    ] = None,
    db: Db = None,
    url: Url = None,
    token: Token = None,
    config: Config = None,
) -> None:
    """Run an agent on rows of data, and score it."""
    from spanscore.cli.experiments.gate import read_gate
    from spanscore.cli.experiments.run import ReportOptions, run_and_report
    from spanscore.cli.experiments.sources import DatasetFlags, sources

    location(db, url, token)
    flags = {"name": name, "concurrency_limit": concurrency, "timeout": timeout}
    given = flags | {"repeats": repeats, "resume": resume or None, "token": token}
    overrides: dict[str, object] = {key: value for key, value in given.items() if value is not None}
    # A script may change the working folder.
    if db or url:
        overrides |= {"db": db and db.absolute(), "url": url}
    if config:
        overrides["config"] = config.absolute()
    gate = read_gate(fail_under or [], every_row=fail_on_wrong)
    reporting = ReportOptions(format, output or [], by or [], gate)
    dataset = DatasetFlags(agent, evaluators, column_map(column), sheet, config)
    raise Exit(run_and_report(sources(path, dataset, reporting), overrides, reporting))


@commands.command()
@one_line_errors
def compare(
    before: Annotated[
        str, Argument(help="A run's name or id, NAME~1, or a JSON report. With --by, a value.")
    ],
    after: Annotated[
        str | None, Argument(help="Default: compare the last two runs of that name.")
    ] = None,
    by: Annotated[
        str | None,
        Option(help="Compare live traffic, by service_version, environment or model."),
    ] = None,
    since: Annotated[
        str | None, Option(help="With --by: from this time, or an age such as 7d.")
    ] = None,
    until: Annotated[str | None, Option(help="With --by: up to this time or age.")] = None,
    service: Annotated[str | None, Option(help="With --by: only this service.")] = None,
    environment: Annotated[str | None, Option(help="With --by: only this environment.")] = None,
    fail_on_regression: Annotated[
        bool,
        Option("--fail-on-regression", help="Exit with 1 if a score or an error rate is worse."),
    ] = False,
    format: Annotated[
        Literal["table", "json", "markdown"], Option(case_sensitive=False, help="How to print.")
    ] = "table",
    db: Db = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Test whether two runs differ, or two releases, environments or models."""
    from spanscore import experiments
    from spanscore.api import slices
    from spanscore.cli.experiments.differences import print_comparison
    from spanscore.cli.experiments.gate import exit_code
    from spanscore.cli.slices import print_slices
    from spanscore.util.errors import InputError

    place = location(db, url, token)
    chosen = {"since": since, "until": until, "service": service, "environment": environment}
    if by:
        if not after:
            raise InputError(f"--by compares two values. Name a second, after {before}.")
        with place.reader() as client:
            reply = client.call(
                slices.compare, chosen | {"by": by, "before": before, "after": after}
            )
        raise Exit(print_slices(reply, format, gate=fail_on_regression))
    if given := [name for name, value in chosen.items() if value]:
        raise InputError(f"--{given[0]} chooses live traces, so it needs --by.")
    if not after and before.lower().endswith(".json"):
        raise InputError(f"Name a second run, to compare {before} with.")
    runs = (before, after) if after else (f"{before}~1", before)
    comparison = experiments.compare(*runs, db=db, url=url, token=token)
    print_comparison(comparison, format)
    if fail_on_regression:
        raise Exit(exit_code(comparison.regressions))
