"""Stores what senders deliver, each span and log record once."""

import time
from collections.abc import Sequence
from typing import Any

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import journal
from spanscore.storage.arrow import append, as_table
from spanscore.storage.dedup import Deduplicator, time_bounds
from spanscore.storage.ground_truth import REMOVAL, apply_removals
from spanscore.storage.labels import changes
from spanscore.storage.rows import Delivery, LogRow
from spanscore.storage.scoring.work import last_seq

START_TIME = "make_timestamptz((start_ns // 1000)::BIGINT) AS start_time"
# Rows are copied on their way in, so a large request goes in pieces.
_SPANS_AN_INSERT = 2048


class Inbox:
    def __init__(self, cursor: Cursor) -> None:
        self._seq = last_seq(cursor)
        self._copies = Deduplicator(cursor, self._seq)

    def store(self, deliveries: list[Delivery], cursor: Cursor) -> None:
        spans = (span for delivery in deliveries for span in delivery.spans)
        arrival = _arrival(deliveries)
        if new := self._copies.new_among(cursor, spans, self._seq):
            for first in range(0, len(new), _SPANS_AN_INSERT):
                piece = new[first : first + _SPANS_AN_INSERT]
                self._numbered(cursor, "spans", piece, f"{START_TIME}, {arrival}")
        if logs := list({log.fingerprint: log for d in deliveries for log in d.logs}.values()):
            self._numbered(cursor, "logs", logs, arrival, self._known_logs(logs))
        if expectations := [row for d in deliveries for row in d.expectations]:
            self._numbered(cursor, "expectations", expectations)
            changes.keep_reviewed(cursor, self._seq - len(expectations))
            if any(row.fields == REMOVAL for row in expectations):
                apply_removals(cursor, self._seq - len(expectations))
        annotations = [row for d in deliveries for row in d.annotations]
        changes.delete_replaced(cursor, [r for r in annotations if r.status == changes.REMOVED])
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

    def _known_logs(self, logs: list[LogRow]) -> str:
        """Bounded by time, so that it does not slow as the table grows."""
        bounds = time_bounds("time_ns", [log.time_ns for log in logs])
        stored = " UNION ALL ".join(
            f"SELECT fingerprint FROM private.logs WHERE {b}" for b in bounds
        )
        return f"ANTI JOIN ({stored}) USING (fingerprint)"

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


def _arrival(deliveries: list[Delivery]) -> str:
    """The column `arrived_at`, in SQL."""
    now = f"{time.time():.3f}::DOUBLE"
    imports = [delivery for delivery in deliveries if delivery.is_import]
    if len(imports) == len(deliveries):
        return "NULL::DOUBLE AS arrived_at"
    imported = {row.trace_id for d in imports for rows in (d.spans, d.logs) for row in rows}
    ids = ", ".join(f"'{trace_id}'" for trace_id in imported if trace_id)
    return f"if(trace_id IN ({ids}), NULL, {now}) AS arrived_at" if ids else f"{now} AS arrived_at"
