"""Langfuse's OpenTelemetry SDKs."""

from functools import partial
from typing import Any

from spanscore.traces.convention import Convention, Fields
from spanscore.traces.jsontext import decode, first
from spanscore.traces.model import Span
from spanscore.traces.shapes.usage import read_usage

_USAGE = "langfuse.observation.usage_details"


def read(span: Span) -> Fields:
    fields = Fields(
        input=first(span.attributes, "langfuse.observation.input", "langfuse.trace.input"),
        output=first(span.attributes, "langfuse.observation.output", "langfuse.trace.output"),
    )
    if span.kind == "llm" and isinstance(sent := decode(fields["input"]), list):
        fields["messages"] = [item for item in sent if not _is_offer(item)]
        fields["tools"] = [item["content"] for item in sent if _is_offer(item)] or None
    return fields


def _is_offer(message: Any) -> bool:
    """The LangChain handler appends each offered tool to the messages."""
    if not isinstance(message, dict) or message.keys() != {"role", "content"}:
        return False
    return message["role"] == "tool" and isinstance(message["content"], dict)


def _total(side: str, usage: dict[str, Any]) -> int | None:
    """`input` and `output` leave out the shares that are listed beside them, such as reasoning."""
    shares = [
        count
        for name, count in usage.items()
        if side in name and "priority" not in name and isinstance(count, int)
    ]
    return sum(shares) if shares else None


def _cached(usage: dict[str, Any]) -> Any:
    return (
        first(usage, "input_cache_read", "input_cached_tokens") or read_usage(usage).cached_tokens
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
    input_tokens=((_USAGE, "prompt_tokens"), (_USAGE, partial(_total, "input"))),
    output_tokens=((_USAGE, "completion_tokens"), (_USAGE, partial(_total, "output"))),
    cached_tokens=((_USAGE, _cached),),
)
