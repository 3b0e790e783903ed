"""Keeps each score that reads a session's next turn in step with that turn.

Such a score notes in `next_turn` what it read: a turn's key, or why there was none. It is queued
again whenever that no longer holds, so the order in which traces come or are scored is no matter.
"""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.arrow import as_table
from spanscore.storage.read_back import StoredTrace
from spanscore.storage.rows import ScoreRow, trace_key
from spanscore.storage.scoring.work import FIRST_SLOW_LANE, assembled, wanted
from spanscore.traces.turns import AWAITED, NO_NEXT_TURN, REACH, Turn, next_turn

# By trace id: the next turn, or why there is none.
NextTurns = dict[str, Turn | str]

_NEAR = f"""
WITH sessions AS (
    SELECT row_number() OVER () AS number, session_id, service, min(start_ns) AS first_ns
    FROM private.traces SEMI JOIN batch USING (trace_key)
    WHERE question_keys IS NOT NULL GROUP BY session_id, service
), whole AS MATERIALIZED (
    SELECT number, first_ns, start_ns, trace_key, trace_id, first_seq, question_keys, answer_key
    FROM private.traces t JOIN sessions s
        ON t.session_id = s.session_id AND t.service IS NOT DISTINCT FROM s.service
    WHERE question_keys IS NOT NULL
), stored AS MATERIALIZED (
    -- An agent may give all its traces one session id, and they must not all be sorted.
    FROM whole JOIN (
        SELECT number, max(start_ns, {REACH}) FILTER (start_ns < first_ns)[-1] AS since_ns
        FROM whole GROUP BY number
    ) USING (number) WHERE start_ns >= coalesce(since_ns, 0)
), turns AS (
    SELECT *, trace_key IN (SELECT trace_key FROM batch) AS is_wanted FROM stored
    UNION ALL BY NAME
    SELECT number, d.start_ns, d.first_seq, false AS is_wanted
    FROM private.deleted_turns d JOIN stored USING (trace_key)
    WHERE deleted_key NOT IN (SELECT trace_key FROM stored)
)
SELECT number,
    bool_or(is_wanted) OVER (session ROWS BETWEEN CURRENT ROW AND {REACH} FOLLOWING),
    trace_id, first_seq, question_keys, answer_key
FROM turns WINDOW session AS (PARTITION BY number ORDER BY start_ns, first_seq)
QUALIFY bool_or(is_wanted) OVER (session ROWS BETWEEN {REACH} PRECEDING AND {REACH} FOLLOWING)
ORDER BY number, start_ns, first_seq"""


class _Due(NamedTuple):
    trace_key: int
    name: str


def around(cursor: Cursor, trace_ids: Collection[str]) -> NextTurns:
    """Of these traces, and of the earlier ones whose next turn they may decide."""
    if not trace_ids:
        return {}
    with as_table(cursor, wanted(trace_ids)):
        rows = cursor.execute(_NEAR).fetchall()
    found = {}
    for _, group in groupby(rows, key=lambda row: row[0]):
        session = list(group)
        turns = [Turn(*row[2:]) for row in session]
        for n, (row, turn) in enumerate(zip(session, turns, strict=True), 1):
            if row[1] and turn.questions is not None:
                found[turn.trace_id] = next_turn(turn, turns[n : n + REACH])
    return found


def fill_in(cursor: Cursor, traces: Sequence[StoredTrace]) -> None:
    """Gives each trace its next turn, as of one moment."""
    if not traces:
        return
    cursor.begin()
    current = around(cursor, [trace.trace_id for trace in traces])
    turns = {t.trace_id: it for t in traces if isinstance(it := current.get(t.trace_id), Turn)}
    texts = _texts(cursor, list(turns.values()))
    cursor.commit()
    for trace in traces:
        trace.next_turn = _key(current, trace.trace_id)
        if turn := turns.get(trace.trace_id):
            trace.next_texts = texts[turn.trace_id]


def overtaken(scores: Sequence[ScoreRow], current: NextTurns) -> set[tuple[str, str]]:
    """The trace id and name of each new score that did not read the next turn as it is now."""
    return {
        (row.trace_id, row.name)
        for row in scores
        if row.next_turn not in (None, _key(current, row.trace_id))
    }


def outdated(cursor: Cursor, current: NextTurns, names: list[str]) -> set[tuple[str, str]]:
    """The same for stored scores of these names that are not queued yet."""
    if not current:
        return set()
    with as_table(cursor, wanted(current)):
        rows = cursor.execute(
            """SELECT trace_id, name, next_turn FROM private.scores
            SEMI JOIN batch USING (trace_key) ANTI JOIN private.pending USING (trace_key, name)
            WHERE next_turn IS NOT NULL AND name IN ?::VARCHAR[]""",
            [names],
        ).fetchall()
    read = {(t, name): key.split()[0] for t, name, key in rows if key != _key(current, t)}
    # A verdict stands if its next turn has expired, or has yet to be imported.
    others = set(read.values()) - NO_NEXT_TURN.keys()
    absent = others - assembled(cursor, others).keys() if others else set()
    return {score for score, turn in read.items() if turn not in absent}


def enqueue(cursor: Cursor, scores: Collection[tuple[str, str]], revision: int) -> None:
    """With the `revision` of the input that called for it, so that a flush waits for the work."""
    if not scores:
        return
    with as_table(cursor, [_Due(trace_key(trace_id), name) for trace_id, name in scores]):
        cursor.execute(f"""
            INSERT INTO private.pending (trace_key, trace_id, name, lane, first_seq, revision)
            SELECT trace_key, trace_id, b.name, {FIRST_SLOW_LANE}, first_seq, {revision}
            FROM batch b JOIN private.traces USING (trace_key)""")


def _key(current: NextTurns, trace_id: str) -> str:
    found = current.get(trace_id, AWAITED)
    return found.key if isinstance(found, Turn) else found


def _texts(cursor: Cursor, turns: list[Turn]) -> dict[str, list[str]]:
    """Each turn's question, and its answer if it has one."""
    if not turns:
        return {}
    seqs = [turn.first_seq for turn in turns]
    with as_table(cursor, wanted(turn.trace_id for turn in turns)):
        rows = cursor.execute(f"""
            SELECT trace_id, input, output FROM private.traces SEMI JOIN batch USING (trace_key)
            WHERE first_seq BETWEEN {min(seqs)} AND {max(seqs)}""").fetchall()
    return {trace_id: list(filter(None, texts)) for trace_id, *texts in rows}
