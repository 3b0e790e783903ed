"""Reads a dataset from a file of any format."""

import json
import logging
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from spanscore.datasets import conversations
from spanscore.datasets.delimited import read_delimited
from spanscore.datasets.fields import ColumnRoles, spelling
from spanscore.datasets.json_files import read_json
from spanscore.datasets.records import MAX_BYTES, Record, RecordSource, check_size
from spanscore.datasets.rows import as_row, unfolded
from spanscore.util.errors import InputError
from spanscore.util.json_lines import MAX_DEPTH
from spanscore.util.text import decode_text

log = logging.getLogger(__name__)

_SAID = ("output", "response", "completion")
_JSON = (".json", ".jsonl", ".ndjson")
_WORKBOOK, _PARQUET = (".xlsx", ".xlsm"), (".parquet", ".pq")
SUFFIXES = frozenset((".csv", ".tsv", ".txt", *_JSON, *_WORKBOOK, *_PARQUET))
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "it is an xls workbook, or has a password. Save it as plain xlsx.",
    b"\x1f\x8b": "it is compressed. Unpack it first.",
}
_CODE_FENCE = re.compile(r"\A\s*```\w*(?=[\r\n])(.*)```\s*\Z", re.DOTALL)
_BEGINS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')


class Dataset(NamedTuple):
    rows: list[dict[str, Any]]
    # Where each row stands in the file.
    places: list[str]
    # Each field's column.
    columns: dict[str, str]
    description: str


def load_dataset(
    path: str | PathLike[str], *, columns: Mapping[str, str] | None = None, sheet: str | None = None
) -> list[dict[str, Any]]:
    """The rows of a CSV, TSV, JSON, JSON Lines, Parquet or xlsx file, ready for `evaluate()`.

    Each is `{"data", "target"?, "expected", "metadata", "messages"?}`, and a script has "turns" in
    place of "data". `columns` names the columns that are not
    recognised, as in `{"question": "Frage"}`. A faulty or ambiguous file raises ValueError.
    """
    return read_dataset(Path(path), columns, sheet).rows


def read_dataset(
    path: Path, columns: Mapping[str, str] | None = None, sheet: str | None = None
) -> Dataset:
    fields = ColumnRoles(columns)
    try:
        dataset = dataset_from(_source(path.expanduser(), fields, sheet), fields)
        _check_answers(dataset, fields, path)
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Name one file in it.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return dataset


def dataset_from(source: RecordSource, fields: ColumnRoles) -> Dataset:
    records = [record for record in map(unfolded, source.records) if record.values]
    if not records:
        raise InputError("it has no rows.")
    used = {name: None for record in records for name in record.values}
    # Our own `expected` is no column of answers.
    names = [name for name in source.names if name != "expected" or name in used]
    names = list(dict.fromkeys([*names, *used]))
    history = conversations.history_column(names, records, fields)
    columns = fields.columns([name for name in names if name != history])
    script = conversations.script_column([name for name in names if not fields.chose(name)])
    rows = [_row(record, columns, history, script, source.is_all_text) for record in records]
    if script and any("turns" in row for row in rows):
        columns = {field: name for field, name in columns.items() if name != script}
        columns["turns"] = script
    if history:
        columns["messages"] = history
    return Dataset(rows, [record.place for record in records], columns, source.description)


def _row(
    record: Record,
    columns: dict[str, str],
    history: str | None,
    script: str | None,
    is_all_text: bool,
) -> dict[str, Any]:
    place, values = record
    is_script = script in values and (
        columns["question"] == script or columns["question"] not in values
    )
    own = columns | ({"question": script} if script and is_script else {})
    cells = Record(place, {name: value for name, value in values.items() if name != history})
    row = as_row(cells, own, is_all_text=is_all_text)
    if is_script:
        row.pop("data")
        row = {"turns": _turns(place, own["question"], values[own["question"]])} | row
    if history:
        is_own = columns["question"] == "data"
        row["messages"] = conversations.history_in(record, history, row.get("data"), is_own=is_own)
    return row


def _turns(place: str, column: str, value: Any) -> list[dict[str, Any]]:
    try:
        given = conversations.turns_in(value)
    except ValueError as error:
        raise InputError(f"{place}: {column!r} {error}.") from None
    turns = []
    for number, cells in enumerate(given, 1):
        turn = unfolded(Record(f"{place}, turn {number}", cells))
        try:
            columns = ColumnRoles().columns(list(turn.values))
        except InputError:
            raise InputError(
                f'{turn.place} must be text, or an object like {{"question": ..., "answer": ...}}.'
            ) from None
        row = as_row(turn, columns, is_all_text=False)
        turns.append({key: value for key, value in row.items() if key != "metadata"})
    return turns


def _check_answers(dataset: Dataset, fields: ColumnRoles, path: Path) -> None:
    """A column such as `output` may hold what the agent said, right or wrong."""
    name = dataset.columns.get("answer", "")
    if not fields.is_guess(name) or spelling(name).removesuffix("s") not in _SAID:
        return
    choice = (
        f"If it is the ground truth, say --column answer={name}, or rename it to expected_answer. "
        "If it is not, say --column answer= with no name."
    )
    if any(spelling(key) == "traceid" for row in dataset.rows for key in row["metadata"]):
        raise InputError(f"its column {name!r} seems to hold what a traced agent said. {choice}")
    log.warning("%s: the column %r is taken for the right answers. %s", path, name, choice)


def _source(path: Path, fields: ColumnRoles, sheet: str | None) -> RecordSource:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    check_size(size=len(content))
    suffix = path.suffix.lower()
    if not content:
        raise InputError("it is empty.")
    for start, problem in _OTHER_FORMATS.items():
        if content.startswith(start):
            raise InputError(problem)
    if content.startswith(b"PK\x03\x04") or suffix in _WORKBOOK:
        from spanscore.datasets.workbooks import read_workbook

        return read_workbook(content, fields, sheet)
    if sheet:
        raise InputError("it is not a workbook, so it has no sheets.")
    if content.startswith(b"PAR1") or suffix in _PARQUET:
        return _parquet(path)
    text = _CODE_FENCE.sub(r"\1", decode_text(content))
    is_json = suffix in _JSON or _BEGINS_AS_JSON.match(text)
    return (read_json if is_json else read_delimited)(text, fields)


def _parquet(path: Path) -> RecordSource:
    from spanscore.storage.parquet_files import json_rows

    source, size = RecordSource("Parquet", []), 0
    for number, text in enumerate(json_rows(path), 1):
        check_size(size=(size := size + len(text)))
        try:
            values = {name: _without_nulls(value) for name, value in json.loads(text).items()}
        except (ValueError, RecursionError):
            raise InputError(f"row {number} is not JSON nested at most {MAX_DEPTH} deep.") from None
        # pandas stores its row labels under this name.
        values.pop("__index_level_0__", None)
        source.names = source.names or list(values)
        source.add(f"row {number}", values)
    return source


def _without_nulls(value: Any) -> Any:
    """In Parquet, each object of a column has the keys of all the others, with null values."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
