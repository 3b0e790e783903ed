"""Langfuse's OpenTelemetry SDKs."""

from itertools import product
from typing import Any

from spanscore.traces.convention import Convention, Fields
from spanscore.traces.jsontext import decode, first
from spanscore.traces.model import Span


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


def _with_shares(usage: dict[str, Any]) -> dict[str, Any]:
    """`input` and `output` leave out the shares beside them, unless the total shows otherwise."""
    counts = {name: count for name, count in usage.items() if isinstance(count, int)}
    if "input" not in counts:
        return usage
    own, whole = [], []
    for side in ("input", "output"):
        own.append(counts.get(side, 0))
        whole.append(
            sum(n for name, n in counts.items() if side in name and "priority" not in name)
        )
    fitting = (
        pair for pair in product(*zip(own, whole, strict=True)) if sum(pair) == counts.get("total")
    )
    sent, made = next(fitting, whole)
    return usage | {"input": sent} | ({"output": made} if "output" in counts else {})


def _cost(costs: dict[str, Any]) -> dict[str, Any]:
    shares = (cost for cost in costs.values() if isinstance(cost, int | float))
    return {"cost": first(costs, "total", "total_cost") or sum(shares)}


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
    tier=(("langfuse.observation.model.parameters", "service_tier"),),
    usage=(
        ("langfuse.observation.usage_details", _with_shares),
        ("langfuse.observation.cost_details", _cost),
    ),
)
