"""Gives the traces of format 2 the columns that came later. Until then their `models` is NULL."""

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import journal
from spanscore.storage.arrow import append, as_table
from spanscore.storage.read_back import StoredTrace
from spanscore.storage.rows import Results
from spanscore.storage.scoring.work import wanted

_ADDED = (
    *("user_id", "service_version", "environment"),
    *("expected_answer", "expected_tool_calls", "expected_documents"),
)


def count(cursor: Cursor) -> int:
    [(left,)] = cursor.execute("SELECT count(*) - count(models) FROM private.traces").fetchall()
    return int(left)


def newest(cursor: Cursor, most: int) -> list[StoredTrace]:
    rows = cursor.execute(
        "SELECT trace_id, first_seq, revision FROM private.traces WHERE models IS NULL "
        f"ORDER BY first_seq DESC LIMIT {most}"
    )
    return [StoredTrace(*row) for row in rows.fetchall()]


def save(trace_ids: list[str], results: Results, cursor: Cursor) -> None:
    """Only adds to the stored rows, since the traces' scores were made from those."""
    with as_table(cursor, wanted(trace_ids)):
        for table in ("traces", "tool_calls"):
            cursor.execute(f"""
                CREATE OR REPLACE TEMP TABLE older_{table} AS
                FROM private.{table} SEMI JOIN batch USING (trace_key);
                DELETE FROM private.{table} t USING batch b WHERE t.trace_key = b.trace_key""")
    if results.tool_calls:
        # The calls may have been numbered otherwise, since hosted ones were not counted.
        nth = "row_number() OVER (PARTITION BY trace_key, span_id, name ORDER BY position) AS nth"
        with as_table(cursor, results.tool_calls):
            cursor.execute(f"""
                CREATE OR REPLACE TEMP TABLE older_tool_calls AS
                SELECT c.* EXCLUDE (nth) REPLACE (
                    b.duration_ms AS duration_ms, if(b.nth IS NULL, c.error, b.error) AS error
                )
                FROM (SELECT *, {nth} FROM older_tool_calls) c
                LEFT JOIN (SELECT *, {nth} FROM batch) b USING (trace_key, span_id, name, nth)""")
    with as_table(cursor, results.traces):
        cursor.execute(f"""
            INSERT INTO private.traces BY NAME SELECT t.* REPLACE (
                {", ".join(f"b.{column} AS {column}" for column in _ADDED)},
                coalesce(b.question_key, t.question_key) AS question_key,
                coalesce(b.models, '[]') AS models,
                if(t.error IS NULL, coalesce(errors, 0), NULL) AS tool_errors
            )
            FROM older_traces t LEFT JOIN batch b USING (trace_key) LEFT JOIN (
                SELECT trace_key, count(error) AS errors FROM older_tool_calls GROUP BY trace_key
            ) USING (trace_key) ORDER BY t.first_seq""")
    cursor.execute("""
        INSERT INTO private.tool_calls FROM older_tool_calls ORDER BY trace_key, position;
        DROP TABLE older_traces; DROP TABLE older_tool_calls""")
    append(cursor, "model_calls", results.model_calls)
    journal.note(cursor, trace_ids, journal.UPGRADED)
