"""Vercel AI SDK up to version 6. Version 7 follows the GenAI conventions."""

from typing import Any

from spanscore.traces.convention import Convention, Fields
from spanscore.traces.jsontext import first
from spanscore.traces.model import Kind, Span
from spanscore.traces.shapes.usage import keys_under

_METADATA = "ai.response.providerMetadata"


def read(span: Span) -> Fields:
    attributes = span.attributes
    if span.kind == "tool":
        return Fields(
            tool_name=attributes.get("ai.toolCall.name"),
            tool_id=attributes.get("ai.toolCall.id"),
            input=first(attributes, "ai.toolCall.args", "ai.toolCall.input"),
            output=first(attributes, "ai.toolCall.result", "ai.toolCall.output"),
        )
    text = first(attributes, "ai.response.text", "ai.response.object")
    calls = attributes.get("ai.response.toolCalls")
    return Fields(
        input=first(attributes, "ai.prompt.messages", "ai.prompt"),
        output=text,
        reply={"role": "assistant", "content": text, "tool_calls": calls} if calls else None,
        finish_reason=attributes.get("ai.response.finishReason"),
        tools=attributes.get("ai.prompt.tools"),
    )


def _of(metadata: dict[str, Any], provider: str) -> dict[str, Any]:
    found = metadata.get(provider)
    return found if isinstance(found, dict) else {}


_KINDS: dict[str, Kind] = {
    "ai.toolcall": "tool",
    "ai.embed.doembed": "embedding",
    "ai.embedmany.doembed": "embedding",
}
for _verb in ("generate", "stream"):
    for _noun in ("text", "object"):
        _KINDS |= {f"ai.{_verb}{_noun}": "agent", f"ai.{_verb}{_noun}.do{_verb}": "llm"}

CONVENTION = Convention(
    name="vercel",
    read=read,
    content_setting="leave recordInputs and recordOutputs on in the telemetry options",
    kind_key="ai.operationId",
    kinds=_KINDS,
    session=("ai.telemetry.metadata.sessionId", "ai.telemetry.metadata.session_id"),
    model=("ai.response.model", "ai.model.id"),
    provider=("ai.model.provider",),
    tier=((_METADATA, lambda data: _of(data, "openai").get("serviceTier")),),
    counts=keys_under("ai.usage.") | {"ai.usage.tokens": "input"},
    # Before version 6, only the provider's own counts show what was written to the cache.
    usage=(
        (_METADATA, lambda data: _of(data, "anthropic").get("usage")),
        (_METADATA, lambda data: _of(data, "openrouter").get("usage")),
        (_METADATA, lambda data: {"cost": _of(data, "gateway").get("cost")}),
    ),
)
