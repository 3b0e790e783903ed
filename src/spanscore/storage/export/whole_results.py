"""Reads scores and labels whole to be sent on, and writes them back for an import."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.arrow import as_table
from spanscore.storage.export.trace_records import TraceHead
from spanscore.storage.rows import WholeResult

_SHARED = """trace_id, span_id, name, status, source, score, passed, label, explanation,
    fault, subject, uncertain"""
_OF_SCORES = """version, with_reference, metrics, documents, input_tokens, output_tokens, cost,
    next_turn"""
_CREATED_AT = "make_timestamptz((time_ns // 1000)::BIGINT) AS created_at"


def whole_results(
    cursor: Cursor, traces: Sequence[TraceHead], *, carried: bool
) -> list[WholeResult]:
    """Oldest first. `carried` takes in those that came on spans or log records."""
    with as_table(cursor, traces):
        rows = cursor.execute(f"""
            SELECT {", ".join(WholeResult._fields)} FROM (
                SELECT b.trace_key, service, b.{_SHARED}, {_OF_SCORES}, dismissed,
                    true AS computed, epoch_ns(created_at) AS time_ns
                FROM private.scores JOIN batch b USING (trace_key)
                UNION ALL BY NAME
                SELECT b.trace_key, service, b.{_SHARED}, author, role, false AS with_reference,
                    dismissed, false AS computed, epoch_ns(created_at) AS time_ns
                FROM private.current_reports JOIN batch b USING (trace_id)
                WHERE {carried} OR carrier_id IS NULL
            ) ORDER BY time_ns, name""")
        return [WholeResult(*row) for row in rows.fetchall()]


def restore(cursor: Cursor, results: Sequence[WholeResult]) -> None:
    """Labels go in as carried by their own trace, so each assembly of it replaces them."""
    if not results:
        return
    with as_table(cursor, results):
        cursor.execute(f"""
            DELETE FROM private.scores t USING batch b WHERE computed
                AND t.trace_key = b.trace_key AND t.trace_id = b.trace_id AND t.name = b.name;
            INSERT INTO private.scores BY NAME
            SELECT trace_key, {_SHARED}, {_OF_SCORES}, {_CREATED_AT} FROM batch WHERE computed;
            INSERT INTO private.reports BY NAME
            SELECT {_SHARED}, author, role, {_CREATED_AT},
                trace_key AS carrier_key, trace_id AS carrier_id
            FROM batch WHERE NOT computed;
            -- What was said here since the import stands.
            INSERT INTO private.dismissals BY NAME
            SELECT DISTINCT trace_key, trace_id, span_id, name, dismissed FROM batch b
            WHERE dismissed AND NOT EXISTS (
                FROM private.dismissals d WHERE d.trace_key = b.trace_key AND d.name = b.name
            )""")
