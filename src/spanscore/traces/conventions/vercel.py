"""Vercel AI SDK up to version 6. Version 7 follows the GenAI conventions."""

from spanscore.traces.convention import Convention, Fields
from spanscore.traces.jsontext import first
from spanscore.traces.model import Kind, Span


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
    input_tokens=("ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"),
    output_tokens=("ai.usage.outputTokens", "ai.usage.completionTokens"),
    cached_tokens=("ai.usage.cachedInputTokens",),
)
