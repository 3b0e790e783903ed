"""Turns a file's records into rows of data, target, expected and metadata."""

import math
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from spanscore.datasets import expectations
from spanscore.datasets.fields import is_chat, spelling
from spanscore.datasets.records import Record, Unusable
from spanscore.traces.jsontext import decode, too_deep, well_formed
from spanscore.util.errors import InputError
from spanscore.util.json_lines import MAX_DEPTH

_EXPECTED = {"tool_calls", "documents"}
# Where a table's cell holds JSON: Laminar's objects, and lists of accepted answers.
_OBJECT_COLUMNS = ("data", "target", "metadata", "inputs", "outputs")
_LIST_COLUMNS = ("answers", "groundtruths", "references", "targets")


def unfolded(record: Record) -> Record:
    """With plain values, no empty ones, and the members of our own `expected` as columns."""
    if too_deep(record.values):
        raise InputError(f"{record.place} is nested more than {MAX_DEPTH} deep.")
    values: dict[str, Any] = {}
    for name, given in record.values.items():
        value = _plain(given)
        if holds_expectations(name, value):
            values |= {f"expected_{key}": one for key, one in value.items() if one is not None}
        elif value is not None and not (isinstance(value, str) and not value.strip()):
            values[name] = value
    return Record(record.place, values)


def holds_expectations(name: str, value: Any) -> bool:
    return name == "expected" and isinstance(value, dict) and value.keys() <= _EXPECTED


def as_row(record: Record, columns: Mapping[str, str], *, is_all_text: bool) -> dict[str, Any]:
    place, values = record
    given = {
        field: values[name]
        for field, name in columns.items()
        if name in values and (field in ("question", "answer") or not _is_dash(values[name]))
    }

    def parsed(field: str, parse: Callable[..., Any], *others: Any) -> Any:
        try:
            return parse(given[field], *others)
        except ValueError as error:
            raise InputError(f"{place}: {columns[field]!r} {error}.") from None

    for field, value in given.items():
        if isinstance(value, Unusable):
            raise InputError(f"{place}: {columns[field]!r} holds {value.reason}.")
    if "question" not in given:
        raise InputError(
            f"{place} has no question in {columns['question']!r}. Add one, or delete it."
        )
    if is_all_text:
        given = {field: _decoded(value, columns[field]) for field, value in given.items()}
    if "answer" not in columns and _ends_in_reply(given["question"]):
        *given["question"], reply = given["question"]
        given["answer"] = reply["content"]
    row = {"data": given["question"]}
    if given.get("answer") not in (None, {}, []):
        row["target"] = given["answer"]
    expected = {}
    if "tool_calls" in given:
        expected["tool_calls"] = parsed("tool_calls", expectations.tool_calls)
    elif "tool" in given:
        expected["tool_calls"] = parsed("tool", expectations.tool_calls, given.get("arguments"))
    elif given.get("arguments") not in (None, {}, "{}"):
        raise InputError(f"{place} has arguments in {columns['arguments']!r}, but names no tool.")
    if "documents" in given:
        expected["documents"] = parsed("documents", expectations.documents)
    return row | {"expected": expected, "metadata": _metadata(values, columns)}


def _ends_in_reply(data: Any) -> bool:
    """As in files for fine-tuning. The agent must not be shown the reply that it is to give."""
    last = data[-1] if is_chat(data) and len(data) > 1 else {}
    return last.get("role") == "assistant" and isinstance(last.get("content"), str)


def _is_dash(value: Any) -> bool:
    """What people type for nothing. It may be an answer, but is no tool or document."""
    return isinstance(value, str) and value.casefold() in ("-", "–", "—", "n/a", "null", "nan")


def _metadata(values: Mapping[str, Any], columns: Mapping[str, str]) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    for name, value in values.items():
        if name in columns.values():
            continue
        if spelling(name) == "metadata" and isinstance(members := decode(value), dict):
            metadata = members | metadata
        else:
            metadata[name] = value.shown if isinstance(value, Unusable) else value
    return metadata


def _decoded(value: Any, column: str) -> Any:
    name = spelling(column)
    holds = dict if name in _OBJECT_COLUMNS else list if name.endswith(_LIST_COLUMNS) else None
    with suppress(ValueError):
        if holds and isinstance(decoded := expectations.structured(value), holds):
            return decoded
    return value


def _plain(value: Any) -> Any:
    """Accents joined to their letters, as a keyboard types them, and NaN as the gap that it is."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", well_formed(value))
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
