"""From stored rows to a `Trace`, as evaluators see it: with no score or label in it."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import orjson
from duckdb import DuckDBPyConnection as Cursor

from spanscore.scoring.repeated_values import RepeatedValues
from spanscore.storage.packing import whole_spans
from spanscore.storage.read_back import QuestionContext, StoredSpan, StoredTrace, StoredTurn
from spanscore.storage.scoring import next_turns, sessions, work
from spanscore.traces.assembly import assemble
from spanscore.traces.expected import read_expected
from spanscore.traces.history import key_of
from spanscore.traces.jsontext import loads, without_data_uris
from spanscore.traces.model import EarlierTurn, Event, Message, Span, ToolCall, Trace
from spanscore.traces.origins import Origin, origin_of
from spanscore.traces.tool_kinds import ToolKinds


def read_trace(stored: StoredTrace, tools: ToolKinds) -> Trace:
    """With the ground truth of its spans, and what was posted for its id."""
    trace = tools.assemble(spans_of(stored))
    add_context(trace, stored, None)
    trace.next_messages = list(map(Message, ("user", "assistant"), stored.next_texts)) or None
    trace.earlier_turns = list(map(_earlier, stored.earlier_turns))
    trace.turns_left_out = stored.turns_left_out
    return trace


def add_context(trace: Trace, stored: StoredTrace, context: QuestionContext | None) -> None:
    """Adds what is known about the trace's question, which only the database can tell."""
    by_question, trace.fewest_calls = context or ([], None)
    posted = map(orjson.loads, by_question + stored.expectations)
    trace.expected = read_expected(trace.spans, posted)


@dataclass(slots=True)
class PortableTrace:
    """Unlike a `Trace`, this can travel as JSON."""

    stored: StoredTrace
    context: QuestionContext | None = None

    def trace(self, tools: ToolKinds) -> Trace:
        trace = read_trace(self.stored, tools)
        add_context(trace, self.stored, self.context)
        return trace


def load_traces(
    cursor: Cursor, trace_ids: Collection[str], *, with_sessions: bool = False
) -> Iterator[PortableTrace]:
    """Leaves out the traces that are not there, or cannot be read."""
    known = work.assembled(cursor, trace_ids) if trace_ids else {}
    waiting = [StoredTrace(trace_id, it.first_seq, it.revision) for trace_id, it in known.items()]
    while waiting:
        loaded = work.load(cursor, waiting)
        del waiting[: len(loaded)]
        next_turns.fill_in(cursor, loaded)
        sessions.fill_in(cursor, loaded if with_sessions else [], latest_only=False)
        readable = {it.trace_id: (it, key) for it in loaded if (key := _question(it)) is not None}
        questions = {trace_id: key for trace_id, (_, key) in readable.items() if key}
        contexts = work.question_contexts(cursor, questions, with_runs=True)
        yield from (PortableTrace(it, contexts.get(it.trace_id)) for it, _ in readable.values())


def _question(stored: StoredTrace) -> str | None:
    """The key of the trace's question, which may be empty. None if it cannot be read."""
    if stored.oversized or not stored.spans:
        return None
    try:
        return key_of(assemble(spans_of(stored))) or ""
    except Exception:
        # The scoring loop has recorded why, in `traces.error`.
        return None


def spans_of(stored: StoredTrace) -> list[Span]:
    parse: Callable[[str], Any] = _json
    parse_log = parse
    if stored.packed:
        values = RepeatedValues()
        parse, parse_log = lambda text: values.shared(_json(text)), cache(_json)
    spans = {row.span_id: _span(stored.trace_id, row, parse) for row in whole_spans(stored)}
    for log in sorted(stored.logs, key=lambda log: log.time_ns):
        if span := spans.get(log.span_id or ""):
            attributes, body = parse_log(log.attributes), parse_log(log.body)
            span.events.append(Event(log.name, attributes, body, log.time_ns))
    return list(spans.values())


def resources_of(stored: StoredTrace) -> list[dict[str, Any]]:
    return [orjson.loads(text) for text in {span.resource for span in stored.spans}]


def origin_in(stored: StoredTrace, trace: Trace | None, root: Span | StoredSpan) -> Origin:
    """Without a `trace`, only resources are read, and the one span of an oversized trace."""
    rows = sorted(stored.spans, key=lambda row: row.span_id != root.span_id)
    if trace:
        places = [(span.service, span.attributes) for span in (trace.root, *trace.spans)]
    else:
        top = (row for row in whole_spans(stored) if row.span_id == root.span_id)
        places = [(root.service, _json(next(top).attributes))] if stored.oversized else []
    resources = {row.resource: row.service for row in rows}
    places += [(service, orjson.loads(text)) for text, service in resources.items()]
    return origin_of(
        [attributes for service, attributes in places if service == root.service],
        [attributes for service, attributes in places if service != root.service],
    )


def _earlier(turn: StoredTurn) -> EarlierTurn:
    def value(text: str | None) -> Any:
        try:
            return text and loads(text)
        except ValueError:
            return text

    calls = [
        ToolCall(name, value(arguments), call_id, value(result), error, cut=cut)
        for name, arguments, call_id, result, error, cut in turn.calls
    ]
    return EarlierTurn(turn.input, turn.output, calls)


def _span(trace_id: str, row: StoredSpan, parse: Callable[[str], Any]) -> Span:
    events = [Event(e["name"], e["attributes"], None, e["time_ns"]) for e in parse(row.events)]
    return Span(
        trace_id,
        row.span_id,
        row.parent_span_id,
        row.name,
        row.service,
        row.scope or "",
        row.start_ns,
        row.end_ns,
        row.status,
        row.status_message or "",
        parse(row.attributes),
        events,
        parse(row.links),
        row.dropped_attributes,
    )


def _json(text: str) -> Any:
    # Images stay in `spans`, and reach no other view, model or prompt.
    return orjson.loads(without_data_uris(text))
