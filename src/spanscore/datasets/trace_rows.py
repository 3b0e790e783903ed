"""Rows made from live traces, and how they join the rows that a dataset already has."""

import json
from collections.abc import Iterable
from typing import Any

from spanscore.datasets.fields import is_chat
from spanscore.traces.history import as_openai, history
from spanscore.traces.model import Trace
from spanscore.traces.transcripts import messages_of

Row = dict[str, Any]


def row_of(trace: Trace, issues: list[dict[str, Any]]) -> Row:
    """What the agent said is kept for people to read. It is no ground truth."""
    truth = trace.expected
    expected = {"tool_calls": truth.tool_calls, "documents": truth.documents}
    origin = {"trace_id": trace.trace_id, "previous_output": trace.output, "issues": issues}
    return {
        "data": trace.input,
        "messages": as_openai(history(trace) or messages_of(trace.earlier_turns)),
        **({"target": truth.answer} if truth.answer else {}),
        "expected": {name: value for name, value in expected.items() if value is not None},
        "metadata": {name: value for name, value in origin.items() if value},
    }


def conversation_key(row: Row) -> str:
    """The same for rows that ask the same after the same words, whatever their calls' ids."""
    messages = row["messages"] if is_chat(row.get("messages")) else []
    said = [(message["role"], message.get("content")) for message in messages]
    return json.dumps([said, row.get("data"), row.get("turns")], sort_keys=True)


def distinct(rows: Iterable[Row]) -> list[Row]:
    found: dict[str, Row] = {}
    for row in rows:
        key = conversation_key(row)
        found[key] = completed(found[key], row) if key in found else row
    return list(found.values())


def completed(row: Row, other: Row) -> Row:
    """`row`, with whatever only `other` has. It is in the issues of both."""
    merged = row | {key: value for key, value in other.items() if key not in row}
    for key in ("expected", "metadata"):
        if isinstance(row.get(key), dict):
            merged[key] = row[key] | {k: v for k, v in other[key].items() if k not in row[key]}
    own, others = (each.get("metadata", {}).get("issues") for each in (row, other))
    if isinstance(own, list) and isinstance(others, list):
        merged["metadata"]["issues"] = own + [issue for issue in others if issue not in own]
    return merged
