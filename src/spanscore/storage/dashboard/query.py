"""What the SQL page offers: the views' columns, and queries to start from."""

from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

_FIRST_VIEWS = ["traces", "scores", "spans", "tool_calls", "documents"]


class SampleQuery(NamedTuple):
    title: str
    sql: str


READY = {
    "mistakes": SampleQuery(
        "What went wrong lately, and why?",
        """\
SELECT t.trace_id, t.input AS question, s.name AS score, s.explanation
FROM scores s JOIN traces t USING (trace_id)
WHERE NOT s.passed AND NOT dismissed AND s.source <> 'human' AND t.experiment_id IS NULL
ORDER BY t.start_time DESC
LIMIT 100""",
    ),
    "rates": SampleQuery(
        "What is each score's pass rate in the last day?",
        """\
SELECT service, name, version, round(avg(passed::INT), 3) AS pass_rate, count(passed) AS decided,
    count(passed) FILTER (uncertain) AS uncertain,
    count(*) FILTER (skipped) AS skipped, count(*) FILTER (failed) AS failed
FROM (
    SELECT trace_id, service, s.name, version, bool_and(passed) AS passed,
        coalesce(bool_and(uncertain) FILTER (NOT passed), bool_or(uncertain AND passed))
            AS uncertain,
        bool_and(s.status = 'skipped') AS skipped, bool_or(s.status = 'failed') AS failed
    FROM scores s JOIN traces USING (trace_id)
    WHERE start_time > now() - INTERVAL 1 DAY AND source <> 'human' AND experiment_id IS NULL
    GROUP BY ALL HAVING bool_or(NOT passed AND NOT dismissed) OR NOT bool_or(dismissed)
)
GROUP BY ALL ORDER BY pass_rate""",
    ),
    "tools": SampleQuery(
        "Which tools are mistaken for which?",
        """\
SELECT expected_name AS expected, name AS chosen, count(*) AS calls, min(trace_id) AS trace_id
FROM tool_calls WHERE name <> expected_name
GROUP BY ALL ORDER BY calls DESC""",
    ),
    "documents": SampleQuery(
        "Which documents are retrieved in vain?",
        """\
SELECT document_id, count(*) AS retrieved, count(*) FILTER (NOT relevant) AS not_relevant,
    round(avg(relevance), 2) AS mean_relevance
FROM documents WHERE relevant IS NOT NULL
GROUP BY ALL ORDER BY not_relevant DESC
LIMIT 100""",
    ),
    "unscored": SampleQuery(
        "What could not be scored, and why?",
        """\
SELECT name, status, explanation, count(*) AS spans, min(trace_id) AS trace_id
FROM scores WHERE status <> 'scored'
GROUP BY ALL ORDER BY spans DESC
LIMIT 100""",
    ),
    "slow": SampleQuery(
        "Which steps are slowest?",
        """\
SELECT kind, name, count(*) AS spans, round(median(duration_ms)) AS median_ms,
    round(quantile_cont(duration_ms, 0.95)) AS p95_ms
FROM spans WHERE start_time > now() - INTERVAL 1 DAY
GROUP BY ALL ORDER BY p95_ms DESC
LIMIT 100""",
    ),
    "cost": SampleQuery(
        "What does each day cost?",
        """\
SELECT start_time::DATE AS day, service, count(*) AS traces, round(sum(cost), 4) AS dollars,
    sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens
FROM traces WHERE experiment_id IS NULL
GROUP BY ALL ORDER BY day DESC, service""",
    ),
    "people": SampleQuery(
        "What did people mark as bad?",
        """\
SELECT s.created_at, trace_id, t.input AS question, s.role, s.author, s.name, s.explanation
FROM scores s JOIN traces t USING (trace_id)
WHERE s.source = 'human' AND coalesce(NOT s.passed, s.label ILIKE '%down' OR s.label = '👎')
ORDER BY s.created_at DESC
LIMIT 100""",
    ),
}


def schema(cursor: Cursor) -> dict[str, list[tuple[str, str]]]:
    """Each public view's columns, with their types."""
    rows = cursor.execute(
        """
        SELECT table_name, list((column_name, replace(data_type, ' WITH TIME ZONE', 'TZ'))
            ORDER BY column_index)
        FROM duckdb_columns()
        WHERE database_name = 'store' AND schema_name = 'main' AND NOT internal
        GROUP BY table_name ORDER BY list_position(?, table_name) NULLS LAST, table_name""",
        [_FIRST_VIEWS],
    )
    return dict(rows.fetchall())
