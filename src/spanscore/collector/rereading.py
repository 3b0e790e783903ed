"""Stored traces, read again as the evaluators saw them, with no score or label in them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import orjson
from duckdb import DuckDBPyConnection as Cursor

from spanscore.collector.scoring import derive
from spanscore.storage import work
from spanscore.storage.rows import QuestionContext, StoredTrace
from spanscore.traces.assembly import assemble
from spanscore.traces.expected import question_key, read_expected
from spanscore.traces.model import Trace


@dataclass(slots=True)
class Reread:
    """Unlike a `Trace`, this can travel as JSON."""

    stored: StoredTrace
    context: QuestionContext | None = None

    def trace(self) -> Trace:
        trace = assemble(derive.spans_of(self.stored))
        by_question, trace.fewest_calls = self.context or ([], None)
        posted = map(orjson.loads, by_question + self.stored.expectations)
        trace.expected = read_expected(trace.spans, posted)
        return trace


def reread(cursor: Cursor, trace_ids: Collection[str]) -> Iterator[Reread]:
    """Leaves out those that are not there, or cannot be read."""
    known = work.assembled(cursor, trace_ids) if trace_ids else {}
    waiting = [StoredTrace(trace_id, it.first_seq, it.revision) for trace_id, it in known.items()]
    while waiting:
        loaded = work.load(cursor, waiting)
        del waiting[: len(loaded)]
        readable = {it.trace_id: (it, key) for it in loaded if (key := _question(it)) is not None}
        questions = {trace_id: key for trace_id, (_, key) in readable.items() if key}
        contexts = work.question_contexts(cursor, questions, with_runs=True)
        yield from (Reread(it, contexts.get(it.trace_id)) for it, _ in readable.values())


def _question(stored: StoredTrace) -> str | None:
    """The key of the trace's question, which may be empty. None if it cannot be read."""
    if stored.oversized or not stored.spans:
        return None
    try:
        asked = assemble(derive.spans_of(stored)).input
    except Exception:
        # The scoring loop has recorded why, in `traces.error`.
        return None
    return question_key(asked) if asked else ""
