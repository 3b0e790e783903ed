"""The traces that were scored since a place in the journal."""

from typing import Any

import orjson
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import journal
from spanscore.storage.monitors.evidence import spans_of
from spanscore.storage.trace_filter import IS_FAULT, RANK

_ENTRIES_AT_ONCE = 5000


def scored_traces(
    cursor: Cursor, after: int | None, last: int, *, failures: bool, service: str | None
) -> dict[str, Any]:
    """With no `after`, the `last` latest. A trace that waits for a score comes when it has it."""
    cursor.begin()
    end = journal.last_position(cursor)
    if after is None or after > end:
        start, through, most = journal.position_before(cursor, end, _ENTRIES_AT_ONCE), end, last
    else:
        start, through, most = after, min(end, after + _ENTRIES_AT_ONCE), _ENTRIES_AT_ONCE
    rows = []
    if through > start and most:
        values = {"after": start, "through": through, "failures": failures, "service": service}
        rows = cursor.execute(f"{_TRACES} LIMIT {most}", values).fetchall()
    traces = [orjson.loads(trace) for trace, _ in reversed(rows)]
    if broken := {trace["trace_id"]: trace for trace in traces if trace["status"] == "error"}:
        for span in spans_of(cursor, broken, min(first_seq for _, first_seq in rows), []):
            if span.error and not broken[span.trace_id]["error"]:
                broken[span.trace_id]["error"] = span.error
    cursor.commit()
    return {"traces": traces, "through": through, "more": through < end}


_TRACES = f"""
WITH entries AS (
    SELECT trace_key, max(position) AS position FROM private.journal
    WHERE position > $after AND position <= $through AND change IN ('assembled', 'scored')
    GROUP BY trace_key
), done AS MATERIALIZED (
    SELECT trace_key, trace_id, service, start_time, start_ns, end_ns, status,
        left(input, 300) AS input, first_seq, position
    FROM private.traces JOIN entries USING (trace_key)
    WHERE listed AND experiment_id IS NULL AND ($service::VARCHAR IS NULL OR service = $service)
        AND trace_key NOT IN (
            SELECT trace_key FROM private.pending SEMI JOIN entries USING (trace_key)
            WHERE parked_at IS NULL
        )
), parts AS (
    SELECT trace_id, span_id, name, status, passed, score, explanation, fault, subject, uncertain,
        dismissed
    FROM private.scores SEMI JOIN done USING (trace_key)
    UNION ALL SELECT trace_id, span_id, name, status, passed, score, explanation, fault, subject,
        uncertain, dismissed
    FROM private.reports SEMI JOIN done USING (trace_id) WHERE source <> 'human'
), worst AS (
    FROM parts
    QUALIFY row_number() OVER (PARTITION BY trace_id, name ORDER BY {RANK}, score, span_id) = 1
), results AS (
    SELECT trace_id, bool_or({IS_FAULT}) AS went_wrong, list(
        struct_pack(
            name, status, passed, score, explanation := left(explanation, 1000), fault, subject,
            uncertain, dismissed
        ) ORDER BY name
    ) AS scores
    FROM worst GROUP BY trace_id
), failed_calls AS (
    SELECT trace_id,
        list({{'tool': name, 'error': left(error, 1000)}} ORDER BY c.position) AS errors
    FROM private.tool_calls c SEMI JOIN done USING (trace_key) WHERE error IS NOT NULL
    GROUP BY trace_id
)
SELECT json_object(
    'trace_id', trace_id, 'start_time', strftime(start_time, '%Y-%m-%dT%H:%M:%S.%fZ'),
    'service', service, 'duration_ms', (end_ns::HUGEINT - start_ns) / 1e6, 'status', status,
    'error', NULL, 'input', input, 'scores', coalesce(scores, []),
    'tool_errors', coalesce(errors, [])
), first_seq
FROM done LEFT JOIN results USING (trace_id) LEFT JOIN failed_calls USING (trace_id)
WHERE NOT $failures OR went_wrong OR status = 'error' OR errors IS NOT NULL
ORDER BY position DESC"""
