"""The issues that some traces are in."""

from collections.abc import Collection
from typing import Any

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.arrow import as_table
from spanscore.storage.scoring.work import wanted

_FIELDS = ("issue_id", "title", "score", "fault", "subject")


def issues_by_trace(cursor: Cursor, trace_ids: Collection[str]) -> dict[str, list[dict[str, Any]]]:
    """Failures that were dismissed or muted are left out."""
    if not trace_ids:
        return {}
    with as_table(cursor, wanted(trace_ids)):
        rows = cursor.execute(f"""
            WITH own AS MATERIALIZED (
                SELECT *, true AS chosen FROM private.occurrences SEMI JOIN batch USING (trace_key)
                WHERE NOT dismissed
            ), named AS (FROM private.issues_of(own))
            SELECT DISTINCT trace_id, {", ".join(f"i.{field}" for field in _FIELDS)}
            FROM own JOIN named i USING (issue_id)
            WHERE state <> 'muted' ORDER BY i.score, i.title""").fetchall()
    found: dict[str, list[dict[str, Any]]] = {}
    for trace_id, *values in rows:
        issue = {field: value for field, value in zip(_FIELDS, values, strict=True) if value}
        found.setdefault(trace_id, []).append(issue)
    return found
