"""Makes a dataset of a query's result, in a file that reads back as the same rows."""

import csv
import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

from spanscore.datasets.conversations import names_history
from spanscore.datasets.fields import SCRIPTS, ColumnRoles, spelling
from spanscore.datasets.json_files import read_json
from spanscore.datasets.reader import Dataset, dataset_from, load_dataset
from spanscore.datasets.records import RecordSource
from spanscore.datasets.trace_rows import Row, completed, conversation_key, distinct
from spanscore.storage.query.result import QueryResult
from spanscore.traces.jsontext import as_text, decode
from spanscore.util.errors import InputError
from spanscore.util.files import replacing
from spanscore.util.spreadsheets import guarded_whole
from spanscore.util.text import decode_text

Rows = list[Row]


def from_result(
    table: QueryResult, fields: ColumnRoles, traced: Mapping[str, Row] | None = None
) -> Dataset:
    """`traced` has rows by trace id. They give what the query's own columns do not."""
    if table.note:
        raise InputError(f"The query gives too much for a dataset. {table.note}")
    if len(set(table.columns)) < len(table.columns):
        raise InputError("Two of the query's columns have the same name. Rename one with AS.")
    # What the agent said last time is no ground truth, unless the user says so.
    said = [name for name in table.columns if fields.among([name]) == {"answer"}]
    names = [f"previous_{n}" if n in said and fields.is_guess(n) else n for n in table.columns]
    own, traced = [dict(zip(names, row, strict=True)) for row in table.rows], traced or {}
    try:
        # The view `conversations` has a count named "turns".
        asks = fields.among(name for name in names if spelling(name) not in SCRIPTS)
        if traced and "question" not in asks:
            own = [v | {"question": traced.get(v["trace_id"], {}).get("data")} for v in own]
            names.append("question")
        asking = [name for name in names if not names_history(name)]
        question = fields.columns(asking if "question" in fields.among(asking) else names)[
            "question"
        ]
        source = RecordSource("A query", names)
        for number, values in enumerate(own, 1):
            if str(values[question] or "").strip():
                source.add(f"row {number}", values)
        dataset = dataset_from(source, fields)
    except InputError as error:
        raise InputError(f"The query's result: {error}") from None
    for number, row in enumerate(dataset.rows):
        if (whole := traced.get(str(row["metadata"].get("trace_id")))) and "data" in row:
            # The view `traces` shows a list of accepted answers as text.
            if row.get("target") == as_text(whole.get("target")):
                del row["target"]
            dataset.rows[number] = completed(row, whole)
    return dataset


def write_dataset(rows: Rows, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(f"{path}: a dataset is written as one of {', '.join(_WRITERS)}.")
    try:
        with replacing(path) as unfinished:
            with unfinished.open("w", encoding="utf-8", newline="") as file:
                _WRITERS[suffix](rows, file)
            if _read_back(unfinished) != _as_texts(rows):
                raise InputError(f"{path} would not read back as these rows. Write a .jsonl file.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def add_rows(rows: Rows, path: Path) -> tuple[int, int]:
    """Returns how many rows were new, and how many of the file's own gained something.

    Other lines stay as they were written.
    """
    if path.suffix.lower() not in (".jsonl", ".ndjson"):
        raise InputError(f"{path}: rows are added to a .jsonl file. For others, use dataset make.")
    new, changed = {conversation_key(row): row for row in distinct(rows)}, 0
    try:
        content = path.read_bytes() if path.exists() else b""
        lines = re.split(r"\r?\n", decode_text(content).rstrip()) if content.strip() else []
        # Or a fault that the file already has would be blamed on the new rows.
        before = len(load_dataset(path)) if lines else 0
        for number, line in enumerate(lines):
            row = decode(line, exact=True)
            if isinstance(row, dict) and (same := new.pop(conversation_key(row), None)):
                changed += (is_changed := (whole := completed(row, same)) != row)
                lines[number] = json_line(whole) if is_changed else line
        text = "".join(f"{line}\n" for line in [*lines, *map(json_line, new.values())])
        if _count_rows(text) != before + len(new):
            raise InputError(f"{path} has its rows in another form. Add these to a new file.")
        with replacing(path) as unfinished:
            unfinished.write_text(text, "utf-8", newline="")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return len(new), changed


def json_line(row: Row) -> str:
    return json.dumps(row, ensure_ascii=False)


def _count_rows(json_text: str) -> int:
    try:
        return len(dataset_from(read_json(json_text, ColumnRoles()), ColumnRoles()).rows)
    except InputError:
        return -1


def _read_back(path: Path) -> list[Any]:
    try:
        return _as_texts(load_dataset(path))
    except InputError:
        return []


def _as_texts(rows: Rows) -> list[Any]:
    """A table has no numbers, but must tell a list from the text that spells one."""
    parts = ("data", "turns", "target", "expected")
    return [
        [as_text(v) if isinstance(v := row.get(part), int | float) else v for part in parts]
        + (row.get("messages") or [])
        for row in rows
    ]


def _json_lines(rows: Rows, file: IO[str]) -> None:
    file.writelines(f"{json_line(row)}\n" for row in rows)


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
    questions, answers = [row.get("data") for row in rows], [row.get("target") for row in rows]
    columns = {
        "data" if any(isinstance(q, dict) for q in questions) else "question": questions,
        _answer_column(answers): answers,
        "expected_tool_calls": [row["expected"].get("tool_calls") for row in rows],
        "expected_documents": [row["expected"].get("documents") for row in rows],
    }
    # Under the name "messages", a question that the user repeated would be taken for the row's own.
    for key, name in (("turns", "turns"), ("messages", "history")):
        if any(key in row for row in rows):
            columns[name] = [row.get(key) or None for row in rows]
    # A name that would be read as a field goes into one column of JSON.
    names = {name: None for row in rows for name in row["metadata"]}
    misread = [
        name
        for name in names
        if ColumnRoles().among([name]) or names_history(name) or spelling(name) == "metadata"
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
