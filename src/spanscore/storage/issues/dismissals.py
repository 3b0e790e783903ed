"""Dismissals and issues' states, and the column `dismissed` that follows from both.

The column is stored, since every rate reads it. Whatever writes a failure therefore calls `apply`.
"""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import journal
from spanscore.storage.arrow import as_table
from spanscore.storage.quotes import literal
from spanscore.storage.rows import trace_key
from spanscore.storage.scoring.work import last_seq, wanted
from spanscore.util.errors import InputError

State = Literal["open", "resolved", "muted"]

MUTED = "SELECT issue_id FROM private.issue_states WHERE state = 'muted'"
_IN_BATCH = "trace_key IN (SELECT trace_key FROM batch)"


class Dismissal(NamedTuple):
    trace_key: int
    trace_id: str
    # None for every span of the trace.
    span_id: str | None
    name: str
    dismissed: bool

    @classmethod
    def of(cls, trace_id: str, span_id: str | None, name: str, dismissed: bool) -> "Dismissal":
        return cls(trace_key(trace_id), trace_id, span_id, name, dismissed)


def save(said: Sequence[Dismissal], cursor: Cursor) -> None:
    """All or nothing. A later item replaces an earlier one."""
    rows: dict[tuple[str, str], dict[str | None, Dismissal]] = {}
    for it in said:
        of_score = rows.setdefault((it.trace_id, it.name), {})
        if it.span_id is None:
            of_score.clear()
        of_score[it.span_id] = it
    with as_table(cursor, [it for of_score in rows.values() for it in of_score.values()]):
        _check(cursor, said)
        cursor.execute("""
            DELETE FROM private.dismissals d USING batch b
            WHERE d.trace_key = b.trace_key AND d.name = b.name
                AND (b.span_id IS NULL OR d.span_id = b.span_id);
            INSERT INTO private.dismissals BY NAME FROM batch""")
        journal.note(cursor, _rewrite(cursor, _IN_BATCH), journal.DISMISSED)


def state_of(cursor: Cursor, issue_id: str) -> State:
    """As it was last set."""
    query = "SELECT state FROM private.issue_states WHERE issue_id = ?"
    rows: list[tuple[State]] = cursor.execute(query, [issue_id]).fetchall()
    return rows[0][0] if rows else "open"


def set_state(issue_id: str, state: State, cursor: Cursor) -> None:
    """The issue need not have a trace, so that a mute can be lifted after its traces expired."""
    earlier = cursor.execute(
        "DELETE FROM private.issue_states WHERE issue_id = ? RETURNING state", [issue_id]
    ).fetchall()
    own = f"issue_id = {literal(issue_id)}"
    if not (earlier or cursor.execute(f"SELECT 1 FROM private.occurrences WHERE {own}").fetchone()):
        raise unknown_issue(issue_id)
    if state != "open":
        cursor.execute(
            "INSERT INTO private.issue_states VALUES (?, ?, now(), ?)",
            [issue_id, state, last_seq(cursor)],
        )
    if (state == "muted") != (earlier == [("muted",)]):
        journal.note(cursor, _rewrite(cursor, own), journal.DISMISSED)


def unknown_issue(issue_id: str) -> InputError:
    return InputError(f"There is no issue {issue_id[:100]!r}. `spanscore issues` lists them.")


def apply(cursor: Cursor, trace_ids: Collection[str], *, only_new: bool = True) -> set[str]:
    """Returns the traces that changed. `only_new` spares a search of older commits' scores."""
    any_said = f"SELECT EXISTS ({MUTED}) OR EXISTS (FROM private.dismissals)"
    if not trace_ids or cursor.execute(any_said).fetchall() == [(False,)]:
        return set()
    with as_table(cursor, wanted(trace_ids)):
        return _rewrite(cursor, _IN_BATCH + " AND (is_report OR created_at >= now())" * only_new)


def _check(cursor: Cursor, said: Sequence[Dismissal]) -> None:
    """What has been scored again since it was dismissed can still be undone."""
    rows = cursor.execute(f"""
        SELECT trace_id, span_id, score FROM private.occurrences WHERE {_IN_BATCH}
        UNION ALL SELECT trace_id, span_id, name FROM private.dismissals WHERE {_IN_BATCH}""")
    known = {(t, at, name) for t, span_id, name in rows.fetchall() for at in (span_id, None)}
    for number, it in enumerate(said, 1):
        if (it.trace_id, it.span_id, it.name) not in known:
            place = f"span {it.span_id} of " if it.span_id else ""
            raise InputError(
                f"Item {number}: {it.name} has no failure on {place}the live trace {it.trace_id}. "
                "Nothing was stored."
            )


def _rewrite(cursor: Cursor, which: str) -> set[str]:
    """Sets `dismissed` where it is out of date, and returns those traces."""
    cursor.execute(f"""
        CREATE OR REPLACE TEMP TABLE outdated AS
        WITH found AS (FROM private.occurrences WHERE score IS NOT NULL AND {which})
        SELECT is_report, row_id, f.trace_id FROM found f
        LEFT JOIN private.dismissals own
            ON own.trace_key = f.trace_key AND own.name = score AND own.span_id = f.span_id
        LEFT JOIN (FROM private.dismissals WHERE span_id IS NULL) whole
            ON whole.trace_key = f.trace_key AND whole.name = score
        WHERE f.dismissed <> (
            issue_id IN ({MUTED}) OR coalesce(own.dismissed, whole.dismissed, false))""")
    found = cursor.execute("SELECT is_report, list(trace_id) FROM outdated GROUP BY ALL").fetchall()
    for is_report, _ in found:
        table = "private.reports" if is_report else "private.scores"
        rows = f"{table} WHERE rowid IN (SELECT row_id FROM outdated WHERE is_report = {is_report})"
        cursor.execute(f"""
            INSERT INTO {table} SELECT * REPLACE (NOT dismissed AS dismissed) FROM {rows};
            DELETE FROM {rows}""")
    cursor.execute("DROP TABLE outdated")
    return {trace_id for _, trace_ids in found for trace_id in trace_ids}
