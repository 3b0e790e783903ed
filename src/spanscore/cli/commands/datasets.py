"""Commands for datasets."""

from typing import Annotated

from typer import Option, Typer

from spanscore.errors import InputError

commands = Typer()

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
