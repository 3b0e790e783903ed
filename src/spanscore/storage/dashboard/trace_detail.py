"""What has been concluded about one trace."""

from datetime import datetime
from typing import Any, NamedTuple

import orjson
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.rows import trace_key
from spanscore.storage.trace_filter import RANK, RANKED, REPORTS, SENDER, time_at


class TraceState(NamedTuple):
    """An assembled trace's row."""

    first_seq: int
    error: str | None
    notes: list[str]
    span_count: int
    # New ground truth has yet to be taken into account.
    outdated: bool
    # The evaluators that have yet to run.
    waiting: list[str]


class ShownResult(NamedTuple):
    """A score, or with a `role`, a person's label."""

    verdict: str
    uncertain: bool
    created_at: datetime
    metrics: dict[str, float]
    # Each retrieved document's `relevance` and `relevant`, by rank.
    documents: list[dict[str, Any] | None]
    span_id: str | None
    name: str
    score: float | None
    label: str | None
    explanation: str | None
    fault: str | None
    subject: str | None
    source: str
    version: str | None
    with_reference: bool
    author: str | None
    role: str | None


def exists(cursor: Cursor, trace_id: str) -> bool:
    query = f"SELECT 1 FROM private.spans WHERE {_own(trace_id)} LIMIT 1"
    return bool(cursor.execute(query, {"trace_id": trace_id}).fetchall())


def standing(cursor: Cursor, trace_id: str, names: list[str]) -> TraceState | None:
    """`names` are the evaluators in use."""
    own = _own(trace_id)
    rows = cursor.execute(
        f"""
        SELECT first_seq, error, from_json(notes, '["VARCHAR"]'), span_count,
            revision < (SELECT coalesce(max(seq), 0) FROM private.expectations e
                WHERE e.trace_key = t.trace_key OR e.question_key = t.question_key),
            (SELECT coalesce(list(name ORDER BY name), []) FROM private.pending
                WHERE {own} AND parked_at IS NULL AND name IN $names::VARCHAR[])
        FROM private.traces t WHERE {own}""",
        {"trace_id": trace_id, "names": names},
    ).fetchall()
    return TraceState(*rows[0]) if rows else None


def results(cursor: Cursor, trace_id: str) -> list[ShownResult]:
    """The worst first."""
    shared = "span_id, name, score, label, explanation, fault, subject, source"
    rows = cursor.execute(
        f"""
        SELECT {RANK} AS rank, epoch_us(created_at), metrics, documents, {shared}, version,
            with_reference, NULL, NULL
        FROM private.scores WHERE {_own(trace_id)}
        UNION ALL SELECT {RANK}, epoch_us(created_at), NULL, NULL, {shared},
            if(source = 'human', NULL, '{SENDER}'), false, author, role
        FROM {REPORTS} WHERE trace_id = $trace_id
        ORDER BY rank, name, 2""",
        {"trace_id": trace_id},
    ).fetchall()
    return [
        ShownResult(*RANKED[rank], time_at(at), _json(metrics, {}), _json(documents, []), *rest)
        for rank, at, metrics, documents, *rest in rows
    ]


def _own(trace_id: str) -> str:
    return f"trace_key = {trace_key(trace_id)}::UBIGINT AND trace_id = $trace_id"


def _json(text: str | None, otherwise: object) -> Any:
    return orjson.loads(text) if text else otherwise
