"""Everything an evaluator may ask for, by parameter name."""

from dataclasses import dataclass, field
from typing import Any, Literal

from spanscore.traces.model import Document, Message, Span, Tool, ToolCall, Trace

Scope = Literal["router", "tool", "retriever", "response", "conversation"]

STILL_RUNNING = (
    "The trace may still be running. It is scored when its root span arrives, or after "
    "open_seconds (in [limits]) without a new span."
)


@dataclass(slots=True)
class Case:
    """One thing to score. A field is None where it is unknown, and empty where it was empty.

    ==========  ==================  ====================  =================  ==================
    field       router              tool                  retriever          response
    ==========  ==================  ====================  =================  ==================
    input       the user's request  the call's arguments  the query          the question
    output      the model's text    the call's result     its documents      the final answer
    target      its expected calls                        expected ids       expected answer(s)
    messages    what the model saw                                           the conversation
    tools       tools offered       tools offered                            tools offered
    tool_calls  calls it made       the call                                 every call
    documents                                             what it returned   every document
    ==========  ==================  ====================  =================  ==================

    On the response, `next_messages` are the user's next message in the session, and then the
    agent's answer to it, if it gave one.

    On the conversation, `messages` and `tool_calls` are those of the whole session, and `input` is
    its first question. The other fields are as on the response of its latest turn.

    Ground truth that was sent but is malformed stands in `target` as a `Failed`.
    """

    input: Any = None
    output: Any = None
    target: Any = None
    messages: list[Message] | None = None
    tools: list[Tool] | None = None
    tool_calls: list[ToolCall] | None = None
    documents: list[Document] | None = None
    span: Span | None = None
    trace: Trace | None = None
    # Why a field is unknown and what would mend that, by field name.
    gaps: dict[str, str] = field(default_factory=dict)
    next_messages: list[Message] | None = None
    # The rule's `ignore_faults`. An evaluator that finds several faults reports one not in here.
    ignored_faults: frozenset[str] = frozenset()
    # The trace's root has not come, so whatever is absent may yet happen.
    is_open: bool = False


FIELDS = frozenset(Case.__slots__) - {"gaps"}
