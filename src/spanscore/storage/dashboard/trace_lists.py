"""Pages of traces. Rows are found by their numbers, and their text after."""

from collections.abc import Iterable, Sequence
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
    search_words,
    time_at,
)

ORDERS = {
    "newest": "start_ns DESC",
    "oldest": "start_ns",
    "slowest": "duration_ms DESC",
    "costliest": "cost DESC NULLS LAST",
}
_EXCERPT = 300
# How much of a text an excerpt keeps before the word that was searched for.
_LEAD = 50


class ListedScore(NamedTuple):
    name: str
    verdict: str
    uncertain: bool
    explanation: str | None
    span_id: str | None
    fault: str | None
    subject: str | None
    label: str | None
    # `reviewer` or `end_user` for a person's label, and None for a score.
    role: str | None


class ToolError(NamedTuple):
    """The first error of one tool in a trace."""

    name: str
    error: str
    span_id: str | None
    calls: int


@dataclass
class ListedTrace:
    start_time: datetime
    trace_id: str
    name: str
    service: str | None
    session_id: str | None
    user_id: str | None
    release: str | None
    status: str
    root_span_id: str | None
    duration_ms: float
    cost: float | None
    input: str | None
    output: str | None
    waiting: bool = False
    status_message: str | None = None
    tool_errors: list[ToolError] = field(default_factory=list)
    # The worst first.
    scores: list[ListedScore] = field(default_factory=list)
    labels: list[ListedScore] = field(default_factory=list)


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
    return listed(cursor, keys or [], search_words(selection.q)), total


def listed(
    cursor: Cursor, keys: Sequence[int], words: Sequence[str] = (), length: int = _EXCERPT
) -> list[ListedTrace]:
    """In the order of `keys`. An excerpt begins shortly before the first of `words` in it."""
    if not keys:
        return []
    rows = cursor.execute(
        f"""
        SELECT trace_key, epoch_us(start_time), trace_id, left(name, {_EXCERPT}), service,
            session_id, user_id, service_version, status, root_span_id, {DURATION_MS}, cost,
            {_excerpt("input", length)}, {_excerpt("output", length)},
            trace_key IN (
                SELECT trace_key FROM private.pending WHERE {among(keys)} AND parked_at IS NULL
            )
        FROM {rows_of("traces", keys)}""",
        {"words": list(words)},
    ).fetchall()
    by_key = {key: ListedTrace(time_at(start), *rest) for key, start, *rest in rows}
    _add_verdicts(cursor, by_key, length)
    _add_errors(cursor, by_key)
    return [by_key[key] for key in keys if key in by_key]


def among(keys: Iterable[int]) -> str:
    """As a subquery, the keys filter the scan itself, which a long list of values does not."""
    return f"trace_key IN (SELECT unnest({list(keys)}::UBIGINT[]))"


def rows_of(table: str, keys: Iterable[int]) -> str:
    """A subquery. Found by their row ids, the rows' texts are read only where they lie."""
    ids = f"SELECT rowid FROM private.{table} WHERE {among(keys)}"
    return f"(FROM private.{table} WHERE rowid IN ({ids}))"


def _excerpt(column: str, length: int) -> str:
    places = f"[nullif(strpos(lower({column}), lower(word)), 0) FOR word IN $words::VARCHAR[]]"
    start = f"list_min({places}) - {_LEAD}"
    return f"""if({start} > {_LEAD}, '…' || substr({column}, {start}, {length}),
        left({column}, {length}))"""


def _add_verdicts(cursor: Cursor, traces: dict[int, ListedTrace], length: int) -> None:
    by_id = {trace.trace_id: trace for trace in traces.values()}
    about = f"(left(explanation, {length}), span_id, fault, subject, label) AS about"
    # Unlike a subquery, a list of ids is applied before the view sorts every label.
    verdicts = cursor.execute(
        f"""
        SELECT trace_id, min(rank) AS worst, name, arg_min(about, rank), role
        FROM (
            SELECT trace_id, name, {RANK} AS rank, {about}, NULL AS role
            FROM {rows_of("scores", traces)}
            UNION ALL SELECT trace_id, name, {RANK}, {about}, role
            FROM {REPORTS} WHERE trace_id IN ({", ".join("?" * len(by_id)) or "NULL"})
        ) GROUP BY ALL ORDER BY worst, name""",
        list(by_id),
    ).fetchall()
    for trace_id, rank, name, particulars, role in verdicts:
        if trace := by_id.get(trace_id):
            verdict = ListedScore._make((name, *RANKED[rank], *particulars, role))
            (trace.labels if role else trace.scores).append(verdict)


def _add_errors(cursor: Cursor, traces: dict[int, ListedTrace]) -> None:
    for key, *error in cursor.execute(f"""
        SELECT trace_key, name, left(arg_min(error, position), {_EXCERPT}),
            arg_min(span_id, position), count(*)
        FROM private.tool_calls WHERE {among(traces)} AND error IS NOT NULL
        GROUP BY ALL ORDER BY min(position)""").fetchall():
        traces[key].tool_errors.append(ToolError(*error))
    if ended := {key: trace for key, trace in traces.items() if trace.status == "error"}:
        for key, span_id, message in cursor.execute(
            f"SELECT trace_key, span_id, left(status_message, {_EXCERPT}) FROM private.spans "
            f"WHERE {among(ended)} AND status = 'error'"
        ).fetchall():
            if span_id == ended[key].root_span_id:
                ended[key].status_message = message
