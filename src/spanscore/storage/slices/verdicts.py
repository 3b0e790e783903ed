"""Counts each score's verdicts in any parts of the traffic. A trace takes its worst span's."""

from collections import Counter
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.trace_filter import (
    RANK,
    RANKED,
    RESULTS,
    UNCERTAIN,
    TraceFilter,
    faults_of_tools,
    ranks_of,
)

# Traces with the same verdicts have the same signature, so only one of each is read in full. That
# is much quicker than a group for each trace and score. The outer hash mixes the inner one's parts.
_SIGNATURE = "sum((hash(hash(name, version, status, passed, uncertain, dismissed)) >> 1)::BIGINT)"
# For a larger share of all traces, picking out their scores costs more than signing every trace.
_SMALL_SHARE = 0.4
_OF_TOOLS = """UNION ALL SELECT tool, name, version, bucket, uncertain::INTEGER, count(*)
    FROM tool_faults JOIN members USING (trace_key, tool) GROUP BY ALL"""


@dataclass
class Series:
    """How many traces had each verdict from one version of a score, and an uncertain one."""

    name: str
    version: str
    total: Counter[str] = field(default_factory=Counter)
    buckets: dict[int, Counter[str]] = field(default_factory=dict)


def gather_tool_faults(cursor: Cursor, selection: TraceFilter, traces: str | None = None) -> None:
    """Makes the temporary table `tool_faults`, with a row for each trace, tool and score.

    `traces` is a table of fewer traces than the selection has.
    """
    selection.fetch(
        cursor,
        f"""CREATE OR REPLACE TEMP TABLE tool_faults AS
        SELECT trace_key, tool, name, version, bool_and(uncertain) AS uncertain,
            bool_or(is_named) AS is_named
        FROM {faults_of_tools(traces or selection.traces())} GROUP BY ALL""",
    )


def verdicts(
    cursor: Cursor, selection: TraceFilter, members: str, *, by_tool: bool = False, **values: object
) -> dict[str | None, list[Series]]:
    """By tool, or all under None. `members` is a query for `trace_key` and a whole `bucket`.

    With `by_tool` it also gives a `tool`, under which only the failures in `tool_faults` count.
    """
    [(share,)] = selection.fetch(
        cursor, f"SELECT avg((({selection.condition()}) IS TRUE)::INTEGER) FROM private.traces"
    )
    narrowed = "SEMI JOIN members USING (trace_key)" if (share or 0) < _SMALL_SHARE else ""
    rows = selection.fetch(
        cursor,
        f"""
        WITH members AS ({members}), alike AS MATERIALIZED (
            SELECT {"tool" if by_tool else "NULL AS tool"}, bucket, signature, count(*) AS traces,
                min(trace_key) AS example
            FROM (
                SELECT trace_key, {_SIGNATURE} AS signature FROM {RESULTS} {narrowed}
                GROUP BY trace_key
            ) JOIN members USING (trace_key) GROUP BY ALL
        ), ranks AS (
            SELECT signature, name, version, min({RANK}) AS rank FROM {RESULTS}
            JOIN (SELECT signature, min(example) AS trace_key FROM alike GROUP BY signature)
                USING (trace_key)
            GROUP BY ALL
        )
        SELECT tool, name, version, bucket, rank, sum(traces)
        FROM alike JOIN ranks USING (signature)
        WHERE tool IS NULL OR rank NOT IN {ranks_of("not_passed")} GROUP BY ALL
        {_OF_TOOLS if by_tool else ""}""",
        **values,
    )
    found: dict[str | None, dict[tuple[str, str], Series]] = {}
    for tool, name, version, bucket, rank, traces in rows:
        series = found.setdefault(tool, {}).setdefault((name, version), Series(name, version))
        verdict, uncertain = RANKED[rank]
        counts = {verdict: traces, UNCERTAIN: traces if uncertain else 0}
        series.total.update(counts)
        series.buckets.setdefault(bucket, Counter()).update(counts)
    return {tool: [each[key] for key in sorted(each)] for tool, each in found.items()}


def over_time(cursor: Cursor, selection: TraceFilter, step: int) -> list[Series]:
    """A bucket is a trace's start in microseconds, divided by `step`."""
    members = f"""SELECT trace_key, $tool AS tool, epoch_us(start_time) // {step} AS bucket
        FROM {selection.traces()}"""
    if selection.tool:
        gather_tool_faults(cursor, selection)
    found = verdicts(cursor, selection, members, by_tool=bool(selection.tool))
    return found.get(selection.tool, [])
