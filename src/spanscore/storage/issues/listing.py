"""Issues among some traces. `gather` makes the table that the other functions read."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.rows import trace_key
from spanscore.storage.trace_filter import TraceFilter, time_at

STATES = ("regressed", "open", "resolved", "muted")
# What a list may be asked for.
LISTS = {"unresolved": STATES[:2], **{state: (state,) for state in STATES}, "all": STATES}
GRAVEST_FIRST = "state <> 'regressed', traces + users DESC, last_seen DESC, issue_id"
TIMES = ("first_seen", "last_seen", "changed_at", "regressed_at")


@dataclass
class Issue:
    """A row of the view `issues`, in which only the chosen traces are counted."""

    issue_id: str
    service: str | None
    score: str | None
    fault: str | None
    subject: str | None
    title: str
    state: str
    traces: int
    users: int
    first_seen: datetime | None
    last_seen: datetime | None
    first_version: str | None
    uncertain: int
    dismissed: int
    changed_at: datetime | None
    regressed_at: datetime | None
    # Its traces by bucket, which is a trace's start in microseconds divided by a step.
    trend: dict[int, int] = field(default_factory=dict)

    @property
    def filters(self) -> dict[str, str]:
        """Of a list of its traces. The second changes no count, but says which failure to show."""
        which = {"score": self.score} if self.score else {"tool_error": self.subject or ""}
        return {"issue": self.issue_id, **{k: v for k, v in which.items() if len(v) <= 500}}


class FaultKind(NamedTuple):
    """In traces. `failures` includes those that were dismissed one by one, and those muted."""

    score: str
    fault: str | None
    failures: int
    dismissed: int
    muted: int


def gather(cursor: Cursor, selection: TraceFilter) -> None:
    """Makes the temporary table `occurred`. With a tool, only what concerns that tool is chosen."""
    chosen = selection.condition()
    if selection.tool:
        chosen += " AND ifnull(starts_with(subject || '.', $tool || '.'), true)"
    selection.fetch(
        cursor,
        f"""CREATE OR REPLACE TEMP TABLE occurred AS
        SELECT issue_id, service, score, fault, subject, reason_group, trace_key, user_id,
            service_version, start_time, first_seq, uncertain, dismissed,
            ({chosen}) IS TRUE AS chosen
        FROM private.occurrences""",
    )


def issues(
    cursor: Cursor, which: str, most: int, offset: int = 0
) -> tuple[list[Issue], dict[str, int]]:
    """The gravest issues of one of `LISTS`, and how many there are in each state."""
    cursor.execute(
        "CREATE OR REPLACE TEMP TABLE listed AS FROM private.issues_of(occurred) WHERE traces > 0"
    )
    totals = dict(cursor.execute("SELECT state, count(*) FROM listed GROUP BY state").fetchall())
    found = _read(
        cursor,
        f"""listed WHERE state IN ?::VARCHAR[]
        ORDER BY {GRAVEST_FIRST} LIMIT {most} OFFSET {offset}""",
        [list(LISTS[which])],
    )
    return found, {state: totals.get(state, 0) for state in STATES}


def named(cursor: Cursor, issue_ids: Collection[str]) -> dict[str, Issue]:
    """Also those whose failures were all dismissed, or are not among the chosen traces."""
    source = """(WITH own AS (FROM occurred WHERE issue_id IN ?::VARCHAR[])
        FROM private.issues_of(own))"""
    return {it.issue_id: it for it in _read(cursor, source, [list(issue_ids)])}


def one(cursor: Cursor, issue_id: str) -> Issue | None:
    """Of all traces. It needs no `gather`."""
    source = """(WITH own AS (SELECT *, true AS chosen FROM private.occurrences WHERE issue_id = ?)
        FROM private.issues_of(own))"""
    return next(iter(_read(cursor, source, [issue_id])), None)


def issue_id_of(cursor: Cursor, trace_id: str, name: str, span_id: str | None) -> str | None:
    """`name` is a score's or a tool's. Of several failures, the one on the span is taken."""
    found = cursor.execute(
        f"""SELECT issue_id FROM private.occurrences
        WHERE trace_key = {trace_key(trace_id)}::UBIGINT AND ifnull(score, subject) = ?
        ORDER BY span_id IS DISTINCT FROM ?, issue_id""",
        [name, span_id],
    ).fetchall()
    return found[0][0] if found else None


def add_trends(cursor: Cursor, found: Collection[Issue], step: int) -> None:
    by_id = {it.issue_id: it for it in found}
    rows = cursor.execute(
        f"""SELECT issue_id, epoch_us(start_time) // {step} AS bucket, count(DISTINCT trace_key)
        FROM private.with_states(occurred) WHERE chosen AND counts AND issue_id IN ?::VARCHAR[]
        GROUP BY ALL ORDER BY bucket""",
        [list(by_id)],
    )
    for issue_id, bucket, traces in rows.fetchall():
        by_id[issue_id].trend[bucket] = traces


def fault_kinds(cursor: Cursor, score: str | None = None) -> list[FaultKind]:
    """The most often dismissed first."""
    query = """
        SELECT score, fault, count(*) AS failures, count(*) FILTER (gone AND NOT muted),
            count(*) FILTER (gone AND muted)
        FROM (
            SELECT score, fault, trace_key, bool_and(dismissed) AS gone,
                bool_or(state IS NOT DISTINCT FROM 'muted') AS muted
            FROM private.with_states(occurred) WHERE chosen AND score = ifnull(?, score)
            GROUP BY ALL
        ) GROUP BY ALL ORDER BY avg(gone::INTEGER) DESC, failures DESC, 1, 2 LIMIT 200"""
    return list(map(FaultKind._make, cursor.execute(query, [score]).fetchall()))


def _read(cursor: Cursor, source: str, values: list[object]) -> list[Issue]:
    names = [it.name for it in fields(Issue) if it.name != "trend"]
    columns = ", ".join(f"epoch_us({name})" if name in TIMES else name for name in names)

    def cell(name: str, value: Any) -> Any:
        return time_at(value) if name in TIMES and value is not None else value

    rows = cursor.execute(f"SELECT {columns} FROM {source}", values).fetchall()
    return [Issue(*map(cell, names, row)) for row in rows]
