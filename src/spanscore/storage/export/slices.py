"""Cuts a view that merges scores into its rows into slices, each of which fits in memory.

A filter on such a view does not reach the aggregate inside it, which gathers every score in the
file. So each slice merges its own rows with the scores of their traces.
"""

from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

SLICE_BYTES = 32 * 2**20
_ROWS_A_STEP = 16


class _Merge(NamedTuple):
    macro: str
    # The macro's other tables.
    merged: tuple[str, ...]
    # Roughly, with the scores.
    row_bytes: str


# Each has a row for each row of the private table of its name.
SLICED_VIEWS = {
    "spans": _Merge(
        "private.written_back", ("main.scores", "private.model_calls"), "coalesce(size, 0) + 1000"
    ),
    "documents": _Merge("private.with_verdicts", ("private.scores",), "500"),
}


class ViewSlice(NamedTuple):
    sql: str
    rows: int


def slices(cursor: Cursor, view: str, condition: str) -> list[ViewSlice]:
    """`condition` is on the view's table. There is always a slice, if only an empty one."""
    macro, merged, row_bytes = SLICED_VIEWS[view]
    own = {
        f"merged_{n}": f"AS NOT MATERIALIZED (FROM {table} SEMI JOIN slice USING (trace_id))"
        for n, table in enumerate(merged)
    }
    edges = cursor.execute(f"""
        SELECT min(low), max(high), sum(records) FROM (
            SELECT *, sum(bytes) OVER (ORDER BY low) // {SLICE_BYTES} AS slice FROM (
                SELECT min(rowid) AS low, max(rowid) AS high, count(*) AS records,
                    sum({row_bytes}) AS bytes
                FROM private.{view} WHERE {condition} GROUP BY rowid // {_ROWS_A_STEP}
            )
        ) GROUP BY slice ORDER BY slice""").fetchall()
    return [
        ViewSlice(
            f"""WITH
                slice AS NOT MATERIALIZED (
                    FROM private.{view} WHERE rowid BETWEEN {low} AND {high} AND {condition}
                ),
                {", ".join(map(" ".join, own.items()))}
            FROM {macro}(slice, {", ".join(own)})""",
            rows,
        )
        for low, high, rows in edges or [(1, 0, 0)]
    ]
