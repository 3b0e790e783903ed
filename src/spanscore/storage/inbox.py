"""Stores what senders deliver, each span and log record once."""

from collections.abc import Sequence
from typing import Any

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import journal
from spanscore.storage.batches import append, as_table, clusters
from spanscore.storage.rows import Delivery
from spanscore.storage.work import last_seq

START_TIME = "make_timestamptz((start_ns // 1000)::BIGINT) AS start_time"

# A copy of a span starts when the span did, so the search for one is bounded by time and does not
# slow as the table grows. The latest rows are searched as well, whatever their times.
_RECENT_ROWS = 20_000
_CLUSTER_GAP_NS = 60 * 10**9
_MOST_CLUSTERS = 8


class Inbox:
    def __init__(self, cursor: Cursor) -> None:
        self._seq = last_seq(cursor)

    def store(self, deliveries: list[Delivery], cursor: Cursor) -> None:
        spans = {(s.trace_id, s.span_id): s for d in deliveries[::-1] for s in d.spans[::-1]}
        if rows := list(spans.values())[::-1]:
            known = self._known(
                "spans", "trace_id, span_id", "start_ns", [s.start_ns for s in rows]
            )
            self._numbered(cursor, "spans", rows, START_TIME, known)
        if logs := list({log.fingerprint: log for d in deliveries for log in d.logs}.values()):
            known = self._known("logs", "fingerprint", "time_ns", [log.time_ns for log in logs])
            self._numbered(cursor, "logs", logs, "", known)
        if expectations := [row for d in deliveries for row in d.expectations]:
            self._numbered(cursor, "expectations", expectations)
        annotations = [row for d in deliveries for row in d.annotations]
        append(cursor, "reports", annotations)
        journal.note(cursor, (row.trace_id for row in annotations), "labelled")
        if rejections := list(
            {r.fingerprint: r for d in deliveries for r in d.rejections}.values()
        ):
            with as_table(cursor, rejections):
                cursor.execute(
                    "INSERT INTO private.rejections BY NAME "
                    "FROM batch ANTI JOIN private.rejections USING (fingerprint)"
                )

    def _known(self, table: str, key: str, time: str, times: list[int]) -> str:
        ranges = clusters(times, _CLUSTER_GAP_NS, _MOST_CLUSTERS)
        recent = self._seq - _RECENT_ROWS
        bounds = [f"seq > {recent}"]
        bounds += [f"seq <= {recent} AND {time} BETWEEN {low} AND {high}" for low, high in ranges]
        stored = " UNION ALL ".join(f"SELECT {key} FROM private.{table} WHERE {b}" for b in bounds)
        return f"ANTI JOIN ({stored}) USING ({key})"

    def _numbered(
        self,
        cursor: Cursor,
        table: str,
        rows: Sequence[tuple[Any, ...]],
        derived: str = "",
        unless_known: str = "",
    ) -> None:
        first, self._seq = self._seq, self._seq + len(rows)
        numbered = f"SELECT {first} + row_number() OVER () AS seq, *, {derived} FROM batch"
        with as_table(cursor, rows):
            cursor.execute(f"INSERT INTO private.{table} BY NAME FROM ({numbered}) {unless_known}")
