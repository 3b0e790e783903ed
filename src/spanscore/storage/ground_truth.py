"""Lists and removes posted ground truth."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import orjson
from duckdb import DuckDBPyConnection as Cursor

REMOVAL = b"{}"

# An earlier release kept only a question's hash, so its words come from a trace that asks it.
_POSTINGS = f"""
    WITH posted AS (
        SELECT trace_id, question_key, max(question) AS question, max(messages) AS messages,
            list(fields::VARCHAR ORDER BY seq) AS postings, max(seq) AS seq
        FROM private.expectations WHERE fields::VARCHAR <> '{REMOVAL.decode()}' GROUP BY ALL
    ), asked AS (
        SELECT question_key, min(input) AS input FROM private.traces
        WHERE question_key IN (SELECT question_key FROM posted WHERE question IS NULL) GROUP BY ALL
    ), named AS (
        SELECT p.trace_id, p.question_key, coalesce(question, a.input, t.input) AS question,
            messages, postings, seq
        FROM posted p LEFT JOIN asked a USING (question_key)
        LEFT JOIN private.traces t ON t.trace_id = p.trace_id
    )
    SELECT trace_id, question_key, question, messages, postings, count(*) OVER () FROM named
    WHERE contains(lower(concat_ws(' ', trace_id, question, array_to_string(postings, ' '))), ?)
    ORDER BY seq DESC LIMIT ? OFFSET ?"""


class Posting(NamedTuple):
    """All that was posted for one trace, or for one question."""

    trace_id: str | None
    question_key: str | None
    input: str | None
    messages: list[dict[str, Any]]
    fields: dict[str, Any]


def postings(cursor: Cursor, search: str, limit: int, offset: int) -> tuple[list[Posting], int]:
    """The latest first, and how many match in all."""
    rows = cursor.execute(_POSTINGS, [search.lower(), limit, offset]).fetchall()
    found = [
        Posting(trace_id, key, asked, orjson.loads(messages or "[]"), merged(texts))
        for trace_id, key, asked, messages, texts, _ in rows
    ]
    return found, rows[0][-1] if rows else 0


def merged(texts: Iterable[str]) -> dict[str, Any]:
    """The fields of several postings, of which the latest come last."""
    return {name: value for text in texts for name, value in orjson.loads(text).items()}


def apply_removals(cursor: Cursor, after: int) -> None:
    """For the removals after a `seq`. Their own rows stay, so that the traces are scored again."""
    for key in ("trace_key", "question_key"):
        cursor.execute(f"""
            DELETE FROM private.expectations e USING (
                SELECT {key}, max(seq) AS seq FROM private.expectations
                WHERE seq > {after} AND fields::VARCHAR = '{REMOVAL.decode()}' GROUP BY ALL
            ) r WHERE e.{key} = r.{key} AND e.seq < r.seq""")
