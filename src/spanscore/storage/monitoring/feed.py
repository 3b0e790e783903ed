"""What the journal's new entries mean to monitors: a result for each trace and score."""

from collections.abc import Sequence
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.batches import append

# In place of a score's name: the trace itself.
TRACE = ""
# In place of a status: the score was deferred to a slow lane.
WAITING = "waiting"
BACKFILLED = "SELECT name, max(through) AS backfilled FROM private.backfills GROUP BY name"


class Result(NamedTuple):
    """All that one score says of one trace. Under `TRACE`, `passed` means "ended with no error"."""

    trace_id: str
    name: str
    version: str | None
    status: str
    passed: bool | None
    score: float | None
    # Of the judge; or under `TRACE`, of the agent.
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    service: str | None
    first_seq: int
    revision: int
    start_ns: int
    end_ns: int
    outcome: int
    bill: int
    # The trace has had a result of this name, version and status before.
    is_repeat: bool
    is_billed: bool
    is_backfill: bool


class _Counted(NamedTuple):
    outcome: int
    bill: int
    start_ns: int


def results_between(
    cursor: Cursor, after: int, through: int, made_since: float, reported: list[str]
) -> list[Result]:
    """In order of arrival. `reported` are the names wanted of senders' and people's scores.

    `made_since` is a time before any of these entries, which spares a search of older scores.
    """
    reports = """UNION ALL
        SELECT trace_id, name, NULL, status, passed, score, NULL, NULL, NULL
        FROM private.reports SEMI JOIN live USING (trace_id) WHERE name IN $reported
        QUALIFY row_number() OVER (
            PARTITION BY trace_id, span_id, name, author ORDER BY created_at DESC
        ) = 1"""
    rows = cursor.execute(
        f"""
        WITH live AS MATERIALIZED (
            SELECT trace_key, trace_id, service, first_seq, revision, start_ns, end_ns, status,
                input_tokens, output_tokens, cost
            FROM private.traces WHERE listed AND experiment_id IS NULL AND trace_key IN (
                SELECT trace_key FROM private.journal
                WHERE position > {after} AND position <= {through}
            )
        ), parts AS (
            SELECT trace_id, name, version, status, passed, score, input_tokens, output_tokens, cost
            FROM private.scores SEMI JOIN live USING (trace_key)
            WHERE created_at >= to_timestamp({made_since:f})
            UNION ALL SELECT trace_id, '{TRACE}', NULL, 'scored', status <> 'error', NULL,
                input_tokens, output_tokens, cost FROM live
            UNION ALL SELECT trace_id, name, NULL, '{WAITING}', NULL, NULL, NULL, NULL, NULL
            FROM private.pending SEMI JOIN live USING (trace_key, revision) WHERE parked_at IS NULL
            {reports if reported else ""}
        ), results AS (
            SELECT trace_id, name, max(version) AS version, CASE
                    WHEN bool_or(status = '{WAITING}') THEN '{WAITING}'
                    WHEN bool_or(NOT passed) THEN 'scored'
                    WHEN bool_or(status = 'failed') THEN 'failed'
                    WHEN bool_or(status = 'scored') THEN 'scored' ELSE 'skipped'
                END AS overall,
                bool_and(passed), avg(score), sum(input_tokens) AS tokens, sum(output_tokens),
                sum(cost)
            FROM parts GROUP BY trace_id, name
        ), seen AS MATERIALIZED (
            FROM private.counted SEMI JOIN live USING (start_ns)
        )
        SELECT r.*, service, first_seq, revision, start_ns, end_ns,
            hash(trace_id, r.name, version, overall) AS this_outcome,
            CASE WHEN tokens > 0 AND r.name <> '{TRACE}'
                THEN hash(trace_id, r.name, version, tokens) ELSE 0 END AS this_bill,
            this_outcome IN (SELECT outcome FROM seen),
            this_bill = 0 OR this_bill IN (SELECT bill FROM seen),
            revision <= coalesce(backfilled, 0)
        FROM results r JOIN live USING (trace_id) LEFT JOIN ({BACKFILLED}) b ON b.name = r.name
        ORDER BY revision, end_ns, trace_id""",
        {"reported": reported} if reported else {},
    )
    return list(map(Result._make, rows.fetchall()))


def latest_score(cursor: Cursor, made_since: float) -> float:
    """When the newest score's write began. There is one writer, so no later score is older."""
    [(latest,)] = cursor.execute(
        f"SELECT epoch(max(created_at)) FROM private.scores "
        f"WHERE created_at >= to_timestamp({made_since:f})"
    ).fetchall()
    return float(latest or made_since)


def mark_counted(cursor: Cursor, results: Sequence[Result], now: float) -> None:
    new = [
        _Counted(r.outcome, r.bill, r.start_ns)
        for r in results
        if r.status != WAITING and not (r.is_repeat and r.is_billed)
    ]
    append(cursor, "counted", new, f"{now:f} AS counted_at")


def forget_counted(before: float, cursor: Cursor) -> None:
    cursor.execute(f"DELETE FROM private.counted WHERE counted_at < {before:f}")
