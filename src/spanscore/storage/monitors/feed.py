"""What the journal's new entries mean to monitors: a result for each trace and score."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import nanoarrow as na
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.journal import DISMISSED, IS_NEWS
from spanscore.storage.trace_filter import IS_FAILURE, RANK, UNCERTAIN, ranks_of
from spanscore.traces.turns import AWAITED, CONTINUED

# In place of a score's name: the trace itself.
TRACE = ""
# In place of a score's name, with a tool's name after it: a trace's calls of that tool.
TOOL = "tool: "
LONGEST_TOOL_NAME = 100
# In place of a status: the score was deferred to a slow lane.
WAITING = "waiting"
# In place of "skipped": the score is not due before the user's next message.
NOT_DUE = "not due"
BACKFILLED = "SELECT name, max(through) AS backfilled FROM private.backfills GROUP BY name"
DURATION_BOUNDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class MonitoredResult(NamedTuple):
    """All that one score says of one trace. Under `TRACE` or `TOOL`, `passed` is "no error"."""

    trace_id: str
    name: str
    version: str | None
    status: str
    passed: bool | None
    score: float | None
    # Of the judge; or under `TRACE`, of the agent.
    cost: float | None
    service: str | None
    first_seq: int
    revision: int
    start_ns: int
    end_ns: int
    # The trace has had a result of this name, version and status before.
    is_repeat: bool
    is_backfill: bool
    uncertain: bool = False
    arrived_at: float | None = None


class Total(NamedTuple):
    """Of new results that are alike. Under `TRACE`, the values are durations in seconds."""

    name: str
    status: str
    passed: bool | None
    # Under `TRACE`, how many of `DURATION_BOUNDS` they exceed.
    bucket: int | None
    traces: int
    values: int
    value_sum: float
    input_tokens: int
    output_tokens: int
    cost: float
    uncertain: int
    # Under `TOOL`.
    calls: int
    errors: int


class Interest(NamedTuple):
    # The names whose results are wanted one by one, and those of which none may be left out.
    names: list[str]
    whole: list[str]
    # The names that are wanted of senders' and people's scores.
    reported: list[str]
    # Whether every tool's results are wanted too.
    tools: bool


class FeedUpdate(NamedTuple):
    # In order of arrival.
    results: list[MonitoredResult]
    totals: Sequence[Total] = ()
    # The most new traces that were taken of one service.
    taken: int = 0
    # Rows for `mark_counted`, as Arrow.
    counted: Any = None


def read(
    cursor: Cursor, entries: range, made_since: float, wanted: Interest, most: int
) -> FeedUpdate:
    """Each service's latest `most` new traces are taken, and all are in the totals.

    `made_since` is a time before any of these entries, which spares a search of older scores.
    """
    news = _news(entries, made_since, bool(wanted.reported), most)
    cursor.execute(
        f"CREATE OR REPLACE TEMP TABLE news AS {news}",
        {"reported": wanted.reported} if wanted.reported else {},
    )
    rows = cursor.execute(
        f"""SELECT {", ".join(MonitoredResult._fields)} FROM news
        WHERE (name IN ?::VARCHAR[] OR ({wanted.tools} AND starts_with(name, '{TOOL}')))
            AND (NOT left_out OR name IN ?::VARCHAR[])
        ORDER BY revision, end_ns, trace_id""",
        [wanted.names, wanted.whole],
    ).fetchall()
    totals = cursor.execute(_TOTALS).fetchall()
    [(new,)] = cursor.execute("SELECT coalesce(max(place), 0) FROM news").fetchall()
    counted = na.Array(cursor.sql(_COUNTED))
    cursor.execute("DROP TABLE news")
    results = list(map(MonitoredResult._make, rows))
    return FeedUpdate(results, list(map(Total._make, totals)), min(new, most), counted)


def dismissals(cursor: Cursor, entries: range) -> dict[str, dict[str, bool]]:
    """Of the traces in which one changed: by score and trace, whether no failure is left."""
    changed = f"""SELECT trace_key FROM private.journal
        WHERE position BETWEEN {entries.start} AND {entries.stop - 1} AND change = '{DISMISSED}'"""
    found: dict[str, dict[str, bool]] = {}
    if entries and cursor.execute(f"{changed} LIMIT 1").fetchall():
        for name, trace_id, is_dismissed in cursor.execute(
            "SELECT score, trace_id, bool_and(dismissed) FROM private.occurrences "
            f"WHERE score IS NOT NULL AND trace_key IN ({changed}) GROUP BY ALL"
        ).fetchall():
            found.setdefault(name, {})[trace_id] = is_dismissed
    return found


def latest_score(cursor: Cursor, made_since: float) -> float:
    """When the newest score's write began. There is one writer, so no later score is older."""
    [(latest,)] = cursor.execute(
        "SELECT epoch(max(created_at)) FROM private.scores "
        f"WHERE created_at >= to_timestamp({made_since:f})"
    ).fetchall()
    return float(latest or made_since)


