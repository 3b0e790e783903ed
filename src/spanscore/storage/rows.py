"""The rows that are written, one class for each private table. Bytes are JSON text."""

import hashlib
from dataclasses import dataclass, field
from typing import NamedTuple


class SpanRow(NamedTuple):
    trace_key: int
    trace_id: str
    span_id: str
    parent_span_id: str | None
    is_root: bool
    name: str
    service: str | None
    start_ns: int
    end_ns: int
    status: str
    status_message: str | None
    kind: str
    session_id: str | None
    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    size: int
    attributes: bytes
    events: bytes
    links: bytes
    resource: bytes
    scope: bytes
    details: bytes
    # The sender's attributes may hold `eval.*` keys, as an imported span's do.
    has_scores: bool | None = None


class LogRow(NamedTuple):
    fingerprint: int
    trace_key: int | None
    trace_id: str | None
    span_id: str | None
    name: str
    service: str | None
    time_ns: int
    size: int
    body: bytes
    attributes: bytes
    resource: bytes
    scope: bytes
    details: bytes


class RejectionRow(NamedTuple):
    fingerprint: int
    signal: str
    service: str | None
    trace_id: str | None
    name: str | None
    reason: str


class ExpectationRow(NamedTuple):
    trace_key: int | None
    trace_id: str | None
    question_key: str | None
    # An empty object removes what was posted before.
    fields: bytes
    question: str | None = None
    # The conversation before the question.
    messages: str | None = None


class ReportRow(NamedTuple):
    trace_id: str
    span_id: str | None
    name: str
    status: str
    score: float | None
    passed: bool | None
    label: str | None
    explanation: str | None
    source: str
    author: str | None
    fault: str | None = None
    subject: str | None = None
    uncertain: bool = False
    # The trace whose spans carried the result; None for one that was posted.
    carrier_key: int | None = None
    carrier_id: str | None = None
    role: str | None = None


class TraceRow(NamedTuple):
    trace_key: int
    trace_id: str
    first_seq: int
    revision: int
    root_span_id: str
    complete: bool
    name: str
    service: str | None
    start_ns: int
    end_ns: int
    span_count: int
    status: str
    listed: bool = True
    error: str | None = None
    conventions: bytes = b"[]"
    notes: bytes = b"[]"
    session_id: str | None = None
    question_key: str | None = None
    input: str | None = None
    output: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    call_count: int = 0
    experiment_id: str | None = None
    tool_choices: bytes = b"[]"
    question_keys: str | None = None
    answer_key: str | None = None
    arrived_at: float | None = None
    is_open: bool = False
    user_id: str | None = None
    service_version: str | None = None
    environment: str | None = None
    models: bytes = b"[]"
    tool_errors: int | None = None
    expected_answer: str | None = None
    expected_tool_calls: str | None = None
    expected_documents: str | None = None


class ToolCallRow(NamedTuple):
    trace_key: int
    trace_id: str
    span_id: str
    position: int
    name: str
    call_id: str | None
    arguments: str | None
    tools_offered: bytes
    result: str | None
    error: str | None
    expected_name: str | None
    duration_ms: float | None = None


class ModelCallRow(NamedTuple):
    trace_key: int
    trace_id: str
    span_id: str
    model: str | None
    tokens: int | None
    cost: float | None


class DocumentRow(NamedTuple):
    trace_key: int
    trace_id: str
    span_id: str
    rank: int
    document_id: str | None
    content: str | None
    retriever_score: float | None


class ScoreRow(NamedTuple):
    trace_key: int
    trace_id: str
    span_id: str
    name: str
    version: str
    status: str
    source: str
    explanation: str
    score: float | None = None
    passed: bool | None = None
    label: str | None = None
    with_reference: bool = False
    metrics: str | None = None
    documents: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    fault: str | None = None
    subject: str | None = None
    uncertain: bool = False
    next_turn: str | None = None


# The stages of a cascade: for failures, which come first, and for passes.
CONFIRM, REVIEW = "confirm", "review"


class PendingRow(NamedTuple):
    """An evaluator that has yet to run on a trace. A parked one waits for a model."""

    trace_key: int
    trace_id: str
    name: str
    lane: int
    first_seq: int
    revision: int
    parked_at: float | None = None
    # Its local verdicts are stored, and the judge has yet to go over them.
    stage: str | None = None


class NotedTurnRow(NamedTuple):
    """A turn for which a rule has yet to score the whole session."""

    trace_key: int
    trace_id: str
    name: str
    session_id: str
    revision: int
    noted_at: float


@dataclass(slots=True)
class Delivery:
    """What one request brought."""

    spans: list[SpanRow] = field(default_factory=list)
    logs: list[LogRow] = field(default_factory=list)
    rejections: list[RejectionRow] = field(default_factory=list)
    expectations: list[ExpectationRow] = field(default_factory=list)
    annotations: list[ReportRow] = field(default_factory=list)
    # The time of an import says nothing of when its traces ran.
    is_import: bool = field(default=False, compare=False)


class WholeResult(NamedTuple):
    """A score or a label, as it is forwarded, exported and imported."""

    trace_key: int
    trace_id: str
    span_id: str
    name: str
    status: str
    source: str
    time_ns: int
    # By one of the collector's own rules, as a label or a sender's result is not.
    computed: bool
    score: float | None
    passed: bool | None
    label: str | None
    explanation: str | None
    author: str | None
    role: str | None
    version: str | None
    with_reference: bool
    metrics: str | None
    documents: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    fault: str | None
    subject: str | None
    uncertain: bool
    next_turn: str | None
    dismissed: bool
    service: str | None = None


@dataclass(slots=True)
class Results:
    """What was derived from some traces."""

    traces: list[TraceRow] = field(default_factory=list)
    tool_calls: list[ToolCallRow] = field(default_factory=list)
    model_calls: list[ModelCallRow] = field(default_factory=list)
    documents: list[DocumentRow] = field(default_factory=list)
    reports: list[ReportRow] = field(default_factory=list)
    scores: list[ScoreRow] = field(default_factory=list)
    pending: list[PendingRow] = field(default_factory=list)
    noted_turns: list[NotedTurnRow] = field(default_factory=list)
    restored: list[WholeResult] = field(default_factory=list)

    def extend(self, other: "Results") -> None:
        for table in self.__slots__:
            getattr(self, table).extend(getattr(other, table))


def trace_key(trace_id: str) -> int:
    """A trace's id hashed to 64 bits, which are much quicker to search than text."""
    return int.from_bytes(hashlib.blake2b(trace_id.encode(), digest_size=8).digest())
