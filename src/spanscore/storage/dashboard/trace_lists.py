"""Pages of traces and of conversations. Rows are found by their numbers, and their text after."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.trace_filter import (
    DURATION_MS,
    RANK,
    RANKED,
    REPORTS,
    TraceFilter,
    time_at,
)

ORDERS = {
    "newest": "start_ns DESC",
    "oldest": "start_ns",
    "slowest": "duration_ms DESC",
    "costliest": "cost DESC NULLS LAST",
}
_EXCERPT = 300


class ListedScore(NamedTuple):
    name: str
    verdict: str
    uncertain: bool
    explanation: str | None
    # `reviewer` or `end_user` for a person's label, and None for a score.
    role: str | None


@dataclass
class ListedTrace:
    start_time: datetime
    trace_id: str
    name: str
    service: str | None
    session_id: str | None
    status: str
    duration_ms: float
    cost: float | None
    input: str | None
    output: str | None
    waiting: bool = False
    # The worst first.
    scores: list[ListedScore] = field(default_factory=list)
    labels: list[ListedScore] = field(default_factory=list)


class Conversation(NamedTuple):
    session_id: str
    turns: int
    # The last few, oldest first.
    latest: list[ListedTrace]


def last_arrival(cursor: Cursor) -> int:
    """For `TraceFilter.upto`."""
    [(seq,)] = cursor.execute("SELECT coalesce(max(first_seq), 0) FROM private.traces").fetchall()
    return int(seq)


def count(cursor: Cursor, selection: TraceFilter) -> int:
    [(total,)] = selection.fetch(cursor, f"SELECT count(*) FROM {selection.traces()}")
    return int(total)


def traces(
    cursor: Cursor, selection: TraceFilter, order: str, offset: int, limit: int
) -> tuple[list[ListedTrace], int]:
    """A page, and how many traces there are in all."""
    [(total, keys)] = selection.fetch(
        cursor,
        f"""
        WITH found AS MATERIALIZED (
            SELECT trace_key, start_ns, cost, {DURATION_MS} AS duration_ms FROM {selection.traces()}
        )
        SELECT (SELECT count(*) FROM found), list(trace_key ORDER BY {ORDERS[order]}, trace_key)
        FROM (FROM found ORDER BY {ORDERS[order]}, trace_key LIMIT {limit} OFFSET {offset})""",
    )
    return _listed(cursor, keys or []), total


def conversations(
    cursor: Cursor, selection: TraceFilter, offset: int, limit: int, turns: int
) -> tuple[list[Conversation], int]:
    """The sessions with a chosen trace, the latest first, and each with all of its traces."""
    [(total, sessions)] = selection.fetch(
        cursor,
        f"""
        WITH found AS MATERIALIZED (
            SELECT session_id, max(start_ns) AS last FROM {selection.traces()}
            WHERE session_id IS NOT NULL GROUP BY session_id
        )
        SELECT (SELECT count(*) FROM found), list(session_id ORDER BY last DESC, session_id)
        FROM (FROM found ORDER BY last DESC, session_id LIMIT {limit} OFFSET {offset})""",
    )
    if not sessions:
        return [], total
    rows = cursor.execute(
        f"""SELECT session_id, count(*), arg_max(trace_key, start_ns, {turns})
        FROM {TraceFilter().traces()} WHERE session_id IN ({", ".join("?" * len(sessions))})
        GROUP BY session_id""",
        sessions,
    ).fetchall()
    listed = _listed(cursor, [key for *_, keys in rows for key in reversed(keys)])
    counts = {session: count for session, count, _ in rows}
    return [
        Conversation(session, counts[session], [t for t in listed if t.session_id == session])
        for session in sessions
        if session in counts
    ], total


def _listed(cursor: Cursor, keys: Sequence[int]) -> list[ListedTrace]:
    if not keys:
        return []
    among = f"trace_key IN ({', '.join(f'{key}::UBIGINT' for key in keys)})"
    rows = cursor.execute(f"""
        SELECT trace_key, epoch_us(start_time), trace_id, left(name, {_EXCERPT}), service,
            session_id, status, {DURATION_MS}, cost, left(input, {_EXCERPT}),
            left(output, {_EXCERPT}),
            trace_key IN (SELECT trace_key FROM private.pending WHERE {among} AND parked_at IS NULL)
        FROM private.traces WHERE {among}""").fetchall()
    by_key = {key: ListedTrace(time_at(start), *rest) for key, start, *rest in rows}
    by_id = {trace.trace_id: trace for trace in by_key.values()}
    # Unlike a subquery, a list of ids is applied before the view sorts every label.
    verdicts = cursor.execute(
        f"""
        SELECT trace_id, min(rank) AS worst, name,
            left(arg_min(explanation, rank), {_EXCERPT}), role
        FROM (
            SELECT trace_id, name, {RANK} AS rank, explanation, NULL AS role
            FROM private.scores WHERE {among}
            UNION ALL SELECT trace_id, name, {RANK}, explanation, role
            FROM {REPORTS} WHERE trace_id IN ({", ".join("?" * len(by_id))})
        ) GROUP BY ALL ORDER BY worst, name""",
        list(by_id),
    ).fetchall()
    for trace_id, rank, name, explanation, role in verdicts:
        if trace := by_id.get(trace_id):
            verdict = ListedScore(name, *RANKED[rank], explanation, role)
            (trace.labels if role else trace.scores).append(verdict)
    return [by_key[key] for key in keys if key in by_key]
