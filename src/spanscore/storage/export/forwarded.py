"""What a back end has had of each trace."""

from collections.abc import Collection
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import journal
from spanscore.storage.arrow import append, as_table
from spanscore.storage.scoring.work import wanted

NOT_DELIVERED = "SELECT trace_key FROM private.forwarded WHERE refused OR partly_taken"


class Sent(NamedTuple):
    trace_key: int
    trace_id: str
    spans_through: int = 0
    logs_through: int = 0
    results: str = "[]"
    refused: bool = False
    partly_taken: bool = False


def sent(cursor: Cursor, trace_ids: Collection[str]) -> dict[str, Sent]:
    with as_table(cursor, wanted(trace_ids)):
        rows = cursor.execute(
            f"SELECT {', '.join(Sent._fields)} FROM private.forwarded "
            "SEMI JOIN batch USING (trace_key)"
        ).fetchall()
    return {row[1]: Sent(*row) for row in rows}


def refused_count(cursor: Cursor) -> int:
    [(count,)] = cursor.execute(f"SELECT count(*) FROM ({NOT_DELIVERED})").fetchall()
    return int(count)


def owed(cursor: Cursor, names: list[str]) -> list[str]:
    """Traces that the journal will not bring again: refused, or waiting for a rule now gone."""
    rows = cursor.execute(
        """SELECT trace_id FROM private.forwarded WHERE refused
        UNION SELECT trace_id FROM private.pending WHERE parked_at IS NULL
        GROUP BY trace_id HAVING NOT bool_or(name IN ?::VARCHAR[])""",
        [names],
    ).fetchall()
    return [trace_id for (trace_id,) in rows]


def save(rows: list[Sent], position: int, cursor: Cursor) -> None:
    if rows:
        with as_table(cursor, rows):
            cursor.execute(
                "DELETE FROM private.forwarded f USING batch b WHERE f.trace_key = b.trace_key"
            )
        append(cursor, "forwarded", rows)
    journal.set_mark(journal.FORWARD, position, cursor)
