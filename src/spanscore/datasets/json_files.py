"""JSON and JSON Lines, whichever the file's name says."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from spanscore.datasets.conversations import names_history, script_column
from spanscore.datasets.fields import ColumnRoles, is_chat, listed, spelling
from spanscore.datasets.records import MAX_ROWS, Record, RecordSource
from spanscore.datasets.rows import holds_expectations
from spanscore.util.errors import InputError
from spanscore.util.json_lines import read_documents

# What people add by hand and JSON forbids: a comment, or a comma after the last item.
_STRING_OR_SLIP = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//.*|,(?=\s*+[\]}])')


def read_json(text: str, fields: ColumnRoles) -> RecordSource:
    text = re.sub(r"\r\n?", "\n", text)
    try:
        documents = list(islice(_documents(text), MAX_ROWS + 1))
    except InputError:
        documents = list(islice(_documents(_STRING_OR_SLIP.sub(r"\1", text)), MAX_ROWS + 1))
    if not documents:
        raise InputError("it is empty.")
    source = RecordSource("JSON Lines", [])
    if len(documents) == 1:
        source.description = "JSON"
        documents = [(f"row {n}", row) for n, row in enumerate(_rows(documents[0][1], fields), 1)]
    names: dict[str, str] = {}
    for place, row in documents:
        if isinstance(row, str):
            row = {"question": row}
        if not isinstance(row, dict):
            raise InputError(f'{place} is not an object like {{"question": ..., "answer": ...}}.')
        # Rows that were typed by hand may spell one key in several ways.
        alike = {names.setdefault(spelling(key), key): value for key, value in row.items()}
        source.add(place, alike if len(alike) == len(row) else row)
    _unite_synonyms(source.records, fields)
    source.names = _keys(source.records)
    return source


def _keys(records: list[Record]) -> list[str]:
    return list({key: None for record in records for key in record.values})


def _unite_synonyms(records: list[Record], fields: ColumnRoles) -> None:
    """Joined files may say "answer" in some rows and "expected" in others, though none has both."""
    keys = [key for key in _keys(records) if not fields.is_guess(key)]
    for field in ("question", "answer"):
        synonyms = [key for key in keys if fields.among([key]) == {field}]
        if len(synonyms) < 2 or any(len(r.values.keys() & synonyms) > 1 for r in records):
            continue
        for _, values in records:
            for key in values.keys() & synonyms:
                if not holds_expectations(key, values[key]):
                    values[synonyms[0]] = values.pop(key)


def _documents(text: str) -> Iterator[tuple[str, Any]]:
    for found in read_documents([text], json.JSONDecoder(strict=False, object_pairs_hook=_object)):
        if isinstance(found, InputError):
            raise found
        yield f"line {found.line}", found.value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    for key, value in pairs if len(members) < len(pairs) else ():
        if value is not members[key] and value != members[key]:
            raise InputError(f"{listed([key])} is given twice: {listed([value, members[key]])}.")
    return members


def _rows(document: Any, fields: ColumnRoles) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    asking = [key for key in document if fields.among([key]) == {"question"}]
    # One row, whose turns are no rows of their own.
    if script_column(asking) and all(script_column([k]) or names_history(k) for k in asking):
        return [document]
    lists = {
        key: value
        for key, value in document.items()
        if isinstance(value, list) and value and _is_row(value[0], fields)
    }
    # A lone row may list passages under "text", which are no rows of their own.
    if fields.plainly_asks(key for key, value in document.items() if isinstance(value, str)):
        lists = {key: rows for key, rows in lists.items() if fields.plainly_asks(rows[0])}
    if len(lists) > 1:
        raise InputError(f"it has several lists of rows: {listed(list(lists))}. Keep one a file.")
    if lists:
        return next(iter(lists.values()))
    return _from_frame(document, fields) or [document]


def _from_frame(document: dict[str, Any], fields: ColumnRoles) -> list[Any] | None:
    """The rows of a data frame, in the other layouts that pandas writes."""
    parts = list(document.values())
    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(data, list):
        rows = (row if isinstance(row, list) else [row] for row in data)
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    if "question" not in fields.among(document):
        return parts if all(_is_row(part, fields) for part in parts) else None
    if all(isinstance(part, dict) and "".join(part).isdecimal() for part in parts):
        return [{name: column.get(key) for name, column in document.items()} for key in parts[0]]
    if all(isinstance(part, list) and not is_chat(part) for part in parts):
        if len(set(map(len, parts))) > 1:
            raise InputError(f"its lists {listed(list(document))} differ in length.")
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    return None


def _is_row(value: Any, fields: ColumnRoles) -> bool:
    return isinstance(value, dict) and "question" in fields.among(value)
