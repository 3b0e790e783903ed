"""Scores of whole conversations: when they are due, what they read, and where they stay.

Each new turn is noted in `noted_turns`. Once its session is quiet, the session's latest turn is
queued. Until then nothing is pending, so nothing waits for the score or counts it as a backlog.
"""

from collections.abc import Collection, Sequence
from itertools import accumulate

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.arrow import as_table
from spanscore.storage.read_back import StoredCall, StoredTrace, StoredTurn
from spanscore.storage.rows import ScoreRow
from spanscore.storage.scoring.work import FIRST_SLOW_LANE, wanted
from spanscore.traces.transcripts import SESSION_TURNS

# What is read of a long session: its latest turns and calls together, and of each text.
_MOST_STEPS, _MOST_CHARACTERS = 1000, 20_000
# A trace with neither question nor answer is the latest turn only if the session has no other.
_ORDER = "(question_keys IS NOT NULL, start_ns, first_seq)"
_TURNS = "(FROM private.traces WHERE listed AND experiment_id IS NULL AND session_id IS NOT NULL)"
_OF_BATCH = f"""(FROM {_TURNS} WHERE session_id IN (
    SELECT session_id FROM private.traces SEMI JOIN batch USING (trace_key)))"""
_DUE = """SELECT session_id FROM private.noted_turns GROUP BY session_id
    HAVING max(noted_at) <= $quiet_since OR min(revision) <= $through"""
_MARK = f'"{SESSION_TURNS}"'


def any_due(cursor: Cursor, quiet_since: float, through: int) -> bool:
    """Whether a session has had no turn since a time, or has a noted turn up to a `seq`."""
    found = cursor.execute(f"{_DUE} LIMIT 1", {"quiet_since": quiet_since, "through": through})
    return bool(found.fetchall())


def enqueue_due(quiet_since: float, through: int, cursor: Cursor) -> None:
    due = {"quiet_since": quiet_since, "through": through}
    _enqueue(cursor, f"FROM private.noted_turns WHERE session_id IN ({_DUE})", due)
    cursor.execute(f"DELETE FROM private.noted_turns WHERE session_id IN ({_DUE})", due)


def fill_in(cursor: Cursor, traces: Sequence[StoredTrace], *, latest_only: bool) -> None:
    """Says whether each trace is its session's latest turn, and gives it the earlier ones."""
    if not (by_id := {trace.trace_id: trace for trace in traces}):
        return
    cursor.begin()
    with as_table(cursor, wanted(by_id)):
        rows = cursor.execute(f"""
            WITH turns AS MATERIALIZED (
                SELECT session_id, trace_id, call_count,
                    row_number() OVER (session ORDER BY {_ORDER} DESC) AS place,
                    count(question_keys) OVER session AS with_text
                FROM {_OF_BATCH} WINDOW session AS (PARTITION BY session_id)
            )
            SELECT own.trace_id, own.place = 1, greatest(0, own.with_text - own.place),
                list((t.trace_id, t.call_count) ORDER BY t.place) FILTER (t.place IS NOT NULL)
            FROM (FROM turns SEMI JOIN batch USING (trace_id)) own
            LEFT JOIN turns t ON t.session_id = own.session_id
                AND t.place BETWEEN own.place + 1 AND least(own.place + {_MOST_STEPS}, t.with_text)
                AND (own.place = 1 OR NOT {latest_only})
            GROUP BY ALL""").fetchall()
    earlier = {trace_id: _within_reach(turns or []) for trace_id, *_, turns in rows}
    texts = _read(cursor, {turn for turns in earlier.values() for turn in turns})
    cursor.commit()
    for trace_id, is_latest, count, _ in rows:
        trace = by_id[trace_id]
        trace.earlier_turns = [texts[turn] for turn in reversed(earlier[trace_id])]
        trace.is_latest_turn, trace.turns_left_out = is_latest, count - len(trace.earlier_turns)


def keep_latest(cursor: Cursor, scores: Sequence[ScoreRow]) -> set[str]:
    """Leaves a session one row of each new score of it. Returns the traces that lost theirs."""
    if not (whole := [row for row in scores if _MARK in (row.metrics or "")]):
        return set()
    with as_table(cursor, whole):
        rows = cursor.execute(f"""
            DELETE FROM private.scores s USING (
                SELECT trace_key, r.name FROM private.scores r JOIN {_OF_BATCH} USING (trace_key)
                WHERE r.name IN (SELECT name FROM batch)
                QUALIFY rank() OVER (PARTITION BY session_id, r.name ORDER BY {_ORDER} DESC) > 1
            ) old WHERE s.trace_key = old.trace_key AND s.name = old.name RETURNING s.trace_id""")
        return {trace_id for (trace_id,) in rows.fetchall()}


def withdraw(cursor: Cursor) -> set[str]:
    """Before the traces in `batch` are erased, since their sessions' scores may quote them.

    Those scores are deleted and queued again. Returns the traces that had them.
    """
    others = f"(FROM {_OF_BATCH} ANTI JOIN batch USING (trace_key))"
    quoting = f"""FROM private.scores
        WHERE contains(metrics, '{_MARK}') AND trace_key IN (SELECT trace_key FROM {others})"""
    scores = f"SELECT session_id, s.name FROM ({quoting}) s JOIN {others} USING (trace_key)"
    _enqueue(cursor, scores, {}, others)
    return {t for (t,) in cursor.execute(f"DELETE {quoting} RETURNING trace_id").fetchall()}


def _enqueue(cursor: Cursor, scores: str, values: dict[str, float], turns: str = _TURNS) -> None:
    """`scores` is a query for `session_id` and `name`."""
    cursor.execute(
        f"""INSERT INTO private.pending (trace_key, trace_id, name, lane, first_seq, revision)
        SELECT trace_key, trace_id, name, {FIRST_SLOW_LANE}, first_seq, revision FROM (
            SELECT trace_key, trace_id, due.name, first_seq, revision
            FROM {turns} JOIN (SELECT DISTINCT session_id, name FROM ({scores})) due
                USING (session_id)
            QUALIFY row_number() OVER (PARTITION BY session_id, due.name ORDER BY {_ORDER} DESC) = 1
        ) ANTI JOIN private.pending USING (trace_key, name)""",
        values,
    )


def _within_reach(turns: list[tuple[str, int]]) -> list[str]:
    """Of trace ids with their numbers of calls, the latest first."""
    steps = accumulate(1 + calls for _, calls in turns)
    return [trace_id for (trace_id, _), n in zip(turns, steps, strict=True) if n <= _MOST_STEPS]


def _read(cursor: Cursor, trace_ids: Collection[str]) -> dict[str, StoredTurn]:
    if not trace_ids:
        return {}
    most = _MOST_CHARACTERS
    with as_table(cursor, wanted(trace_ids)):
        turns = cursor.execute(f"""
            SELECT trace_id, left(input, {most}), left(output, {most}),
                coalesce(greatest(length(input), length(output)) > {most}, false)
            FROM private.traces SEMI JOIN batch USING (trace_key)""").fetchall()
        calls = cursor.execute(f"""
            SELECT trace_id, name, left(arguments, {most}), call_id, left(result, {most}), error,
                coalesce(greatest(length(arguments), length(result)) > {most}, false)
            FROM private.tool_calls SEMI JOIN batch USING (trace_key)
            ORDER BY position""").fetchall()
    found = {trace_id: StoredTurn(asked, said, cut, []) for trace_id, asked, said, cut in turns}
    for trace_id, *call in calls:
        found[trace_id].calls.append(StoredCall(*call))
    return found
