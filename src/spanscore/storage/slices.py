"""Cuts `spans` into slices, each of which fits in memory.

A filter on the view does not reach the aggregate inside it, which gathers every score in the file.
So each slice merges its own spans with the scores of their traces.
"""

from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

SLICE_BYTES = 32 * 2**20
# Beside a span's attributes and events: its other columns, and its scores.
_ROW_BYTES = 1000
_ROWS_A_STEP = 16


class Slice(NamedTuple):
    sql: str
    rows: int


def span_slices(cursor: Cursor, condition: str) -> list[Slice]:
    """`condition` is on the stored spans. There is always a slice, if only an empty one."""
    edges = cursor.execute(f"""
        SELECT min(low), max(high), sum(records) FROM (
            SELECT *, sum(bytes) OVER (ORDER BY low) // {SLICE_BYTES} AS slice FROM (
                SELECT min(rowid) AS low, max(rowid) AS high, count(*) AS records,
                    sum(coalesce(size, 0) + {_ROW_BYTES}) AS bytes
                FROM private.spans WHERE {condition} GROUP BY rowid // {_ROWS_A_STEP}
            )
        ) GROUP BY slice ORDER BY slice""").fetchall()
    return [
        Slice(_merged(f"rowid BETWEEN {low} AND {high} AND {condition}"), rows)
        for low, high, rows in edges or [(1, 0, 0)]
    ]


def _merged(condition: str) -> str:
    return f"""
        WITH slice AS NOT MATERIALIZED (FROM private.spans WHERE {condition}),
            its_scores AS NOT MATERIALIZED (FROM main.scores SEMI JOIN slice USING (trace_id))
        FROM private.written_back('slice', 'its_scores')"""
