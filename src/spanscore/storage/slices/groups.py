"""Pass rates, latency, tokens and cost for each user, release, environment, model or tool."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.slices.verdicts import gather_tool_faults, verdicts
from spanscore.storage.trace_filter import (
    DURATION_MS,
    IS_FAILURE,
    RESULTS,
    TOKENS,
    TraceFilter,
    microseconds,
    time_at,
)

# Each is also the field of `TraceFilter` that chooses one of its groups.
Dimension = Literal["service", "user", "release", "environment", "model", "tool"]
Order = Literal["traces", "not_passed", "tool_errors", "p95_ms", "tokens", "cost", "first_seen"]

COLUMNS = {
    "service": "service",
    "user": "user_id",
    "release": "service_version",
    "environment": "environment",
}
_MODELS = """unnest(from_json(models, '["VARCHAR"]'))"""
_LONGEST_VALUE = 200


@dataclass
class Group:
    """The traces with one value. A trace is under each model that it used, and each tool."""

    # None for the traces that have no value.
    value: str | None
    first_seen: datetime
    median_ms: float
    p95_ms: float
    traces: int
    # Traces with a score that did not pass, with an error at the root, and with a tool's error.
    # By tool, only those failures and tool errors count that concern the tool.
    not_passed: int
    errors: int
    tool_errors: int
    # By model, these are of that model's own calls. `priced` traces have a known cost.
    tokens: int
    cost: float | None
    priced: int
    # By name: traces with each verdict, such as "passed" or "skipped", and "uncertain".
    scores: dict[str, Counter[str]] = field(default_factory=dict)


class Release(NamedTuple):
    version: str
    service: str | None
    began: datetime
    # The release of the service that began before it.
    previous: str | None


def groups(
    cursor: Cursor, selection: TraceFilter, by: Dimension, order: Order = "traces", most: int = 50
) -> tuple[list[Group], int]:
    """The groups with the highest `order`, and how many there are in all."""
    members = _members(selection, by)
    faulty = f"trace_key IN (SELECT trace_key FROM {RESULTS} WHERE {IS_FAILURE})"
    if by == "tool":
        gather_tool_faults(cursor, selection)
        faulty = "hash(trace_key, value) IN (SELECT hash(trace_key, tool) FROM tool_faults)"
    rows = selection.fetch(
        cursor,
        f"""
        SELECT count(*) OVER (), value, first_seen, ms[1], ms[2] AS p95_ms,
            * EXCLUDE (value, first_seen, ms)
        FROM (
            SELECT value, epoch_us(min(start_time)) AS first_seen,
                quantile_disc({DURATION_MS}, [0.5, 0.95]) AS ms, count(*) AS traces,
                count(*) FILTER ({faulty}) AS not_passed, count(*) FILTER (status = 'error'),
                count(*) FILTER (tool_errors > 0) AS tool_errors,
                coalesce(sum(tokens), 0)::HUGEINT AS tokens, sum(cost) AS cost, count(cost)
            FROM {members} GROUP BY value
        ) ORDER BY {order} DESC NULLS LAST, traces DESC, value LIMIT {most}""",
    )
    found = [Group(value, time_at(first), *rest) for _, value, first, *rest in rows]
    if not found:
        return [], 0
    chosen = f"""SELECT trace_key, value AS tool, bucket FROM {members} JOIN (
            SELECT unnest($values::VARCHAR[]) AS shown, unnest(range({len(found)})) AS bucket
        ) ON value IS NOT DISTINCT FROM shown"""
    values = [group.value for group in found]
    for each in verdicts(cursor, selection, chosen, by_tool=by == "tool", values=values).values():
        for series in each:
            for place, counts in series.buckets.items():
                found[place].scores.setdefault(series.name, Counter()).update(counts)
    return found, rows[0][0]


def values(cursor: Cursor, selection: TraceFilter, by: Dimension, most: int = 200) -> list[str]:
    """The choices for a filter's control: the latest releases, or else the commonest values."""
    source = f"SELECT {COLUMNS.get(by)} AS value, start_time, 1 AS n FROM {selection.traces()}"
    if by == "model":
        source = f"""SELECT {_MODELS} AS value, n
            FROM (SELECT models, count(*) AS n FROM {selection.traces()} GROUP BY models)"""
    elif by == "tool":
        # As a rule nearly all traces are chosen, so the others make the smaller table.
        source = f"""SELECT name AS value, 1 AS n FROM private.tool_calls ANTI JOIN (
            FROM private.traces WHERE ({selection.condition()}) IS NOT TRUE) USING (trace_key)"""
    rows = selection.fetch(
        cursor,
        f"""SELECT value FROM ({source}) GROUP BY value
        HAVING length(value) BETWEEN 1 AND {_LONGEST_VALUE}
        ORDER BY {"min(start_time)" if by == "release" else "sum(n)"} DESC, value LIMIT {most}""",
    )
    return [value for (value,) in rows]


def releases(cursor: Cursor, selection: TraceFilter, most: int = 50) -> list[Release]:
    """The latest releases that began in the time range, oldest first, for marks on charts.

    A release began with its first stored trace in the chosen service and environment. The other
    filters have no say, so that a mark stays where it is.
    """
    everything = TraceFilter(service=selection.service, environment=selection.environment)
    since, until = (edge and microseconds(edge) for edge in (selection.since, selection.until))
    rows = everything.fetch(
        cursor,
        f"""
        SELECT service_version, service, epoch_us(min(start_time)) AS began,
            lag(service_version) OVER (PARTITION BY service ORDER BY began, service_version)
        FROM {everything.traces()} WHERE service_version IS NOT NULL
        GROUP BY service, service_version
        QUALIFY began >= coalesce($first, began) AND began < coalesce($end, began + 1)
        ORDER BY began DESC, service_version DESC LIMIT {most}""",
        first=since,
        end=until,
    )
    return [Release(name, service, time_at(at), last) for name, service, at, last in rows[::-1]]


def _members(selection: TraceFilter, by: Dimension) -> str:
    """A subquery with a row for each chosen trace and each `value` that it has."""
    shared, traces = "trace_key, start_time, start_ns, end_ns, status", selection.traces()
    if by == "tool":
        return f"""(SELECT {shared}, value, own_errors AS tool_errors, {TOKENS} AS tokens, cost
            FROM {traces} LEFT JOIN (
                SELECT trace_key, name AS value, count(error) AS own_errors
                FROM private.tool_calls GROUP BY ALL
            ) USING (trace_key))"""
    if by == "model":
        return f"""(SELECT {shared}, value, tool_errors, tokens, c.cost
            FROM {traces} LEFT JOIN (
                SELECT models, {_MODELS} AS value FROM (SELECT DISTINCT models FROM private.traces)
            ) USING (models) LEFT JOIN (
                SELECT trace_key, model AS value, sum(tokens) AS tokens,
                    if(bool_or(cost IS NULL AND tokens > 0), NULL, sum(cost)) AS cost
                FROM private.model_calls GROUP BY ALL
            ) c USING (trace_key, value))"""
    return f"""(SELECT {shared}, {COLUMNS[by]} AS value, tool_errors, {TOKENS} AS tokens, cost
        FROM {traces})"""
