"""The overview's figures. A bucket is a trace's start in microseconds, divided by `step`."""

from datetime import datetime
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.trace_filter import (
    DURATION_MS,
    IS_FAILURE,
    PAIRS,
    REPORTS,
    RESULTS,
    TraceFilter,
    time_at,
)

_MOST_NAMES = 200


class Traffic(NamedTuple):
    traces: int
    not_passed: int
    errors: int
    # Traces in which a tool had one: the chosen tool, if there is one.
    tool_errors: int
    median_ms: float
    p95_ms: float
    cost: float | None
    priced: int
    tokens: int


class Alert(NamedTuple):
    monitor: str
    summary: str
    fired_at: datetime
    trace_ids: list[str]
    # The score whose pass rate fell, or the tool whose errors rose, if that is what happened.
    score: str | None
    tool: str | None


def extent(cursor: Cursor, selection: TraceFilter) -> tuple[int, int] | None:
    """When the first and the last trace began, in microseconds."""
    [(first, last)] = selection.fetch(
        cursor,
        f"SELECT epoch_us(min(start_time)), epoch_us(max(start_time)) FROM {selection.traces()}",
    )
    return None if first is None else (first, last)


def traffic(cursor: Cursor, selection: TraceFilter, step: int) -> dict[int | None, Traffic]:
    """By bucket, and in all under None. With a tool, `gather_tool_faults` must have run."""
    faulty = f"SELECT trace_key FROM {RESULTS} WHERE {IS_FAILURE}"
    has_tool_error = "tool_errors > 0"
    if selection.tool:
        faulty = "SELECT trace_key FROM tool_faults WHERE tool = $tool"
        has_tool_error = """trace_key IN (
            SELECT trace_key FROM private.tool_calls WHERE name = $tool AND error IS NOT NULL)"""
    rows = selection.fetch(
        cursor,
        f"""
        SELECT epoch_us(start_time) // {step} AS bucket, count(*),
            count(*) FILTER (trace_key IN ({faulty})), count(*) FILTER (status = 'error'),
            count(*) FILTER ({has_tool_error}), quantile_disc({DURATION_MS}, [0.5, 0.95]),
            sum(cost), count(cost), coalesce(sum(input_tokens), 0) + coalesce(sum(output_tokens), 0)
        FROM {selection.traces()} GROUP BY ROLLUP (bucket)""",
    )
    return {
        bucket: Traffic._make((traces, wrong, errors, tool_errors, *ms, *spent))
        for bucket, traces, wrong, errors, tool_errors, ms, *spent in rows
        if traces
    }


def tool_choices(cursor: Cursor, selection: TraceFilter) -> dict[tuple[str, str], int]:
    """The traces that have each pair of tool expected and tool chosen."""
    rows = selection.fetch(
        cursor,
        f"""
        SELECT pair, sum(traces) FROM (
            SELECT unnest({PAIRS}) AS pair, traces
            FROM (SELECT tool_choices, count(*) AS traces FROM {selection.traces()} GROUP BY ALL)
        ) GROUP BY pair""",
    )
    return {(expected, chosen): traces for (expected, chosen), traces in rows}


def feedback(cursor: Cursor, selection: TraceFilter) -> dict[str, int]:
    """The traces with a thumb `up`, and those with one `down`."""
    rows = selection.fetch(
        cursor,
        f"""
        SELECT if(passed, 'up', 'down'), count(DISTINCT trace_id)
        FROM {REPORTS} SEMI JOIN {selection.traces()} USING (trace_id)
        WHERE role = 'end_user' AND passed IS NOT NULL GROUP BY ALL""",
    )
    return dict(rows)


def open_alerts(cursor: Cursor) -> list[Alert]:
    rows = cursor.execute(
        """SELECT monitor, summary, epoch_us(fired_at), example_trace_ids,
            if(metric = 'pass_rate', details ->> 'score', NULL), details ->> 'tool'
        FROM alerts WHERE state = 'firing' ORDER BY fired_at DESC"""
    ).fetchall()
    return [Alert(monitor, summary, time_at(at), *rest) for monitor, summary, at, *rest in rows]


def backlog(cursor: Cursor, names: list[str]) -> tuple[int, int]:
    """The traces that wait for these evaluators: for their turn, and for a model to be had."""
    [(queued, parked)] = cursor.execute(
        """SELECT count(*) FILTER (queued), count(*) FILTER (NOT queued) FROM (
            SELECT bool_or(parked_at IS NULL) AS queued FROM private.pending
            WHERE name IN ?::VARCHAR[] GROUP BY trace_key)""",
        [names],
    ).fetchall()
    return queued, parked


def services(cursor: Cursor) -> list[str]:
    return _names(cursor, f"SELECT service AS name FROM {TraceFilter().traces()}")


def score_names(cursor: Cursor) -> list[str]:
    return _names(
        cursor,
        "SELECT DISTINCT name FROM private.scores "
        "UNION ALL SELECT name FROM private.reports WHERE source <> 'human'",
    )


def _names(cursor: Cursor, query: str) -> list[str]:
    rows = cursor.execute(
        f"FROM (SELECT DISTINCT name FROM ({query})) WHERE length(name) BETWEEN 1 AND 200 "
        f"ORDER BY name LIMIT {_MOST_NAMES}"
    )
    return [name for (name,) in rows.fetchall()]
