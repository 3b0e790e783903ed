"""What deleting a trace means for the other turns, whose scores may quote it."""

from collections.abc import Collection

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.quotes import literal
from spanscore.storage.rows import trace_key
from spanscore.traces.reported import OWN_PREFIX
from spanscore.traces.transcripts import SESSION_TURNS
from spanscore.traces.turns import MISSING, NO_NEXT_TURN

_READ_FROM_BATCH = "left({}, 32) IN (SELECT trace_id FROM batch)"
_SKIP = f"""'skipped' AS status, 'code' AS source, {literal(NO_NEXT_TURN[MISSING])} AS explanation,
    NULL AS score, NULL AS passed, NULL AS label, NULL AS metrics, NULL AS fault, NULL AS subject,
    false AS uncertain, false AS dismissed, '{MISSING}' AS next_turn, now() AS created_at"""
# No trace has this id, so the verdict stands.
_VERDICT_ALONE = f"""'The next turn, which this verdict rests on, has expired.' AS explanation,
    '{"0" * 32}' AS next_turn"""


def note_gaps(cursor: Cursor) -> None:
    """Before the traces in `batch` go. Or the turn after a gap would be taken for the next."""
    cursor.execute("""
        INSERT INTO private.deleted_turns
        WITH turns AS NOT MATERIALIZED (
            SELECT trace_key, trace_id, session_id, coalesce(service, '') AS service, start_ns,
                first_seq
            FROM private.traces WHERE question_keys IS NOT NULL
        ), gone AS (FROM turns SEMI JOIN batch USING (trace_key)),
        kept AS (FROM turns SEMI JOIN gone USING (session_id) ANTI JOIN batch USING (trace_key))
        SELECT kept.trace_key, kept.trace_id, gone.trace_key, gone.start_ns, gone.first_seq
        FROM gone ASOF JOIN kept USING (session_id, service, start_ns)""")


def unquote(cursor: Cursor, *, keep_verdicts: bool) -> set[str]:
    """After the traces in `batch` have gone. Returns the traces whose scores had read them."""
    quoting = f"FROM private.scores WHERE {_READ_FROM_BATCH.format('next_turn')}"
    rows = cursor.execute(f"SELECT trace_id {quoting}").fetchall()
    if not rows:
        return set()
    changes = _VERDICT_ALONE if keep_verdicts else _SKIP
    cursor.execute(f"INSERT INTO private.scores SELECT * REPLACE ({changes}) {quoting}")
    cursor.execute(f"DELETE {quoting}")
    ids = [trace_id for (trace_id,) in rows]
    _unquote_copies(cursor, ids, _READ_FROM_BATCH.format(f"attributes->>'{OWN_PREFIX}next_turn'"))
    return set(ids)


def unquote_sessions(cursor: Cursor, trace_ids: Collection[str]) -> None:
    """For traces whose scores of a whole session were withdrawn."""
    if trace_ids:
        is_whole = f"contains(attributes->>'{OWN_PREFIX}metrics', '{SESSION_TURNS}')"
        _unquote_copies(cursor, list(trace_ids), is_whole)


def _unquote_copies(cursor: Cursor, ids: list[str], read: str) -> None:
    """Alerts and issues may hold a score's words, and an import has them in a record and a span.

    `read` is the condition on such a record.
    """
    for table in ("alert_examples", "reasons"):
        cursor.execute(f"DELETE FROM private.{table} WHERE trace_id IN ?::VARCHAR[]", [ids])
    keys = f"trace_key IN ({', '.join(str(trace_key(trace_id)) for trace_id in ids)})"
    names = cursor.execute(
        f"DELETE FROM private.logs WHERE {keys} AND {read} "
        "RETURNING attributes->>'gen_ai.evaluation.name'"
    ).fetchall()
    for (name,) in set(names):
        cursor.execute(
            f"""UPDATE private.spans
            SET attributes = json_merge_patch(attributes, json_object($key, NULL))
            WHERE {keys} AND $key IN json_keys(attributes)""",
            {"key": f"eval.{name}.explanation"},
        )
