"""Writes what was derived. New results replace old ones in one commit, so none counts twice."""

from collections.abc import Collection
from typing import Any

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import journal
from spanscore.storage.arrow import append, as_table
from spanscore.storage.export.whole_results import restore
from spanscore.storage.inbox import START_TIME
from spanscore.storage.issues import dismissals
from spanscore.storage.rows import PendingRow, Results, ScoreRow
from spanscore.storage.scoring import next_turns, sessions
from spanscore.storage.scoring.work import note_progress, wanted

_SAME_TRACE = "t.trace_key = b.trace_key AND t.trace_id = b.trace_id"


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
    if again:
        # A slow evaluator's score stands until its lane replaces it.
        waiting = overtaken | {(row.trace_id, row.name) for row in results.pending}
        waiting |= {(row.trace_id, row.name) for row in results.noted_turns}
        # An experiment's scores came with it, and are not made again here.
        offline = [row.trace_id for row in results.traces if row.experiment_id]
        with as_table(cursor, wanted(again)):
            cursor.execute(
                f"DELETE FROM private.scores t USING batch b WHERE {_SAME_TRACE} "
                "AND name IN ?::VARCHAR[] AND t.trace_id || name NOT IN ?::VARCHAR[] "
                "AND t.trace_id NOT IN ?::VARCHAR[]",
                [names, [t + name for t, name in waiting if t in again], offline],
            )
    for table in ("tool_calls", "model_calls", "documents", "reports", "pending", "noted_turns"):
        append(cursor, table, getattr(results, table))
    append(cursor, "scores", [s for s in results.scores if (s.trace_id, s.name) not in overtaken])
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
    finished = current.keys() - {(r.trace_id, r.name) for r in pending if r.parked_at is None}
    spent = {}
    if replaced := [row for row in done if (row.trace_id, row.name) in finished]:
        with as_table(cursor, replaced):
            old = cursor.execute(
                f"DELETE FROM private.scores t USING batch b WHERE {_SAME_TRACE} "
                "AND t.name = b.name RETURNING t.trace_id, t.span_id, t.name, "
                "t.input_tokens, t.output_tokens, t.cost"
            )
            spent = {row[:3]: row[3:] for row in old.fetchall() if row[3]}
    scores = [row for row in results.scores if (row.trace_id, row.name) in finished]
    append(cursor, "scores", [_with_spending(row, spent) for row in scores])
    dismissals.apply(cursor, {row.trace_id for row in scores if row.passed is False})
    append(cursor, "pending", pending)
    outdated = sessions.keep_latest(cursor, scores)
    journal.note(cursor, [*outdated, *(trace_id for trace_id, _ in finished)], "scored")


def _with_spending(row: ScoreRow, spent: dict[tuple[Any, ...], tuple[Any, ...]]) -> ScoreRow:
    """A verdict that comes again from the judge's cache keeps what it cost the first time."""
    if row.input_tokens == 0 and (old := spent.get((row.trace_id, row.span_id, row.name))):
        return row._replace(input_tokens=old[0], output_tokens=old[1], cost=old[2])
    return row