def mark_counted(cursor: Cursor, batch: FeedUpdate, now: float) -> None:
    if batch.counted:
        cursor.register("seen", batch.counted)
        cursor.execute(f"INSERT INTO private.counted SELECT *, {now:f} FROM seen")
        cursor.unregister("seen")


def forget_counted(before: float, cursor: Cursor) -> None:
    cursor.execute(f"DELETE FROM private.counted WHERE counted_at < {before:f}")


def _news(entries: range, made_since: float, with_reports: bool, most: int) -> str:
    return f"""
    WITH entries AS (
        SELECT trace_key, bool_or(change = 'assembled') AS is_assembled FROM private.journal
        WHERE position >= {entries.start} AND position < {entries.stop} AND {IS_NEWS}
        GROUP BY trace_key
    ), live AS MATERIALIZED (
        SELECT trace_key, trace_id, service, first_seq, revision, start_ns, end_ns, status, cost,
            is_assembled, arrived_at, is_open
        FROM private.traces JOIN entries USING (trace_key) WHERE listed AND experiment_id IS NULL
    ), parts AS (
        SELECT trace_key, name, version, passed, score, uncertain, input_tokens, output_tokens,
            cost, dismissed, left(next_turn, 32) AS next_id, if(
                status = 'skipped' AND next_turn IN ('{AWAITED}', '{CONTINUED}'),
                '{NOT_DUE}', status
            ) AS status
        FROM private.scores SEMI JOIN live USING (trace_key)
        WHERE created_at >= to_timestamp({made_since:f})
        UNION ALL BY NAME
        SELECT trace_key, '{TRACE}' AS name, 'scored' AS status, live.status <> 'error' AS passed,
            cost, false AS dismissed FROM live WHERE is_assembled
        UNION ALL BY NAME
        SELECT trace_key, '{TOOL}' || left(name, {LONGEST_TOOL_NAME}) AS name, 'scored' AS status,
            error IS NULL AS passed, false AS dismissed, 1 AS calls
        -- A trace is counted once, so not while it may still make calls.
        FROM private.tool_calls
        SEMI JOIN (FROM live WHERE is_assembled AND is_open IS NOT TRUE) USING (trace_key)
        UNION ALL BY NAME SELECT trace_key, name, '{WAITING}' AS status
        FROM private.pending SEMI JOIN live USING (trace_key) WHERE parked_at IS NULL
        {_REPORTS if with_reports else ""}
    ), results AS (
        SELECT trace_key, name, max(version) AS version, CASE
                WHEN bool_or(status = '{WAITING}') THEN '{WAITING}'
                WHEN bool_or({IS_FAILURE}) THEN 'scored'
                WHEN bool_or(status = 'failed') THEN 'failed'
                WHEN bool_or(dismissed) THEN 'dismissed'
                WHEN bool_or(status = 'scored') THEN 'scored' ELSE max(status)
            END AS status,
            bool_and(passed) AS passed, avg(score) AS score, sum(cost) AS cost,
            min({RANK}) IN {ranks_of(UNCERTAIN)} AS uncertain, max(next_id) AS next_id,
            count(calls) AS calls, count(calls) FILTER (NOT passed) AS errors,
            sum(input_tokens)::BIGINT AS input_tokens, sum(output_tokens)::BIGINT AS output_tokens
        FROM parts GROUP BY trace_key, name
    ), seen AS (
        SELECT key AS trace_key, list(outcome) AS outcomes, bool_or(left_out) AS was_left_out,
            list((outcome, billed_tokens)) FILTER (billed_tokens > 0) AS bills
        FROM private.counted SEMI JOIN live ON key = trace_key AND counted.start_ns = live.start_ns
        GROUP BY key
    ), placed AS (
        SELECT * EXCLUDE (status, cost), CASE WHEN outcomes IS NULL THEN row_number() OVER (
            PARTITION BY service, outcomes IS NULL ORDER BY end_ns DESC
        ) ELSE 0 END AS place
        FROM live LEFT JOIN seen USING (trace_key)
    ), next_turns AS (
        SELECT trace_id AS next_id, revision AS next_revision, end_ns AS next_end_ns,
            arrived_at AS next_arrived_at
        FROM private.traces WHERE trace_id IN (SELECT next_id FROM results)
    )
    -- A verdict on the next turn is as recent as that turn.
    SELECT * EXCLUDE (outcomes, bills) REPLACE (
            greatest(revision, next_revision) AS revision, greatest(end_ns, next_end_ns) AS end_ns,
            greatest(arrived_at, next_arrived_at) AS arrived_at
        ), concat_ws(' ', name, version, replace(status, 'dismissed', 'scored')) AS outcome,
        coalesce(outcome IN outcomes, false) AS is_repeat,
        coalesce(input_tokens > 0 AND NOT coalesce((outcome, input_tokens) IN bills, false), false)
            AS is_new_bill,
        greatest(revision, next_revision) <= coalesce(backfilled, 0) AS is_backfill,
        coalesce(was_left_out, place > {most}) AS left_out
    FROM results JOIN placed USING (trace_key) LEFT JOIN ({BACKFILLED}) USING (name)
    LEFT JOIN next_turns USING (next_id)"""


