"""What the journal's new entries mean to monitors: a result for each trace and score."""

from collections.abc import Sequence
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.batches import append

# In place of a score's name: the trace itself.
TRACE = ""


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


class _Counted(NamedTuple):
    outcome: int
    bill: int
    start_ns: int


class Waiting(NamedTuple):
    name: str
    traces: int
    parked: int
    # The revisions of the oldest and newest waiting traces that are not being scored again.
    oldest: int | None
    newest: int | None


def results_between(
    cursor: Cursor, after: int, through: int, made_since: float, reported: list[str]
) -> list[Result]:
    """In order of arrival. `reported` are the names wanted of senders' and people's scores.

    `made_since` is a time before any of these entries, which spares a search of older scores.
    """
    made = f"created_at >= to_timestamp({made_since:f})"
    reports = f"""UNION ALL
        SELECT trace_id, name, NULL, status, passed, score, NULL, NULL, NULL
        FROM private.reports SEMI JOIN live USING (trace_id) WHERE {made} AND name IN $reported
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
            FROM private.scores SEMI JOIN live USING (trace_key) WHERE {made}
            UNION ALL SELECT trace_id, '{TRACE}', NULL, 'scored', status <> 'error', NULL,
                input_tokens, output_tokens, cost FROM live
            {reports if reported else ""}
        ), results AS (
            SELECT trace_id, name, version, CASE
                    WHEN bool_or(NOT passed) THEN 'scored'
                    WHEN bool_or(status = 'failed') THEN 'failed'
                    WHEN bool_or(status = 'scored') THEN 'scored' ELSE 'skipped'
                END AS overall,
                bool_and(passed), avg(score), sum(input_tokens) AS tokens, sum(output_tokens),
                sum(cost)
            FROM parts GROUP BY trace_id, name, version
        ), seen AS MATERIALIZED (
            FROM private.counted WHERE start_ns >= (SELECT min(start_ns) FROM live)
        )
        SELECT r.*, service, first_seq, revision, start_ns, end_ns,
            hash(trace_id, r.name, version, overall) AS this_outcome,
            hash(trace_id, r.name, version, tokens) AS this_bill,
            this_outcome IN (SELECT outcome FROM seen), this_bill IN (SELECT bill FROM seen)
        FROM results r JOIN live USING (trace_id) ORDER BY revision, end_ns, trace_id""",
        {"reported": reported} if reported else {},
    )
    return list(map(Result._make, rows.fetchall()))


def mark_counted(cursor: Cursor, results: Sequence[Result], now: float) -> None:
    new = [
        _Counted(r.outcome, r.bill, r.start_ns)
        for r in results
        if not (r.is_repeat and r.is_billed)
    ]
    append(cursor, "counted", new, f"{now:f} AS counted_at")


def forget_counted(before: float, cursor: Cursor) -> None:
    cursor.execute(f"DELETE FROM private.counted WHERE counted_at < {before:f}")


def waiting_after(cursor: Cursor, revision: int, names: list[str]) -> list[Waiting]:
    """Work at or under `revision` is of traces that were once done with."""
    rows = cursor.execute(
        f"""
        SELECT name, count(*) - count(parked_at), count(parked_at),
            min(revision) FILTER (is_live), max(revision) FILTER (is_live)
        FROM (SELECT *, revision > {revision} AND parked_at IS NULL AS is_live FROM private.pending)
        GROUP BY name"""
    )
    return [Waiting(*row) for row in rows.fetchall() if row[0] in names]
