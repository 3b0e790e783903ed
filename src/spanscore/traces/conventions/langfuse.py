"""Langfuse's OpenTelemetry SDKs."""

from spanscore.traces.convention import Convention, Fields
from spanscore.traces.jsontext import first
from spanscore.traces.model import Span

_USAGE = "langfuse.observation.usage_details"


def read(span: Span) -> Fields:
    return Fields(
        input=first(span.attributes, "langfuse.observation.input", "langfuse.trace.input"),
        output=first(span.attributes, "langfuse.observation.output", "langfuse.trace.output"),
    )


CONVENTION = Convention(
    name="langfuse",
    read=read,
    content_setting=(
        "set LANGFUSE_OBSERVE_DECORATOR_IO_CAPTURE_ENABLED=true, "
        "and leave capture_input and capture_output on"
    ),
    kind_key="langfuse.observation.type",
    kinds={
        "agent": "agent",
        "generation": "llm",
        "tool": "tool",
        "retriever": "retriever",
        "embedding": "embedding",
        "event": "other",
        "evaluator": "other",
        "guardrail": "other",
    },
    session=("langfuse.session.id",),
    model=("langfuse.observation.model.name",),
    input_tokens=((_USAGE, "prompt_tokens"), (_USAGE, "input_tokens"), (_USAGE, "input")),
    output_tokens=((_USAGE, "completion_tokens"), (_USAGE, "output_tokens"), (_USAGE, "output")),
)
