"""Coding agents report their work as log events with no span. Each turn is made a trace here.

Ids are hashes of what an event says, so an event that is sent again gives the same span.
"""

import hashlib
import threading
from bisect import bisect_right, insort
from typing import Any

from spanscore.collector.otlp.signals import TRACES
from spanscore.traces.convention import Step
from spanscore.traces.conventions import CONVENTIONS
from spanscore.traces.shapes.usage import as_amount

_READERS = [convention.step for convention in CONVENTIONS if convention.step]
_MOST_SESSIONS = 10_000
_MOST_TURNS = 200
_STATUS_ERROR = 2
# Ends every id that is made from an event.
_MADE_HERE = b"\xe7\xe7"


class AgentTurns:
    """Remembers when each session's latest turns began, for events that do not name their turn."""

    def __init__(self) -> None:
        self._sessions: dict[str, list[tuple[int, str]]] = {}
        self._lock = threading.Lock()

    def spans_for(self, logs: Any) -> Any:
        """A request of spans for the events in `logs`, whose records are given their ids."""
        traces = TRACES.request()
        for resource in logs.resource_logs:
            for scope in resource.scope_logs:
                if spans := self._spans(scope.log_records):
                    made = traces.resource_spans.add(resource=resource.resource)
                    made.scope_spans.add(scope=scope.scope, spans=spans)
        return traces

    def _spans(self, records: Any) -> list[dict[str, Any]]:
        steps = [(record, step) for record in records if (step := _step(record))]
        spans = []
        for record, step in sorted(steps, key=lambda pair: _time(pair[0])):
            if (turn := self._turn(step, _time(record))) is None:
                continue
            trace_id, root_id = _id(16, step.session, turn), _id(8, step.session, turn, "root")
            span_id = root_id
            if not step.opens_turn and (step.name or step.call):
                span_id = _id(8, step.call or _content(record))
            record.trace_id, record.span_id = trace_id, span_id
            if step.name:
                spans.append(_span(record, step, b"" if step.opens_turn else root_id))
        return spans

    def _turn(self, step: Step, time_ns: int) -> str | None:
        """The turn that the event names, if that is known; else the one that was going on."""
        session = str(step.session)
        with self._lock:
            turns = self._sessions[session] = self._sessions.pop(session, [])
            if len(self._sessions) > _MOST_SESSIONS:
                del self._sessions[next(iter(self._sessions))]
            named = str(step.turn or "")
            if step.opens_turn:
                if (opened := (time_ns, named or str(time_ns))) not in turns:
                    insort(turns, opened)
                    del turns[:-_MOST_TURNS]
                return opened[1]
            begun = bisect_right(turns, time_ns, key=lambda turn: turn[0])
            if named and (not begun or any(named == turn for _, turn in turns)):
                return named
            if begun:
                return turns[begun - 1][1]
        # The prompt came before this collector started. The rest of its turn has no root.
        return "" if step.name else None


def _step(record: Any) -> Step | None:
    named = (pair.value.string_value for pair in record.attributes if pair.key == "event.name")
    body = record.body.string_value
    if not (name := next(named, record.event_name)):
        return None
    event = {pair.key: _plain(pair.value) for pair in record.attributes}
    step = next(filter(None, (read(name, event, body) for read in _READERS)), None)
    if step is None or not (step.session or step.turn):
        return None
    # A record from another collector's export has its place already.
    is_placed = step.own_spans or record.trace_id[-2:] == record.span_id[-2:] == _MADE_HERE
    return None if is_placed and any(record.trace_id) else step


def _span(record: Any, step: Step, parent_id: bytes) -> dict[str, Any]:
    """An event is written as its step ends."""
    lasted = (_plain(pair.value) for pair in record.attributes if pair.key == "duration_ms")
    duration_ns = int((as_amount(next(lasted, None)) or 0) * 10**6)
    added = [{"key": k, "value": {"string_value": v}} for k, v in step.attributes.items()]
    return {
        "trace_id": record.trace_id,
        "span_id": record.span_id,
        "parent_span_id": parent_id,
        "name": step.name,
        "start_time_unix_nano": max(_time(record) - duration_ns, 0),
        "end_time_unix_nano": _time(record),
        "attributes": [*record.attributes, *added],
        "status": {"code": _STATUS_ERROR, "message": str(step.error)} if step.error else {},
    }


def _time(record: Any) -> int:
    return int(record.time_unix_nano or record.observed_time_unix_nano)


def _content(record: Any) -> list[Any]:
    return [
        _time(record),
        sorted((pair.key, str(_plain(pair.value))) for pair in record.attributes),
    ]


def _plain(value: Any) -> Any:
    kind = value.WhichOneof("value")
    return None if kind in (None, "array_value", "kvlist_value") else getattr(value, kind)


def _id(size: int, *parts: Any) -> bytes:
    return hashlib.blake2b(repr(parts).encode(), digest_size=size - 2).digest() + _MADE_HERE
