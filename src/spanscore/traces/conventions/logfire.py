"""Logfire's own keys: for the OpenAI Agents SDK, and in early versions for model clients."""

from spanscore.traces.convention import Convention, Fields
from spanscore.traces.jsontext import decode, first
from spanscore.traces.model import Span


def read(span: Span) -> Fields:
    attributes = span.attributes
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
        tools=offered or attributes.get("tools"),
    )


CONVENTION = Convention(
    name="logfire",
    read=read,
    content_setting="unset OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA",
    implied_kinds={
        "mcp_data": "tool",
        "handoffs": "agent",
        "model_settings": "other",
        "request_data": "other",
    },
    mark="logfire.msg_template",
)
