"""Writes what was derived. New results replace old ones in one commit, so none counts twice."""

from collections.abc import Collection
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import journal
from spanscore.storage.arrow import append, as_table
from spanscore.storage.export.whole_results import restore
from spanscore.storage.inbox import START_TIME
from spanscore.storage.issues import dismissals
from spanscore.storage.rows import PendingRow, Results, ScoreRow, trace_key
from spanscore.storage.scoring import next_turns, sessions
from spanscore.storage.scoring.work import note_progress, wanted

_SAME_TRACE = "t.trace_key = b.trace_key AND t.trace_id = b.trace_id"
# By trace, span and name: the judge's tokens in and out, and their cost.
_Spent = dict[tuple[Any, ...], tuple[Any, ...]]


class _Named(NamedTuple):
    trace_key: int
    trace_id: str
    name: str


def save_assembled(
    results: Results, again: Collection[str], names: list[str], through: int, cursor: Cursor
) -> None:
    """`again` are the traces that had been assembled before, and `names` the evaluators in use."""
    # A late span may move a trace to another session, or another place in its own.
    changed = set(next_turns.around(cursor, again))
    if again:
        with as_table(cursor, wanted(again)):
            for table in ("traces", "tool_calls", "model_calls", "documents", "pending"):
                cursor.execute(f"DELETE FROM private.{table} t USING batch b WHERE {_SAME_TRACE}")
            cursor.execute(
                "DELETE FROM private.reports USING batch b "
                "WHERE carrier_key = b.trace_key AND carrier_id = b.trace_id"
            )
    append(cursor, "traces", results.traces, START_TIME)
    changed |= {row.trace_id for row in results.traces if row.question_keys is not None}
    current = next_turns.around(cursor, changed)
    overtaken = next_turns.overtaken(results.scores, current)
    pending = [r for r in results.pending if (r.trace_id, r.name) not in overtaken]
    spent = {}
    if again:
        # A slow evaluator's score stands until its lane replaces it.
        waiting = overtaken | {(row.trace_id, row.name) for row in pending if not row.stage}
        waiting |= {(row.trace_id, row.name) for row in results.noted_turns}
        # An experiment's scores came with it, and are not made again here.
        offline = [row.trace_id for row in results.traces if row.experiment_id]
        with as_table(cursor, wanted(again)):
            spent = _delete_scores(
                cursor,
                "name IN ?::VARCHAR[] AND t.trace_id || name NOT IN ?::VARCHAR[] "
                "AND t.trace_id NOT IN ?::VARCHAR[]",
                [names, [t + name for t, name in waiting if t in again], offline],
            )
    for table in ("tool_calls", "model_calls", "documents", "reports", "noted_turns"):
        append(cursor, table, getattr(results, table))
    append(cursor, "pending", pending)
    scores = [row for row in results.scores if (row.trace_id, row.name) not in overtaken]
    append(cursor, "scores", _with_spending(scores, spent, pending) if spent else scores)
    restore(cursor, results.restored)
    written = {row.trace_id for row in results.traces} | {row.trace_id for row in results.reports}
    dismissals.apply(cursor, written, only_new=not results.restored)
    due = overtaken | next_turns.outdated(cursor, current, names)
    next_turns.enqueue(cursor, due, max((row.revision for row in results.traces), default=0))
    journal.note(cursor, (row.trace_id for row in results.traces), "assembled")
    journal.note(
        cursor, (r.trace_id for r in results.reports if r.trace_id != r.carrier_id), "labelled"
    )
    note_progress(through, cursor)


def save_scored(results: Results, done: list[PendingRow], cursor: Cursor) -> None:
    """Work on a trace that has since been assembled again is out of date, and is dropped.

    Work whose next turn has changed meanwhile stays in the queue.
    """
    turns = next_turns.around(cursor, {row.trace_id for row in results.scores if row.next_turn})
    overtaken = next_turns.overtaken(results.scores, turns)
    queued = {(row.trace_id, row.name) for row in done}
    if not (done := [row for row in done if (row.trace_id, row.name) not in overtaken]):
        return
    with as_table(cursor, done):
        taken = cursor.execute(
            f"DELETE FROM private.pending t USING batch b WHERE {_SAME_TRACE} "
            "AND t.name = b.name AND t.revision = b.revision "
            "RETURNING t.trace_id, t.name, t.revision"
        )
        current = {(trace_id, name): revision for trace_id, name, revision in taken.fetchall()}
    pending = [
        row._replace(revision=current[row.trace_id, row.name])
        for row in results.pending
        if (row.trace_id, row.name) in current
    ]
    finished = current.keys() - {(r.trace_id, r.name) for r in pending if not _has_scores(r)}
    # A review may overrule a score that was not queued for it.
    reviewed = {r.trace_id for r in done if r.stage and (r.trace_id, r.name) in current}
    finished |= {(r.trace_id, r.name) for r in results.scores if r.trace_id in reviewed} - queued
    spent = {}
    if finished:
        with as_table(cursor, [_Named(trace_key(t), t, name) for t, name in finished]):
            spent = _delete_scores(cursor, "t.name = b.name", [])
    scores = [row for row in results.scores if (row.trace_id, row.name) in finished]
    append(cursor, "scores", _with_spending(scores, spent, [*done, *pending]))
    dismissals.apply(cursor, {row.trace_id for row in scores if row.passed is False})
    append(cursor, "pending", pending)
    outdated = sessions.keep_latest(cursor, scores)
    journal.note(cursor, [*outdated, *(trace_id for trace_id, _ in finished)], "scored")


def stored_scores(cursor: Cursor, trace_ids: Collection[str]) -> list[ScoreRow]:
    if not trace_ids:
        return []
    columns = ", ".join(ScoreRow._fields)
    with as_table(cursor, wanted(trace_ids)):
        query = f"SELECT {columns} FROM private.scores SEMI JOIN batch USING (trace_key, trace_id)"
        return list(map(ScoreRow._make, cursor.execute(query).fetchall()))


def _has_scores(row: PendingRow) -> bool:
    return row.parked_at is not None or row.stage is not None


def _delete_scores(cursor: Cursor, condition: str, values: list[Any]) -> _Spent:
    """Of the traces in `batch`."""
    old = cursor.execute(
        f"DELETE FROM private.scores t USING batch b WHERE {_SAME_TRACE} AND {condition} "
        "RETURNING t.trace_id, t.span_id, t.name, t.input_tokens, t.output_tokens, t.cost",
        values,
    )
    return {row[:3]: row[3:] for row in old.fetchall() if row[3]}


def _with_spending(rows: list[ScoreRow], spent: _Spent, work: list[PendingRow]) -> list[ScoreRow]:
    """A verdict from the judge's cache keeps its first cost, as do the steps on the way to it."""
    staged = {row.trace_id for row in work if row.stage}

    def kept(row: ScoreRow) -> ScoreRow:
        is_free = row.input_tokens == 0 or (row.input_tokens is None and row.trace_id in staged)
        if is_free and (old := spent.get((row.trace_id, row.span_id, row.name))):
            return row._replace(input_tokens=old[0], output_tokens=old[1], cost=old[2])
        return row

    return list(map(kept, rows))
