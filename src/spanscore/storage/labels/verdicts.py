"""Reads reviewers' labels, and the machines' results that they are compared with."""

from collections.abc import Collection
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.arrow import as_table
from spanscore.storage.rows import trace_key
from spanscore.storage.scoring.work import wanted

# Whether an end user's row is a thumb up. One that was posted with no role has no `passed`.
THUMB = "coalesce(passed, private.thumb(label), CASE score WHEN -1 THEN false END)"
# In place of an author, on a label that stands for a dismissal.
DISMISSAL = "(dismissed)"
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


class MachineResult(NamedTuple):
    trace_id: str
    span_id: str | None
    name: str
    version: str | None
    status: str
    score: float | None
    passed: bool | None
    label: str | None
    explanation: str | None
    # Ground truth has been given since, and `scores` may show another verdict.
    is_superseded: bool = False


class LabelUse(NamedTuple):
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


class _Wanted(NamedTuple):
    trace_key: int
    trace_id: str
    name: str


def reviewers_labels(cursor: Cursor, name: str | None = None) -> list[Label]:
    rows = cursor.execute(
        """
        SELECT trace_id, if(on_root, NULL, span_id), name, author, label, score, passed, explanation
        FROM private.current_reports
        -- Unlike the role, the slot is tested before the view's window, which then skips thumbs.
        WHERE slot = 'reviewer' AND role = 'reviewer' AND status = 'scored'
            AND name = coalesce(?, name)
        ORDER BY trace_id, span_id, author""",
        [name],
    )
    return list(map(Label._make, rows.fetchall()))


def dismissals(cursor: Cursor) -> list[Label]:
    """Each dismissed failure, as a label that passes it."""
    rows = cursor.execute(
        "SELECT DISTINCT trace_id, span_id, score FROM private.occurrences WHERE dismissed "
        "ORDER BY ALL"
    )
    return [
        Label(trace_id, span_id, name, DISMISSAL, "not a fault", None, True, None)
        for trace_id, span_id, name in rows.fetchall()
    ]


def note_of(
    cursor: Cursor, trace_id: str, span_id: str | None, name: str, author: str | None
) -> str | None:
    rows = cursor.execute(
        """SELECT explanation FROM private.current_reports WHERE trace_id = ? AND name = ?
            AND author IS NOT DISTINCT FROM ? AND slot = 'reviewer'
            AND coalesce(span_id = ?, on_root)""",
        [trace_id, name, author, span_id],
    ).fetchall()
    return rows[0][0] if rows else None


def results(cursor: Cursor, which: Collection[tuple[str, str]]) -> list[MachineResult]:
    """The collector's own and the sender's, for each pair of a trace's id and a score's name.

    A verdict that ground truth has since changed is given as its reviewer saw it.
    """
    if not which:
        return []
    columns = "status, score, passed, label, explanation"
    with as_table(cursor, [_Wanted(trace_key(pair[0]), *pair) for pair in set(which)]):
        rows = cursor.execute(f"""
            WITH present AS (FROM private.scores SEMI JOIN batch USING (trace_key, name)),
            reviewed AS (FROM private.reviewed_scores SEMI JOIN batch USING (trace_key, name)),
            superseded AS (
                SELECT trace_key, name FROM reviewed r JOIN present p USING (trace_key, name)
                GROUP BY ALL HAVING bool_or(r.with_reference OR p.with_reference)
                    AND bool_and(r.passed) IS DISTINCT FROM bool_and(p.passed)
            )
            SELECT trace_id, span_id, name, version, {columns}, false
            FROM present ANTI JOIN superseded USING (trace_key, name)
            UNION ALL SELECT trace_id, span_id, name, version, {columns}, true
            FROM reviewed SEMI JOIN superseded USING (trace_key, name)
            UNION ALL SELECT trace_id, span_id, name, NULL, {columns}, false
            FROM private.current_reports SEMI JOIN batch USING (trace_id, name)
            WHERE source <> 'human'
            ORDER BY 1, 2""").fetchall()
    return list(map(MachineResult._make, rows))


def score_names(cursor: Cursor) -> list[str]:
    rows = cursor.execute("""
        SELECT DISTINCT name FROM private.scores
        UNION SELECT name FROM private.reports WHERE source <> 'human' ORDER BY name""")
    return [name for (name,) in rows.fetchall()]


def wordings(cursor: Cursor, names: Collection[str]) -> list[LabelUse]:
    """The most recently used first."""
    if not names:
        return []
    columns = "label, passed, created_at"
    query = f"""
        SELECT name, version, label, passed, count(*) FROM (
            SELECT name, version, {columns} FROM private.scores
            UNION ALL SELECT name, NULL, {columns} FROM private.reports WHERE source <> 'human'
        ) WHERE name IN ? GROUP BY ALL ORDER BY max(created_at) DESC"""
    return list(map(LabelUse._make, cursor.execute(query, [list(names)]).fetchall()))


def feedback(cursor: Cursor) -> list[Feedback]:
    rows = cursor.execute(f"""
        SELECT name, count(*) FILTER (up), count(*) FILTER (NOT up), count(*) FILTER (up IS NULL)
        FROM (
            SELECT name, arg_max_null({THUMB}, arrival) AS up FROM private.reports_with_roles
            WHERE role = 'end_user' GROUP BY trace_id, span_id, name, author
            HAVING arg_max(status, arrival) <> 'removed'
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
