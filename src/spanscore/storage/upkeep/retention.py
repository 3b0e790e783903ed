"""What retention reads and deletes."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.db_file import log_bytes
from spanscore.storage.export.forwarded import NOT_DELIVERED
from spanscore.storage.scoring.work import assembled_through

# A trace that arrives over 300 days after it started has the wrong year.
_STARTED = "if(arrived_at - epoch(start_time) > 300 * 86400, arrived_at, epoch(start_time))"


class Spared(NamedTuple):
    labelled: bool
    experiments: bool
    # Those that the back end of `--forward` did not take whole.
    refused: bool
    # Those that are old by their sender's clock, but arrived lately.
    new_arrivals: bool
    # Traces with journal entries past this have yet to be archived or forwarded.
    passed_on_through: int | None
    # The evaluators in use, whose waiting scores must be passed on too.
    names: list[str]


class DiskUsage(NamedTuple):
    """In bytes. `live` is an estimate, where deleted rows still share blocks with others."""

    file: int
    live: int
    spans: int


def oldest(
    cursor: Cursor, spared: Spared, before: datetime | None, most: int
) -> list[tuple[str, int]]:
    """The oldest traces that may go, each with its number of spans."""
    through = assembled_through(cursor)
    arrived = " UNION ALL ".join(
        f"SELECT trace_key, seq FROM private.{table} WHERE seq > {through}"
        for table in ("spans", "logs", "expectations")
    )
    # Late input has no entry in the journal until its trace has been assembled again.
    settled = f"""trace_key NOT IN (
        SELECT trace_key FROM ({arrived}) JOIN private.traces USING (trace_key)
        WHERE seq > revision)"""
    conditions, values = [settled, "is_open IS NOT TRUE"], []
    if before:
        latest = f"greatest({_STARTED}, arrived_at)" if spared.new_arrivals else _STARTED
        conditions.append(f"{latest} < {before.timestamp():f}")
    if spared.experiments:
        conditions.append("experiment_id IS NULL")
    if spared.labelled:
        conditions.append("""trace_id NOT IN (
            SELECT trace_id FROM private.reports WHERE source = 'human' AND status <> 'removed'
            UNION ALL SELECT trace_id FROM private.queue_items)""")
    if spared.refused:
        conditions.append(f"trace_key NOT IN ({NOT_DELIVERED})")
    if spared.passed_on_through is not None:
        conditions.append(f"""trace_key NOT IN (
            SELECT trace_key FROM private.journal WHERE position > {spared.passed_on_through}
            UNION ALL SELECT trace_key FROM private.pending
            WHERE parked_at IS NULL AND name IN ?::VARCHAR[])""")
        values.append(spared.names)
    return cursor.execute(
        f"SELECT trace_id, span_count FROM private.traces WHERE {' AND '.join(conditions)} "
        f"ORDER BY {_STARTED} LIMIT {most}",
        values,
    ).fetchall()


def delete_strays(before: datetime, spared: Spared, cursor: Cursor) -> None:
    """Old rows that belong to no stored trace, and so would never go with one."""
    cutoff = f"'{before.isoformat()}'::TIMESTAMPTZ"
    cursor.execute(f"""
        DELETE FROM private.logs l
        WHERE coalesce(arrived_at, nullif(time_ns, 0) / 1e9) < {before.timestamp():f}
            AND NOT EXISTS (FROM private.spans s WHERE s.trace_key = l.trace_key)""")
    cursor.execute(f"""
        DELETE FROM private.rejections r WHERE received_at < {cutoff} AND NOT EXISTS (
            FROM private.forwarded f WHERE f.trace_id = r.trace_id AND (refused OR partly_taken)
        )""")
    if not spared.experiments:
        cursor.execute(f"""
            DELETE FROM private.experiments WHERE started_at < {cutoff}
                AND experiment_id NOT IN (SELECT experiment_id FROM private.experiment_rows)""")
    if not spared.labelled:
        cursor.execute(
            f"""DELETE FROM private.reports r WHERE created_at < {cutoff}
                AND NOT EXISTS (FROM private.traces t WHERE t.trace_id = r.trace_id)
                AND trace_id NOT IN (SELECT trace_id FROM private.journal WHERE position > ?)""",
            [spared.passed_on_through],
        )
    cursor.execute(
        "DELETE FROM private.progress WHERE seq < (SELECT max(seq) FROM private.progress)"
    )


def file_bytes(path: Path) -> int:
    return path.stat().st_size + log_bytes(path)


def usage(cursor: Cursor, path: Path) -> DiskUsage:
    """Call it after a checkpoint: what is in the log alone is not counted as live."""
    [(used, spans, slots)] = cursor.execute("""
        SELECT used_blocks * block_size, (SELECT count(*) FROM private.spans),
            (SELECT estimated_size FROM duckdb_tables()
             WHERE database_name = 'store' AND schema_name = 'private' AND table_name = 'spans')
        FROM pragma_database_size() WHERE database_name = 'store'""").fetchall()
    return DiskUsage(file_bytes(path), used * spans // slots if slots > spans else used, spans)


def checkpoint(cursor: Cursor) -> None:
    cursor.execute("CHECKPOINT store")
