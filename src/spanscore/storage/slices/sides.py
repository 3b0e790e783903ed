"""What a comparison of two slices reads. Side 0 is the one before, and side 1 the one after."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.slices.groups import COLUMNS
from spanscore.storage.slices.verdicts import Series, gather_tool_faults, verdicts
from spanscore.storage.trace_filter import (
    DURATION_MS,
    IS_FAILURE,
    RESULTS,
    TOKENS,
    TraceFilter,
)

Compared = Literal["release", "environment", "model"]
# The metrics: rates, which are shares of traces, and amounts, which are means.
SCORE, ERRORS, TOOL_ERRORS = "score", "errors", "tool_errors"
LATENCY, TOKEN_COUNT, COST = "latency", "tokens", "cost"


class Key(NamedTuple):
    metric: str
    tool: str | None = None
    score: str | None = None
    version: str | None = None


class Moments(NamedTuple):
    """Of one figure on one side."""

    traces: int
    mean: float
    variance: float


@dataclass
class Sides:
    traces: list[int] = field(default_factory=lambda: [0, 0])
    # Traces that used both models, and are on neither side.
    in_both: int = 0
    services: list[str] = field(default_factory=list)
    # Of each side: traces that wait for a score.
    waiting: list[int] = field(default_factory=lambda: [0, 0])
    figures: dict[Key, dict[int, Moments]] = field(default_factory=dict)
    # By tool, and of all traces under None. The buckets are the sides.
    scores: dict[str | None, list[Series]] = field(default_factory=dict)
    # By how much a rate varies more than if the turns of a session were unrelated.
    design_effects: dict[Key, float] = field(default_factory=dict)
    # The scores whose failures mostly name the tool or its call, and are not just near it.
    named: set[Key] = field(default_factory=set)


def read(cursor: Cursor, selection: TraceFilter, by: Compared, before: str, after: str) -> Sides:
    selection.fetch(
        cursor,
        f"CREATE OR REPLACE TEMP TABLE chosen AS FROM {_chosen(selection, by)}",
        before=before,
        after=after,
    )
    sides, services = Sides(), set[str]()
    for side, traces, waiting, names in cursor.execute(
        """SELECT side, count(*),
            count(*) FILTER (trace_key IN (SELECT trace_key FROM private.pending)),
            list(DISTINCT service)[:10]
        FROM chosen GROUP BY side"""
    ).fetchall():
        if side > 1:
            sides.in_both = traces
        else:
            sides.traces[side], sides.waiting[side] = traces, waiting
            services.update(filter(None, names))
    sides.services = sorted(services)
    if not all(sides.traces):
        return sides
    cursor.execute("""
        DELETE FROM chosen WHERE side > 1;
        CREATE OR REPLACE TEMP TABLE calls AS
        SELECT trace_key, any_value(side) AS side, name AS tool,
            bool_or(error IS NOT NULL) AS failed, avg(duration_ms) AS duration_ms
        FROM private.tool_calls JOIN chosen USING (trace_key) GROUP BY ALL""")
    gather_tool_faults(cursor, selection, "chosen")
    for metric, tool, side, *moments in cursor.execute(_MOMENTS).fetchall():
        sides.figures.setdefault(Key(metric, tool), {})[side] = Moments(*moments)
    for *key, effect, is_named in cursor.execute(_DESIGN_EFFECTS).fetchall():
        sides.design_effects[Key(*key)] = effect
        sides.named |= {Key(*key)} if is_named else set()
    members = """SELECT trace_key, NULL AS tool, side AS bucket FROM chosen
        UNION ALL SELECT trace_key, tool, side FROM calls"""
    sides.scores = verdicts(cursor, selection, members, by_tool=True)
    return sides


def _chosen(selection: TraceFilter, by: Compared) -> str:
    """A subquery of the traces, each with its `side`. That is 2 for one that used both models."""
    if by == "model":
        sides = """(SELECT models, ($before IN used)::INTEGER + 2 * ($after IN used)::INTEGER - 1
                AS side FROM (
                SELECT models, from_json(models, '["VARCHAR"]') AS used
                FROM (SELECT DISTINCT models FROM private.traces)
            ) WHERE side >= 0) USING (models)"""
    else:
        sides = f"(VALUES ($before, 0), ($after, 1)) v(value, side) ON {COLUMNS[by]} = value"
    return f"""(SELECT trace_key, side, service,
            if(session_id IS NULL, trace_key, hash(session_id)) AS session,
            status = 'error' AS has_error, tool_errors > 0 AS has_tool_error,
            {DURATION_MS} AS ms, {TOKENS} AS tokens, cost
        FROM {selection.traces()} JOIN {sides})"""


_MOMENTS = "SELECT * FROM ({}) WHERE traces > 0".format(
    " UNION ALL ".join(
        f"""SELECT '{metric}', {tool} AS tool, side, count({value}) AS traces, avg({value}),
            coalesce(var_samp({value}), 0) FROM {table} GROUP BY ALL"""
        for metric, tool, value, table in (
            (ERRORS, "NULL", "has_error::INTEGER", "chosen"),
            (TOOL_ERRORS, "NULL", "has_tool_error::INTEGER", "chosen"),
            (TOOL_ERRORS, "tool", "failed::INTEGER", "calls"),
            (LATENCY, "NULL", "ms", "chosen"),
            (LATENCY, "tool", "duration_ms", "calls"),
            (TOKEN_COUNT, "NULL", "tokens", "chosen"),
            (COST, "NULL", "cost", "chosen"),
        )
    )
)

# The variance of a count when whole sessions are drawn, over its variance when single traces are.
# With f bad turns of n in a session and a rate p, the first is the sum of (f - pn)².
_DESIGN_EFFECTS = f"""
    WITH sessions AS MATERIALIZED (
        SELECT side, session, count(*) AS n FROM chosen GROUP BY ALL
    ), bad AS (
        SELECT '{ERRORS}' AS metric, trace_key FROM chosen WHERE has_error
        UNION ALL BY NAME SELECT '{TOOL_ERRORS}' AS metric, trace_key FROM chosen
        WHERE has_tool_error
        UNION ALL BY NAME SELECT '{TOOL_ERRORS}' AS metric, tool, trace_key FROM calls WHERE failed
        UNION ALL BY NAME SELECT DISTINCT '{SCORE}' AS metric, name, version, trace_key
        FROM {RESULTS} WHERE {IS_FAILURE}
        UNION ALL BY NAME SELECT '{SCORE}' AS metric, * FROM tool_faults
    ), keyed AS MATERIALIZED (
        SELECT *, hash(metric, tool, name, version) AS figure FROM bad
    ), sums AS (
        SELECT figure, side, sum(f) AS f, sum(f * f) AS ff, sum(f * n) AS fn, sum(named) AS named
        FROM (
            SELECT figure, side, session, count(*) AS f, count(*) FILTER (is_named) AS named
            FROM keyed JOIN chosen USING (trace_key) GROUP BY ALL
        ) JOIN sessions USING (side, session) GROUP BY ALL
    )
    SELECT metric, tool, name, version,
        coalesce(greatest(1, sum(ff - 2 * p * fn + p * p * nn) / nullif(sum(f * (1 - p)), 0)), 1),
        sum(named) > sum(f) / 2
    FROM (
        SELECT *, f / turns AS p FROM sums
        JOIN (SELECT side, sum(n) AS turns, sum(n * n) AS nn FROM sessions GROUP BY side)
            USING (side)
    ) JOIN (SELECT DISTINCT figure, metric, tool, name, version FROM keyed) USING (figure)
    GROUP BY ALL"""
