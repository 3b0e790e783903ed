"""The scoring that has yet to be done."""

from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.monitors.feed import BACKFILLED


class PendingWork(NamedTuple):
    name: str
    traces: int
    parked: int
    # The lowest revision that waits, other than for a backfill or a missing model.
    oldest: int | None


_PENDING = f"""SELECT *, parked_at IS NULL AND revision > coalesce(backfilled, 0) AS is_due
    FROM private.pending LEFT JOIN ({BACKFILLED}) USING (name)"""


def waiting(cursor: Cursor) -> list[PendingWork]:
    rows = cursor.execute(
        f"""SELECT name, count(*) - count(parked_at), count(parked_at),
            min(revision) FILTER (is_due)
        FROM ({_PENDING}) GROUP BY name"""
    )
    return [PendingWork(*row) for row in rows.fetchall()]


def oldest_unscored(cursor: Cursor, ended_since: float) -> dict[str, int]:
    """For each score, the lowest revision that waits among recent traces."""
    rows = cursor.execute(
        f"""SELECT name, min(revision) FROM ({_PENDING}) WHERE is_due AND trace_key IN (
            SELECT trace_key FROM private.traces WHERE end_ns >= {int(ended_since * 1e9)}
        ) GROUP BY name"""
    )
    return dict(rows.fetchall())


def oldest_unassembled(cursor: Cursor, ended_since: float) -> int | None:
    """The lowest `seq` of a recent root span whose trace has not been read."""
    [(seq,)] = cursor.execute(
        f"""SELECT min(seq) FROM private.spans ANTI JOIN private.traces USING (trace_key)
        WHERE is_root AND spans.end_ns >= {int(ended_since * 1e9)}
            AND seq > (SELECT coalesce(max(seq), 0) FROM private.progress)"""
    ).fetchall()
    return None if seq is None else int(seq)
