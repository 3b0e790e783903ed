"""One vocabulary for agent traces, whichever convention the sender used."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Kind = Literal["agent", "llm", "tool", "retriever", "embedding", "chain", "other"]
Attributes = dict[str, Any]
# What a model call used, by the names in `shapes/usage.py`.
Counts = dict[str, float]

# Opens the judge's system prompt, so that a traced judge call is not itself scored.
JUDGE_MARK = "You are the spanscore judge."
# On the root span of an offline run's row. Such a trace is scored by its run, not by a collector.
EXPERIMENT_ID = "spanscore.experiment.id"


@dataclass(slots=True)
class Event:
    """A span event, or a log record that names the span."""

    name: str
    attributes: Attributes = field(default_factory=dict)
    body: Any = None
    time_ns: int = 0


@dataclass(slots=True)
class Tool:
    """A function offered to a model. `parameters` is its JSON Schema, if the sender gave one."""

    name: str
    description: str = ""
    parameters: dict[str, Any] | None = None
    # The model's provider runs it.
    hosted: bool = False
    # It changes something, by the configuration or its own annotations. None is unknown.
    writes: bool | None = None


@dataclass(slots=True)
class ToolCall:
    """One logical call, however many spans repeat it.

    `arguments` is a dict; or the raw value where that was not a JSON object; or None where the
    tracer did not record it. `result` is parsed where it was JSON.
    """

    name: str
    arguments: Any = None
    id: str | None = None
    result: Any = None
    error: str | None = None
    span_id: str | None = None
    # The model's provider ran it, as with a built-in web search.
    hosted: bool = False
    # A length limit cut its result.
    cut: bool = False
    # As for its `Tool`.
    writes: bool | None = None
    # Its place among its trace's calls.
    position: int = field(default=0, compare=False, repr=False)


@dataclass(slots=True)
class Message:
    """A turn of a conversation. `role` is system, user, assistant or tool."""

    role: str
    text: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    tool_call_id: str | None = None
    # A tool's message that reports an error.
    failed: bool = False
    # It held more than its text and calls: media, sources, or a part that is unknown or encrypted.
    partial: bool = False
    # A length limit cut it: the model's own, or one on what is recorded.
    cut: bool = False
    # Its content was recorded and says nothing, which is more than lacking text.
    blank: bool = False


class Endpoint(NamedTuple):
    """Who served a model call, and on what terms, such as "flex" or "batch"."""

    provider: str | None = None
    server: str | None = None
    tier: str | None = None


@dataclass(slots=True)
class Document:
    id: str | None = None
    content: str | None = None
    score: float | None = None


@dataclass(slots=True)
class Expected:
    """Ground truth. None means unknown; `tool_calls == []` means that no call is right."""

    answer: str | list[str] | None = None
    tool_calls: list[dict[str, Any]] | None = None
    documents: list[str] | None = None
    # Why a field that was sent could not be used, by field name.
    errors: dict[str, str] = field(default_factory=dict)


class EarlierTurn(NamedTuple):
    """What a trace adds to its session's transcript."""

    input: str | None
    output: str | None
    tool_calls: list[ToolCall]


@dataclass(slots=True)
class Span:
    """A span as it was sent, followed by what a convention's reader found in it."""

    trace_id: str = ""
    span_id: str = ""
    parent_span_id: str | None = None
    name: str = ""
    service: str | None = None
    scope: str = ""
    start_ns: int = 0
    end_ns: int = 0
    status: str = "unset"
    status_message: str = ""
    attributes: Attributes = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    links: list[dict[str, Any]] = field(default_factory=list)
    dropped_attributes: int = 0

    convention: str | None = None
    kind: Kind = "other"
    session_id: str | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    usage: Counts = field(default_factory=dict)
    # Its counts are known to leave out tokens that are billed.
    counts_partial: bool = False
    endpoint: Endpoint | None = None
    # US dollars, once for each call however many spans report it. A span that gives a run's total
    # has what the calls under it leave over.
    cost: float | None = None
    response_id: str | None = None
    # A model call that is no part of the conversation, such as one that picks a title.
    incidental: bool = False
    # As the tracer recorded them: text, or parsed JSON.
    input: Any = None
    output: Any = None
    messages: list[Message] = field(default_factory=list)
    # The model saw more than `messages` and the results of its hosted calls hold: cut text, a
    # partial message, or history that its provider keeps. On a retriever, the documents are cut.
    saw_more: bool = False
    # The list of messages is cut, so its latest turns are lost.
    prompt_cut: bool = False
    # None where it was not recorded. A blank reply has neither text nor calls.
    reply: Message | None = None
    # A reply without words or calls, until the rest of the trace shows whether it lost any.
    blank_reply: Message | None = None
    tools: list[Tool] = field(default_factory=list)
    # The call that a tool span ran, and what the span says of its tool.
    call: ToolCall | None = None
    definition: Tool | None = None
    documents: list[Document] | None = None


@dataclass(slots=True)
class Trace:
    """A trace's spans in order of start, and what they say together."""

    trace_id: str = ""
    spans: list[Span] = field(default_factory=list)
    root: Span = field(default_factory=Span)
    input: str | None = None
    # Without reasoning or envelope. Empty for a blank answer, and None where none was recorded.
    output: str | None = None
    # A length limit cut the answer: the model's own, or one on what is recorded.
    output_cut: bool = False
    # One span for each call to a model, however many spans report it.
    model_calls: list[Span] = field(default_factory=list)
    # The spans that chose tools, in order. A call's `span_id` is one of these.
    routers: list[Span] = field(default_factory=list)
    retrievers: list[Span] = field(default_factory=list)
    tool_runs: list[Span] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    expected: Expected = field(default_factory=Expected)
    session_id: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    # The fewest calls that an earlier run with the same question needed.
    fewest_calls: int | None = None
    # The session's next turn, once it has come: the user's message, and then the agent's answer.
    next_messages: list[Message] | None = None
    # Only for a rule on the conversation: the session's earlier turns, less the first of very many.
    earlier_turns: list[EarlierTurn] = field(default_factory=list)
    turns_left_out: int = 0

    @property
    def experiment_id(self) -> str | None:
        found = self.root.attributes.get(EXPERIMENT_ID)
        return found if isinstance(found, str) else None
