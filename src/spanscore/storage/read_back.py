"""A trace's input, as it is read back to be scored or shown."""

from dataclasses import dataclass, field
from typing import NamedTuple

from spanscore.storage.trace_sizes import LARGE_BYTES, LARGE_SPANS
from spanscore.traces.turns import AWAITED


class StoredSpan(NamedTuple):
    span_id: str
    parent_span_id: str | None
    is_root: bool
    name: str
    service: str | None
    start_ns: int
    end_ns: int
    status: str
    status_message: str | None
    scope: str | None
    dropped_attributes: int
    attributes: str
    events: str
    links: str
    resource: str


class StoredLog(NamedTuple):
    span_id: str | None
    name: str
    time_ns: int
    body: str
    attributes: str


class StoredCall(NamedTuple):
    """Its `arguments` and `result` are JSON, or if it is `cut`, perhaps only the start of that."""

    name: str
    arguments: str | None
    id: str | None
    result: str | None
    error: str | None
    cut: bool


class StoredTurn(NamedTuple):
    input: str | None
    output: str | None
    cut: bool
    calls: list[StoredCall]


@dataclass(slots=True)
class StoredTrace:
    """Of an `oversized` trace only one span is read."""

    trace_id: str
    first_seq: int
    revision: int
    span_count: int = 0
    oversized: bool = False
    spans: list[StoredSpan] = field(default_factory=list)
    logs: list[StoredLog] = field(default_factory=list)
    expectations: list[str] = field(default_factory=list)
    last_span_seq: int = 0
    # When its last span came. None if it was imported.
    arrived_at: float | None = None
    # Its root has not come, and it may still be running.
    is_open: bool = False
    # The key of the session's next turn, with its question and answer; or why there is none.
    next_turn: str = AWAITED
    next_texts: list[str] = field(default_factory=list)
    # Read only for a rule on the conversation.
    earlier_turns: list[StoredTurn] = field(default_factory=list)
    turns_left_out: int = 0
    is_latest_turn: bool = True
    # The bytes of its spans and log records.
    size: int = 0
    # A large trace's whole spans. See `packing.py`.
    packed: list[bytes] = field(default_factory=list)

    @property
    def scale(self) -> float:
        """How many times as large it is as an ordinary trace may be. At least 1."""
        return max(1, self.span_count / LARGE_SPANS, self.size / LARGE_BYTES)

    @property
    def is_large(self) -> bool:
        return not self.oversized and self.scale > 1

    @property
    def is_session_cut(self) -> bool:
        turns = self.earlier_turns
        return bool(self.turns_left_out) or any(t.cut or any(c.cut for c in t.calls) for t in turns)

    @property
    def has_root(self) -> bool:
        return any(span.is_root for span in self.spans)


class QuestionContext(NamedTuple):
    """What is known about a question from outside the trace that asks it."""

    expectations: list[str]
    fewest_calls: int | None
