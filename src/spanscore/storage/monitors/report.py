"""The queries of `spanscore report`. They keep to the public views and to SQL that Trino runs."""

from datetime import UTC, datetime

from spanscore.storage.quotes import literal
from spanscore.storage.trace_filter import IS_FAILURE

_UNCERTAIN = """(verdict = 'not passed' AND sure_failures = 0)
    OR (verdict = 'passed' AND weak_passes > 0)"""


def queries(
    start: datetime, end: datetime, service: str | None, top: int, *, lake: bool = False
) -> dict[str, str]:
    """The lake's views carry each trace's start, so there other days' files can be skipped."""
    # Trino skips no files for a time that is more precise than its columns.
    since, until = (_moment(edge, "milliseconds" if lake else "auto") for edge in (start, end))
    within = f"trace_start_time BETWEEN {since} AND {until}" if lake else "true"
    scores, calls = (f"(SELECT * FROM {view} WHERE {within})" for view in ("scores", "tool_calls"))
    of_service = "" if service is None else f"AND service = {literal(service)}"
    chosen = f"""WITH chosen AS (
        SELECT trace_id, service, start_time, duration_ms, status, cost, input FROM traces
        WHERE start_time >= {since} AND start_time < {until}
            AND experiment_id IS NULL {of_service}
    ), results AS (
        SELECT s.trace_id, s.span_id, s.name, s.version, s.status, s.score, s.passed,
            s.explanation, s.with_reference, s.created_at, s.fault, s.subject, s.uncertain,
            s.dismissed
        FROM {scores} s JOIN chosen t ON t.trace_id = s.trace_id WHERE s.source <> 'human'
    )"""
    failed = "CASE WHEN c.error IS NOT NULL THEN c.trace_id END"
    return {
        "totals": f"""{chosen} SELECT count(*), {_count("status = 'error'")}, sum(cost),
                {_count(f"trace_id IN (SELECT trace_id FROM {calls} c WHERE error IS NOT NULL)")}
            FROM chosen""",
        "scores": f"""{chosen}, verdicts AS (
                SELECT name, version, avg(score) AS score, min(created_at) AS created_at,
                    CASE WHEN {_count(IS_FAILURE)} > 0 THEN 'not passed'
                        WHEN {_count("status = 'failed'")} > 0 THEN 'failed'
                        WHEN {_count("dismissed")} > 0 THEN 'dismissed'
                        WHEN {_count("passed")} > 0 THEN 'passed'
                        WHEN count(score) > 0 THEN 'no verdict' ELSE 'skipped' END AS verdict,
                    {_count(f"{IS_FAILURE} AND NOT uncertain")} AS sure_failures,
                    {_count("passed AND uncertain")} AS weak_passes
                FROM results GROUP BY name, version, trace_id
            )
            SELECT name, version, {_count("verdict = 'passed'")},
                {_count("verdict = 'not passed'")}, {_count("verdict = 'no verdict'")},
                {_count("verdict = 'skipped'")}, {_count("verdict = 'failed'")},
                avg(CASE WHEN verdict NOT IN ('failed', 'dismissed') THEN score END),
                {_count(_UNCERTAIN)}, {_count("verdict = 'dismissed'")}
            FROM verdicts GROUP BY name, version ORDER BY name, min(created_at), version""",
        # With no ground truth, every call of a span that chose badly is under suspicion.
        "tools": f"""{chosen}
            SELECT c.name, c.expected_name, count(DISTINCT r.trace_id) AS traces, min(r.trace_id)
            FROM results r
            LEFT JOIN {calls} c ON r.trace_id = c.trace_id AND r.span_id = c.span_id
            WHERE r.name = 'function_choice' AND {IS_FAILURE}
                AND (c.expected_name IS NULL OR c.expected_name <> c.name)
            GROUP BY c.name, c.expected_name ORDER BY 3 DESC, 1, 2 LIMIT {top}""",
        "tool_errors": f"""{chosen}
            SELECT c.name, count(*), count(c.error), min_by(substr(c.error, 1, 300), {failed}),
                min({failed})
            FROM {calls} c JOIN chosen t ON t.trace_id = c.trace_id
            GROUP BY c.name HAVING count(c.error) > 0 ORDER BY 3 DESC, 1 LIMIT {top}""",
        "worst": f"""{chosen}, faults AS (
                SELECT trace_id, name, score, explanation, fault, subject, uncertain,
                    row_number() OVER (
                        PARTITION BY trace_id, name ORDER BY uncertain, score, span_id
                    ) AS place
                FROM results WHERE {IS_FAILURE}
            ), worst AS (
                SELECT trace_id, count(*) AS faults, avg(score) AS mean FROM faults WHERE place = 1
                GROUP BY trace_id ORDER BY 2 DESC, 3, 1 LIMIT {top}
            )
            SELECT w.trace_id, t.service, substr(t.input, 1, 300), f.name, f.score, f.explanation,
                f.fault, f.subject, f.uncertain
            FROM worst w JOIN chosen t ON t.trace_id = w.trace_id
            JOIN faults f ON f.trace_id = w.trace_id AND f.place = 1
            ORDER BY w.faults DESC, w.mean, w.trace_id, f.score, f.name""",
    }


def _count(condition: str) -> str:
    return f"count(CASE WHEN {condition} THEN 1 END)"


def _moment(moment: datetime, precision: str) -> str:
    return f"TIMESTAMP '{moment.astimezone(UTC).replace(tzinfo=None).isoformat(' ', precision)}'"
