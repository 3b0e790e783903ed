"""Judges' reasons for failures that have no fault, and the groups that they were put in."""

from collections.abc import Sequence
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import journal
from spanscore.storage.arrow import as_table
from spanscore.storage.issues import dismissals

IS_FREE_TEXT = "source = 'llm' AND fault IS NULL"
# A group is known by its first members, so that it does not drift.
_MEMBERS_THAT_COUNT = 50


class Reason(NamedTuple):
    trace_key: int
    span_id: str
    score: str
    explanation: str


class GroupedReason(NamedTuple):
    trace_key: int
    span_id: str
    score: str
    explanation: str
    reason_group: str | None = None
    gist: str | None = None
    # In hex.
    vector: str | None = None
    closeness: float | None = None


UNGROUPED = f"""(FROM private.occurrences WHERE {IS_FREE_TEXT})
    ANTI JOIN private.reasons USING (trace_key, span_id, score, created_at)"""


def ungrouped(cursor: Cursor, most: int) -> list[Reason]:
    """The newest first."""
    rows = cursor.execute(
        f"SELECT trace_key, span_id, score, ifnull(explanation, '') FROM {UNGROUPED} "
        f"ORDER BY first_seq DESC, span_id LIMIT {most}"
    )
    return list(map(Reason._make, rows.fetchall()))


def groups(cursor: Cursor, score: str) -> dict[str, list[bytes]]:
    """The vectors of each group's members."""
    rows = cursor.execute(
        f"""SELECT reason_group, arg_min(vector, rowid, {_MEMBERS_THAT_COUNT}) FROM private.reasons
        WHERE score = ? AND reason_group IS NOT NULL GROUP BY ALL ORDER BY 1""",
        [score],
    )
    return dict(rows.fetchall())


def any_muted(cursor: Cursor) -> bool:
    """Whether a group of reasons might be a muted issue."""
    query = f"SELECT EXISTS ({dismissals.MUTED}) AND EXISTS (FROM private.reasons)"
    return cursor.execute(query).fetchall() == [(True,)]


def save(cursor: Cursor, rows: Sequence[GroupedReason]) -> None:
    """Leaves out any whose failure was deleted or scored again since it was read."""
    with as_table(cursor, rows):
        saved = cursor.execute(f"""
            INSERT INTO private.reasons
            SELECT DISTINCT ON (trace_key, span_id, score, created_at)
                trace_key, trace_id, span_id, score, created_at, b.reason_group, gist,
                unhex(vector), closeness
            FROM (FROM {UNGROUPED}) u JOIN batch b USING (trace_key, span_id, score)
            WHERE ifnull(u.explanation, '') = b.explanation
            RETURNING trace_id""").fetchall()
    muted = dismissals.apply(cursor, {trace_id for (trace_id,) in saved}, only_new=False)
    journal.note(cursor, muted, journal.DISMISSED)
