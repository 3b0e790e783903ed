"""Logfire's own keys: for the OpenAI Agents SDK, and in early versions for model clients."""

from typing import Any

from spanscore.traces.convention import Convention, Fields
from spanscore.traces.jsontext import decode, first
from spanscore.traces.model import Span
from spanscore.traces.shapes.messages import read_reply


def read(span: Span) -> Fields:
    attributes = {key: value for key, value in span.attributes.items() if value != "null"}
    if span.kind == "tool":
        name, arguments, result = map(attributes.get, ("name", "input", "output"))
        return Fields(tool_name=name, input=arguments, output=result)
    if span.kind != "llm":
        return Fields()
    # A response of the Responses API repeats the tools that were offered.
    response = decode(attributes.get("response"))
    offered = response.get("tools") if isinstance(response, dict) else None
    return Fields(
        input=first(attributes, "input", "raw_input", "request_data"),
        output=first(attributes, "output", "response", "response_data"),
        reply=_early_reply(span),
        tools=offered or attributes.get("tools"),
    )


def _early_reply(span: Span) -> Any:
    """Of a stream only the text is kept, and Anthropic's arguments are put under `input`."""
    data = decode(span.attributes.get("response_data"))
    if not isinstance(data, dict):
        return None
    if "combined_chunk_content" in data:
        return {"role": "assistant", "content": data["combined_chunk_content"]}
    reply = read_reply(data) if span.scope == "logfire.anthropic" else None
    if reply is None:
        return None
    calls = [
        {"name": call.name, "id": call.id, "arguments": _inner(call.arguments)}
        for call in reply.tool_calls
    ]
    return {"role": "assistant", "content": reply.text, "tool_calls": calls}


def _inner(arguments: Any) -> Any:
    wrapped = isinstance(arguments, dict) and arguments.keys() == {"input"}
    return arguments["input"] if wrapped and isinstance(arguments["input"], dict) else arguments


CONVENTION = Convention(
    name="logfire",
    read=read,
    content_setting="unset OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA",
    implied_kinds={
        "mcp_data": "tool",
        "handoffs": "agent",
        "model_settings": "other",
        "response_data": "llm",
        "request_data": "other",
    },
    mark="logfire.msg_template",
)
