"""Prints a query's result. Senders' text stays text, in a terminal and in a spreadsheet."""

import csv
import json
import re
import sys
from typing import Any

from spanscore.storage.query.result import QueryResult
from spanscore.traces.jsontext import as_text, without_data_uris
from spanscore.util.spreadsheets import guarded

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")
_CELL_CHARACTERS = 500
_UNWRAPPED_WIDTH = 100_000


def print_table(table: QueryResult, format: str = "table") -> None:
    {"table": _grid, "json": _json, "csv": _csv}[format](table)
    if table.note:
        print(table.note, file=sys.stderr)


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def _json(table: QueryResult) -> None:
    names: list[str] = []
    for column in table.columns:
        while column in names:
            column += "_"
        names.append(column)
    objects = [dict(zip(names, row, strict=True)) for row in table.rows]
    print(json.dumps(objects, ensure_ascii=False, indent=2))


def _csv(table: QueryResult) -> None:
    csv.writer(sys.stdout).writerows(map(_csv_cell, row) for row in (table.columns, *table.rows))


def _csv_cell(value: Any) -> str:
    text = "" if value is None else as_text(value)
    text = guarded(text) if isinstance(value, str) else text
    return printable(text) if sys.stdout.isatty() else text


def _grid(table: QueryResult) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, column in enumerate(table.columns):
        numeric = all(isinstance(row[position], int | float | None) for row in table.rows)
        grid.add_column(
            Text(printable(column)), justify="right" if numeric else "left", overflow="fold"
        )
    for row in table.rows:
        grid.add_row(*(Text(_grid_cell(value)) for value in row))
    console = Console(width=None if sys.stdout.isatty() else _UNWRAPPED_WIDTH)
    with console.capture() as captured:
        console.print(grid)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _grid_cell(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return repr(round(value, 4) if abs(value) >= 0.01 else float(f"{value:.3g}"))
    text = without_data_uris(as_text(value))
    return printable(text if len(text) <= _CELL_CHARACTERS else text[:_CELL_CHARACTERS] + "…")
