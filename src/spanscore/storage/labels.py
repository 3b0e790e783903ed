"""Reads reviewers' labels, and the machines' results that they are compared with."""

from collections.abc import Collection
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.batches import as_table
from spanscore.storage.work import wanted

# Whether an end user's row is a thumb up. One that was posted with no role has no `passed`.
THUMB = "coalesce(passed, private.thumb(label), CASE score WHEN -1 THEN false END)"
_EXCERPT = 400


class Label(NamedTuple):
    trace_id: str
    # None for a label on the whole trace.
    span_id: str | None
    name: str
    author: str | None
    label: str | None
    score: float | None
    passed: bool | None
    note: str | None


class Result(NamedTuple):
    trace_id: str
    span_id: str | None
    name: str
    version: str | None
    status: str
    score: float | None
    passed: bool | None
    label: str | None
    explanation: str | None


class Wording(NamedTuple):
    """A label that one version of an evaluator has given."""

    name: str
    version: str | None
    label: str | None
    passed: bool | None
    times: int


class Feedback(NamedTuple):
    name: str
    up: int
    down: int
    other: int


def reviewers_labels(cursor: Cursor, name: str | None = None) -> list[Label]:
    rows = cursor.execute(
        """
        SELECT trace_id, if(on_root, NULL, span_id), name, author, label, score, passed, explanation
        FROM private.current_reports
        WHERE role = 'reviewer' AND status = 'scored' AND name = coalesce(?, name)
        ORDER BY trace_id, span_id, author""",
        [name],
    )
    return list(map(Label._make, rows.fetchall()))


def results(cursor: Cursor, trace_ids: Collection[str], names: list[str]) -> list[Result]:
    """The collector's own and the sender's."""
    if not trace_ids or not names:
        return []
    columns = "status, score, passed, label, explanation"
    with as_table(cursor, wanted(trace_ids)):
        rows = cursor.execute(
            f"""
            SELECT trace_id, span_id, name, version, {columns}
            FROM private.scores SEMI JOIN batch USING (trace_key) WHERE name IN $names
            UNION ALL SELECT trace_id, span_id, name, NULL, {columns}
            FROM private.current_reports SEMI JOIN batch USING (trace_id)
            WHERE name IN $names AND source <> 'human'
            ORDER BY trace_id, span_id""",
            {"names": names},
        ).fetchall()
    return list(map(Result._make, rows))


def wordings(cursor: Cursor) -> list[Wording]:
    """The most recently used first."""
    columns = "label, passed, created_at"
    rows = cursor.execute(f"""
        SELECT name, version, label, passed, count(*) FROM (
            SELECT name, version, {columns} FROM private.scores
            UNION ALL SELECT name, NULL, {columns} FROM private.reports WHERE source <> 'human'
        ) GROUP BY ALL ORDER BY max(created_at) DESC""")
    return list(map(Wording._make, rows.fetchall()))


def feedback(cursor: Cursor) -> list[Feedback]:
    rows = cursor.execute(f"""
        SELECT name, count(*) FILTER (up), count(*) FILTER (NOT up), count(*) FILTER (up IS NULL)
        FROM (
            SELECT name, arg_max_null({THUMB}, arrival) AS up FROM private.reports_with_roles
            WHERE role = 'end_user' GROUP BY trace_id, span_id, name, author
        ) GROUP BY name ORDER BY name""")
    return list(map(Feedback._make, rows.fetchall()))


def excerpts(cursor: Cursor, trace_ids: Collection[str]) -> dict[str, list[str | None]]:
    """The start of each trace's question and answer."""
    if not trace_ids:
        return {}
    with as_table(cursor, wanted(trace_ids)):
        rows = cursor.execute(
            f"SELECT trace_id, left(input, {_EXCERPT}), left(output, {_EXCERPT}) "
            "FROM private.traces SEMI JOIN batch USING (trace_key)"
        ).fetchall()
    return {trace_id: texts for trace_id, *texts in rows}
