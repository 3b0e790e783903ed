"""What is written when a label is removed, or a labelled trace gets ground truth."""

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.arrow import as_table
from spanscore.storage.rows import ReportRow
from spanscore.traces.transcripts import SESSION_TURNS

# The status of a row that takes a label's place, in the lake too, and is shown nowhere.
REMOVED = "removed"


def delete_replaced(cursor: Cursor, removals: list[ReportRow]) -> None:
    """Before the removals are stored. So nothing is left of a label, its note or earlier ones."""
    if not removals:
        return
    with as_table(cursor, removals):
        cursor.execute("""
            DELETE FROM private.reports WHERE rowid IN (
                SELECT arrival FROM private.reports_with_roles r
                JOIN batch b USING (trace_id, name, source)
                LEFT JOIN (SELECT trace_id, root_span_id AS root FROM private.traces)
                    USING (trace_id)
                WHERE r.author IS NOT DISTINCT FROM b.author
                    AND slot = coalesce(b.role, private.role_by_name(name))
                    AND coalesce(r.span_id, root, '') = coalesce(b.span_id, root, '')
            )""")


def keep_reviewed(cursor: Cursor, after: int) -> None:
    """Copies the verdicts that reviewers judged, before ground truth after a `seq` changes them.

    Scores that quote other turns are left out, since a deleted turn's words must go with it.
    """
    cursor.execute(f"""
        INSERT INTO private.reviewed_scores BY NAME
        WITH posted AS (FROM private.expectations WHERE seq > {after}), changed AS (
            SELECT trace_key FROM posted UNION
            SELECT trace_key FROM private.traces SEMI JOIN posted USING (question_key)
        ), reviewed AS (
            SELECT trace_id FROM private.reports_with_roles
            WHERE role = 'reviewer' AND status = 'scored'
            UNION SELECT trace_id FROM private.queue_items
        )
        SELECT trace_key, trace_id, span_id, name, version, status, score, passed, label,
            explanation, with_reference
        FROM private.scores SEMI JOIN changed USING (trace_key) SEMI JOIN reviewed USING (trace_id)
        ANTI JOIN private.reviewed_scores USING (trace_key, name)
        WHERE status = 'scored' AND next_turn IS NULL
            AND NOT contains(coalesce(metrics, '{{}}'), '"{SESSION_TURNS}"')""")
