"""Finds traces by id, session or user, and deletes them from every table."""

import json
from collections import Counter
from collections.abc import Collection

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import journal
from spanscore.storage.arrow import as_table
from spanscore.storage.experiments import delete_if_empty
from spanscore.storage.scoring import sessions
from spanscore.storage.scoring.work import wanted
from spanscore.storage.upkeep import quoted_turns


def with_ids(cursor: Cursor, trace_ids: list[str]) -> set[str]:
    """Those of which anything is stored, be it only a label."""
    stored = " UNION ALL ".join(
        f"SELECT trace_id FROM private.{table} SEMI JOIN batch USING ({column})"
        for table, column in _trace_tables(cursor).items()
        if table != "journal"
    )
    with as_table(cursor, wanted(trace_ids)):
        return _ids(cursor.execute(f"SELECT DISTINCT trace_id FROM ({stored})"))


def with_ids_in_lake(cursor: Cursor, trace_ids: list[str]) -> set[str]:
    return _ids(cursor.execute("SELECT trace_id FROM traces WHERE trace_id IN ?", [trace_ids]))


def of_sessions(cursor: Cursor, session_ids: list[str], *, in_lake: bool) -> set[str]:
    query = " UNION ".join(
        f"SELECT trace_id FROM {'' if in_lake else 'private.'}{table} WHERE session_id IN $ids"
        for table in ("spans", "traces")
    )
    return _ids(cursor.execute(query, {"ids": session_ids}))


def of_users(
    cursor: Cursor, user_ids: list[str], keys: Collection[str], *, in_lake: bool
) -> set[str]:
    """Looks in spans, log records and their resources, and in OpenInference's `metadata`."""
    pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in keys]
    # MLflow writes every attribute as JSON.
    spellings = [*user_ids, *(json.dumps(user, ensure_ascii=False) for user in user_ids)]
    metadata = "try_cast(json_extract_string(attributes, '/metadata') AS JSON)"
    names_user = " OR ".join(
        f"list_has_any(json_extract_string({column}, $pointers), $users)"
        for column in ("attributes", "resource", metadata)
    )
    query = " UNION ".join(
        f"SELECT trace_id FROM {table} WHERE trace_id IS NOT NULL AND ({names_user})"
        for table in (["spans"] if in_lake else ["private.spans", "private.logs"])
    )
    return _ids(cursor.execute(query, {"pointers": pointers, "users": spellings}))


def delete(cursor: Cursor, trace_ids: Collection[str], *, everywhere: bool) -> Counter[str]:
    """Returns the rows deleted from each table. `everywhere` tells the journal's readers too."""
    deleted: Counter[str] = Counter()
    tables, labelled = _trace_tables(cursor), set[str]()
    with as_table(cursor, wanted(trace_ids)):
        cursor.execute(
            "DELETE FROM private.journal j USING batch b WHERE "
            "j.trace_key = b.trace_key AND change <> 'erased'"
        )
        if everywhere:
            cursor.execute("""
                INSERT INTO private.journal (trace_key, trace_id, change, start_time)
                SELECT trace_key, b.trace_id, 'erased', start_time
                FROM batch b LEFT JOIN private.traces USING (trace_key)""")
            labelled = _ids(
                cursor.execute(
                    "DELETE FROM private.reports r USING batch b "
                    "WHERE carrier_key = b.trace_key RETURNING r.trace_id"
                )
            )
        runs = cursor.execute(
            "SELECT DISTINCT experiment_id FROM private.experiment_rows "
            "SEMI JOIN batch USING (trace_id)"
        ).fetchall()
        quoted_turns.note_gaps(cursor)
        withdrawn = sessions.withdraw(cursor) if everywhere else set()
        quoted_turns.unquote_sessions(cursor, withdrawn)
        for table, column in tables.items():
            if table != "journal":
                [(deleted[table],)] = cursor.execute(
                    f"DELETE FROM private.{table} t USING batch b WHERE t.{column} = b.{column}"
                ).fetchall()
        unquoted = quoted_turns.unquote(cursor, keep_verdicts=not everywhere)
    delete_if_empty(cursor, [experiment_id for (experiment_id,) in runs])
    journal.note(cursor, labelled - set(trace_ids), "labelled")
    journal.note(cursor, unquoted | withdrawn if everywhere else (), "unquoted")
    return deleted


def _trace_tables(cursor: Cursor) -> dict[str, str]:
    """Read from the catalogue, so that no table can be forgotten. Keys are quicker than ids."""
    rows = cursor.execute("""
        SELECT table_name, max(column_name)
        FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid, database_oid)
        WHERE database_name = 'store' AND schema_name = 'private'
            AND column_name IN ('trace_id', 'trace_key')
        GROUP BY table_name""")
    return dict(rows.fetchall())


def _ids(result: Cursor) -> set[str]:
    return {trace_id for (trace_id,) in result.fetchall()}
