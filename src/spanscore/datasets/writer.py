"""Makes a dataset of a query's result, in a file that reads back as the same rows."""

import csv
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

from spanscore.datasets.fields import ColumnRoles, spelling
from spanscore.datasets.reader import Dataset, dataset_from, load_dataset
from spanscore.datasets.records import RecordSource
from spanscore.storage.query.result import QueryResult
from spanscore.traces.jsontext import as_text
from spanscore.util.errors import InputError
from spanscore.util.files import replacing
from spanscore.util.spreadsheets import guarded_whole

Rows = list[dict[str, Any]]


def from_result(table: QueryResult, fields: ColumnRoles) -> Dataset:
    if table.note:
        raise InputError(f"The query gives too much for a dataset. {table.note}")
    if len(set(table.columns)) < len(table.columns):
        raise InputError("Two of the query's columns have the same name. Rename one with AS.")
    # What the agent said last time is no ground truth, unless the user says so.
    said = [name for name in table.columns if fields.among([name]) == {"answer"}]
    names = [f"previous_{n}" if n in said and fields.is_guess(n) else n for n in table.columns]
    source = RecordSource("A query", names)
    try:
        question = fields.columns(names)["question"]
        for number, row in enumerate(table.rows, 1):
            values = dict(zip(names, row, strict=True))
            if str(values[question] or "").strip():
                source.add(f"row {number}", values)
        return dataset_from(source, fields)
    except InputError as error:
        raise InputError(f"The query's result: {error}") from None


def write_dataset(rows: Rows, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(f"{path}: a dataset is written as one of {', '.join(_WRITERS)}.")
    try:
        with replacing(path) as unfinished:
            with unfinished.open("w", encoding="utf-8", newline="") as file:
                _WRITERS[suffix](rows, file)
            if _as_texts(load_dataset(unfinished)) != _as_texts(rows):
                raise InputError(f"{path} would not read back as these rows. Write a .jsonl file.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _as_texts(rows: Rows) -> list[Any]:
    """A table has no numbers, but must tell a list from the text that spells one."""
    return [
        [as_text(part) if isinstance(part, int | float) else part for part in parts]
        for parts in ((row["data"], row.get("target"), row["expected"]) for row in rows)
    ]


def _json_lines(rows: Rows, file: IO[str]) -> None:
    file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _json(rows: Rows, file: IO[str]) -> None:
    print(json.dumps(rows, ensure_ascii=False, indent=2), file=file)


def _delimited(rows: Rows, file: IO[str], separator: str) -> None:
    columns = _columns(rows)
    # Without this mark, Excel takes UTF-8 for its local code page.
    file.write("\ufeff")
    # Quoted throughout, no cell is split anew by a spreadsheet that expects another separator.
    writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL)
    for cells in (list(columns), *zip(*columns.values(), strict=True)):
        writer.writerow("" if cell is None else guarded_whole(as_text(cell)) for cell in cells)


def _columns(rows: Rows) -> dict[str, list[Any]]:
    """Under names that reading takes for the same fields, and for JSON where a cell holds that."""
    questions, answers = [row["data"] for row in rows], [row.get("target") for row in rows]
    columns = {
        "data" if any(isinstance(q, dict) for q in questions) else "question": questions,
        _answer_column(answers): answers,
        "expected_tool_calls": [row["expected"].get("tool_calls") for row in rows],
        "expected_documents": [row["expected"].get("documents") for row in rows],
    }
    # A name that would be read as a field goes into one column of JSON.
    names = {name: None for row in rows for name in row["metadata"]}
    misread = [
        name for name in names if ColumnRoles().among([name]) or spelling(name) == "metadata"
    ]
    for name in names:
        if name not in misread:
            columns[name] = [row["metadata"].get(name) for row in rows]
    if misread:
        kept = ({k: v for k, v in row["metadata"].items() if k in misread} for row in rows)
        columns["metadata"] = [members or None for members in kept]
    return columns


def _answer_column(answers: list[Any]) -> str:
    if any(isinstance(answer, dict) for answer in answers):
        return "target"
    return "expected_answers" if any(isinstance(a, list) for a in answers) else "expected_answer"


_WRITERS: dict[str, Callable[[Rows, IO[str]], None]] = {
    ".jsonl": _json_lines,
    ".json": _json,
    ".csv": partial(_delimited, separator=","),
    ".tsv": partial(_delimited, separator="\t"),
}
