"""What one issue's traces are like. `listing.gather` must have run, and then `choose`."""

from datetime import datetime
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.dashboard.trace_lists import among, rows_of
from spanscore.storage.issues.listing import Issue
from spanscore.storage.trace_filter import TraceFilter, time_at

_EXCERPT = 300


class Feature(NamedTuple):
    # A field of `TraceFilter`, and its value.
    dimension: str
    value: str
    # How many of the issue's traces have it, and how many healthy ones.
    traces: int
    healthy: int


class Occurrence(NamedTuple):
    start_time: datetime
    trace_id: str
    span_id: str | None
    user_id: str | None
    service_version: str | None
    input: str | None
    output: str | None
    # The score's explanation, or the tool's error.
    reason: str | None
    uncertain: bool
    dismissed: bool


def choose(cursor: Cursor, selection: TraceFilter, issue: Issue, one_in: int) -> int:
    """Makes the temporary table `peers`: its traces, and one in so many of the healthy ones.

    Returns how many of those are healthy.
    """
    selection.fetch(
        cursor,
        f"""CREATE OR REPLACE TEMP TABLE peers AS
        WITH own AS (FROM occurred WHERE issue_id = $id AND chosen), bad AS (
            SELECT trace_key FROM private.with_states(own) WHERE counts
        ), good AS (
            SELECT trace_key FROM {_of_service(selection)}
            ANTI JOIN (FROM occurred WHERE NOT dismissed) USING (trace_key)
            WHERE trace_key % {one_in} = 0 AND status <> 'error'
        )
        SELECT trace_key, start_time, service_version, environment, models, user_id, has_issue,
            NOT has_issue AS is_healthy
        FROM private.traces JOIN (
            SELECT trace_key, bool_or(has_issue) AS has_issue FROM (
                SELECT *, true AS has_issue FROM bad UNION ALL SELECT *, false FROM good
            ) GROUP BY trace_key
        ) USING (trace_key)""",
        id=issue.issue_id,
        own_service=issue.service,
    )
    [(healthy,)] = cursor.execute("SELECT count(*) FILTER (is_healthy) FROM peers").fetchall()
    return int(healthy)


def features(cursor: Cursor, least: int) -> list[Feature]:
    """Every release that the issue's traces have, and whatever else `least` of them have."""
    counts = "count(*) FILTER (has_issue) AS traces, count(*) FILTER (is_healthy) AS healthy"
    columns = {"release": "service_version", "environment": "environment", "user": "user_id"}
    plain = " UNION ALL ".join(
        f"SELECT '{name}' AS dimension, {column} AS value, {counts} FROM peers GROUP BY ALL"
        for name, column in columns.items()
    )
    rows = cursor.execute(f"""
        WITH calls AS MATERIALIZED (
            SELECT trace_key, name, has_issue, is_healthy, bool_or(error IS NOT NULL) AS failed
            FROM private.tool_calls JOIN peers USING (trace_key) GROUP BY ALL
        )
        SELECT dimension, value, sum(traces), sum(healthy) FROM (
            {plain}
            UNION ALL SELECT 'model', unnest(from_json(models, '["VARCHAR"]')), traces, healthy
            FROM (SELECT models, {counts} FROM peers GROUP BY ALL)
            UNION ALL SELECT 'tool', name, {counts} FROM calls GROUP BY ALL
            UNION ALL SELECT 'tool_error', name, {counts} FROM calls WHERE failed GROUP BY ALL
        ) WHERE value IS NOT NULL GROUP BY ALL
        HAVING sum(traces) >= if(dimension = 'release', 1, {least})""")
    return list(map(Feature._make, rows.fetchall()))


def release_sizes(cursor: Cursor, selection: TraceFilter, issue: Issue) -> dict[str | None, int]:
    """Its service's traces in each release, the latest to begin first."""
    query = f"""SELECT service_version, count(*) FROM {_of_service(selection)}
        GROUP BY ALL ORDER BY min(start_time) DESC"""
    return dict(selection.fetch(cursor, query, own_service=issue.service))


def companions(cursor: Cursor, issue: Issue, most: int) -> dict[str, int]:
    """The other issues that its traces have most often, each with how many have it."""
    rows = cursor.execute(
        f"""SELECT issue_id, count(DISTINCT trace_key) FROM occurred
        SEMI JOIN (FROM peers WHERE has_issue) USING (trace_key)
        WHERE issue_id <> ? AND NOT dismissed GROUP BY ALL ORDER BY 2 DESC, 1 LIMIT {most}""",
        [issue.issue_id],
    )
    return dict(rows.fetchall())


def latest_keys(cursor: Cursor, most: int) -> list[int]:
    rows = cursor.execute(
        f"SELECT trace_key FROM peers WHERE has_issue ORDER BY start_time DESC, 1 LIMIT {most}"
    )
    return [key for (key,) in rows.fetchall()]


def requests(cursor: Cursor, keys: list[int]) -> dict[str, str]:
    """What the user asked, by trace id, newest first."""
    rows = cursor.execute(
        f"SELECT trace_id, left(input, {_EXCERPT}) FROM {rows_of('traces', keys)} "
        "WHERE trim(input) <> '' ORDER BY start_time DESC"
    )
    return dict(rows.fetchall())


def occurrences(cursor: Cursor, issue: Issue, keys: list[int]) -> list[Occurrence]:
    """One in each of these traces, newest first."""
    rows = cursor.execute(
        f"""
        SELECT epoch_us(start_time), trace_id, span_id, user_id, service_version,
            left(input, {_EXCERPT}), left(output, {_EXCERPT}), left(explanation, 1000), uncertain,
            dismissed
        FROM (
            SELECT trace_key, span_id, explanation, uncertain, dismissed FROM private.occurrences
            WHERE {among(keys)} AND issue_id = ?
        ) JOIN {rows_of("traces", keys)} USING (trace_key)
        QUALIFY row_number() OVER (PARTITION BY trace_key ORDER BY dismissed, span_id) = 1
        ORDER BY 1 DESC, 2""",
        [issue.issue_id],
    )
    return [Occurrence(time_at(at), *rest) for at, *rest in rows.fetchall()]


def _of_service(selection: TraceFilter) -> str:
    return f"(FROM {selection.traces()} WHERE service IS NOT DISTINCT FROM $own_service)"
