"""Commands for datasets."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from spanscore.cli.commands.options import Config, Db, Evaluators, Token, Url, location
from spanscore.cli.errors import one_line_errors
from spanscore.util.errors import InputError

commands = Typer()
dataset = Typer(no_args_is_help=True, help="Read, load and make files of questions and answers.")
commands.add_typer(dataset, name="dataset")

File = Annotated[Path, Argument(help="CSV, TSV, JSON, JSON Lines, Parquet or xlsx.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="FIELD=NAME",
        help="The column for question, answer, tool_calls, tool, arguments or documents.",
    ),
]
Sheet = Annotated[str | None, Option(help="The workbook's sheet. Default: the one with questions.")]


def column_map(pairs: list[str] | None) -> dict[str, str]:
    columns = {}
    for pair in pairs or ():
        field, equals, name = pair.partition("=")
        if not equals:
            raise InputError(f"--column takes FIELD=NAME, as in question=Frage, not {pair!r}.")
        columns[field.strip().lower().replace("-", "_")] = name.strip()
    return columns


@dataset.command()
@one_line_errors
def show(
    file: File,
    column: Columns = None,
    sheet: Sheet = None,
    rows: Annotated[int, Option(min=0, help="How many rows the table shows.")] = 10,
    format: Annotated[
        Literal["table", "json"], Option(case_sensitive=False, help="json prints every row.")
    ] = "table",
) -> None:
    """Show how a file is read."""
    import json

    from spanscore.cli.datasets import print_dataset
    from spanscore.datasets.reader import read_dataset

    found = read_dataset(file, column_map(column), sheet)
    if format == "json":
        print(json.dumps(found.rows, ensure_ascii=False, indent=2))
    else:
        print_dataset(found, rows)


@dataset.command()
@one_line_errors
def load(
    file: File,
    column: Columns = None,
    sheet: Sheet = None,
    db: Db = None,
    url: Url = None,
    token: Token = None,
    config: Config = None,
    evaluators: Evaluators = None,
) -> None:
    """Make a file the ground truth of past and future traces that ask its questions."""
    from spanscore.cli.ground_truth import store_ground_truth
    from spanscore.datasets.reader import read_dataset

    found = read_dataset(file, column_map(column), sheet)
    store_ground_truth(found, location(db, url, token), config, evaluators)


@dataset.command()
@one_line_errors
def make(
    file: Annotated[Path, Argument(help="The file to write: .jsonl, .json, .csv or .tsv.")],
    query: Annotated[str, Argument(help="One SELECT statement, or - to read it from stdin.")],
    column: Columns = None,
    db: Db = None,
    url: Url = None,
    token: Token = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Make a dataset from a query over traces. A column trace_id is enough."""
    import sys

    from spanscore.cli.datasets import make_dataset

    if file.exists() and not force:
        raise InputError(f"{file} exists, and may hold your edits. Replace it with --force.")
    sql = sys.stdin.read() if query == "-" else query
    make_dataset(file, sql, location(db, url, token), column_map(column))


@dataset.command()
@one_line_errors
def add(
    file: Annotated[Path, Argument(help="A .jsonl file, which is made if there is none.")],
    sources: Annotated[
        list[str], Argument(help="Ids of traces or issues, or other datasets' files.")
    ],
    limit: Annotated[int, Option(min=1, help="How many of an issue's latest traces.")] = 20,
    db: Db = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Add live traces to a dataset, each with its earlier turns and ground truth."""
    from spanscore.cli.datasets import add_to_dataset

    add_to_dataset(file, sources, location(db, url, token), limit)
