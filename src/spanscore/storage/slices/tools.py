"""Each tool's calls, errors, latency and pass rates, in all and over time."""

from dataclasses import dataclass, field
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.slices.verdicts import Series, gather_tool_faults, verdicts
from spanscore.storage.trace_filter import REASON, TraceFilter


class Calls(NamedTuple):
    calls: int
    errors: int
    # The traces that called the tool, and those in which it had an error.
    traces: int
    traces_with_errors: int
    # None if no span recorded how long a call took.
    median_ms: float | None
    p95_ms: float | None


@dataclass
class ToolUse:
    name: str
    total: Calls
    # A bucket is a trace's start in microseconds, divided by `step`.
    buckets: dict[int, Calls] = field(default_factory=dict)
    # Of the traces that called it, without the failures that concern another tool.
    scores: list[Series] = field(default_factory=list)


class ErrorKind(NamedTuple):
    """Errors that differ only in numbers and quotations."""

    tool: str
    calls: int
    # The shortest of them, and a trace that has it.
    example: str
    trace_id: str


def tools(
    cursor: Cursor, selection: TraceFilter, step: int, most: int = 50
) -> tuple[list[ToolUse], int]:
    """Those with the most errors first, then the most used; and how many there are in all.

    If the selection names a `tool`, only that one is given.
    """
    calls = f"""(SELECT trace_key, c.name AS tool, epoch_us(start_time) // {step} AS bucket,
            c.error IS NOT NULL AS failed, duration_ms
        FROM {_calls(selection)})"""
    rows = selection.fetch(
        cursor,
        f"""
        WITH calls AS MATERIALIZED {calls}, counts AS (
            SELECT tool, bucket, sum(calls) AS calls, sum(errors) AS errors, count(*),
                count(*) FILTER (errors > 0)
            FROM (
                SELECT tool, bucket, trace_key, count(*) AS calls, sum(failed::INTEGER) AS errors
                FROM calls GROUP BY ALL
            ) GROUP BY GROUPING SETS ((tool), (tool, bucket))
        ), shown AS (
            SELECT tool, count(*) OVER () AS tools,
                row_number() OVER (ORDER BY errors DESC, calls DESC, tool) AS place
            FROM counts WHERE bucket IS NULL QUALIFY place <= {most}
        ), times AS (
            SELECT tool, bucket, quantile_disc(duration_ms, [0.5, 0.95]) AS ms
            FROM calls GROUP BY GROUPING SETS ((tool), (tool, bucket))
        )
        SELECT tools, c.*, ms[1], ms[2] FROM counts c JOIN shown USING (tool)
        JOIN times t ON t.tool = c.tool AND t.bucket IS NOT DISTINCT FROM c.bucket
        ORDER BY place, c.bucket NULLS FIRST""",
    )
    found: dict[str, ToolUse] = {}
    for _, name, bucket, *figures in rows:
        if bucket is None:
            found[name] = ToolUse(name, Calls(*figures))
        else:
            found[name].buckets[bucket] = Calls(*figures)
    if not found:
        return [], 0
    members = f"SELECT DISTINCT trace_key, tool, bucket FROM {calls} WHERE tool IN $shown"
    gather_tool_faults(cursor, selection)
    scores = verdicts(cursor, selection, members, by_tool=True, shown=list(found))
    for name, use in found.items():
        use.scores = scores.get(name, [])
    return list(found.values()), rows[0][0]


def error_kinds(cursor: Cursor, selection: TraceFilter, most: int = 8) -> list[ErrorKind]:
    """The commonest first. If the selection names a `tool`, only its errors count."""
    rows = selection.fetch(
        cursor,
        f"""
        SELECT tool, sum(calls), arg_min(left(explanation, 300), (strlen(explanation), trace_id)),
            arg_min(trace_id, (strlen(explanation), trace_id))
        FROM (
            SELECT c.name AS tool, c.error AS explanation, count(*) AS calls,
                min(c.trace_id) AS trace_id
            FROM {_calls(selection)} AND c.error IS NOT NULL GROUP BY ALL
        ) GROUP BY tool, {REASON} ORDER BY 2 DESC, 1, 3 LIMIT {most}""",
    )
    return list(map(ErrorKind._make, rows))


def _calls(selection: TraceFilter) -> str:
    """The tables of a query, and its first condition."""
    return f"""private.tool_calls c JOIN {selection.traces()} USING (trace_key)
        WHERE {"c.name = $tool" if selection.tool else "true"}"""