_REPORTS = """UNION ALL BY NAME
    SELECT trace_key, name, r.status, passed, score, uncertain, dismissed
    FROM private.reports r JOIN live USING (trace_id) WHERE name IN $reported
    QUALIFY row_number() OVER (
        PARTITION BY trace_id, span_id, name, author ORDER BY created_at DESC
    ) = 1"""

_SECONDS = "greatest(0, end_ns::HUGEINT - start_ns) / 1e9"
_BUCKET = " + ".join(f"(value > {bound})::INTEGER" for bound in DURATION_BOUNDS)
_TOTALS = f"""
    SELECT name, status, passed, CASE name WHEN '{TRACE}' THEN {_BUCKET} END AS bucket,
        count(*) FILTER (is_new), count(value) FILTER (is_new),
        coalesce(sum(value) FILTER (is_new), 0),
        coalesce(sum(input_tokens) FILTER (is_new_bill), 0),
        coalesce(sum(output_tokens) FILTER (is_new_bill), 0),
        coalesce(sum(cost) FILTER (is_new_bill OR (is_new AND name = '{TRACE}')), 0),
        count(*) FILTER (is_new AND uncertain),
        coalesce(sum(calls) FILTER (is_new), 0), coalesce(sum(errors) FILTER (is_new), 0)
    FROM (
        SELECT *, NOT is_repeat AND NOT is_backfill AS is_new, CASE
            WHEN name = '{TRACE}' THEN {_SECONDS} WHEN status = 'scored' THEN score END AS value
        FROM news WHERE status NOT IN ('{WAITING}', '{NOT_DUE}')
    ) GROUP BY ALL"""

# In this order, the keys and times compress to almost nothing.
_COUNTED = f"""
    SELECT trace_key, start_ns, outcome, input_tokens, left_out FROM news
    WHERE status <> '{WAITING}' AND (NOT is_repeat OR is_new_bill) ORDER BY start_ns, trace_key"""
