"""OpenTelemetry GenAI, with content in attributes, span events or log records."""

from typing import Any

from spanscore.traces.convention import Convention, Fields
from spanscore.traces.jsontext import as_text, decode, first, indexed
from spanscore.traces.model import Event, Span
from spanscore.traces.repeats import each_once
from spanscore.traces.shapes.usage import keys_under

_CONTENT_EVENTS = {
    "gen_ai.client.inference.operation.details",
    "gen_ai.content.prompt",
    "gen_ai.content.completion",
}
_MESSAGE_EVENTS = {
    f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")
}
_FINISH = "gen_ai.response.finish_reasons"
# What Google ADK and Strands write in place of content.
_HIDDEN = ("<elided>", "[REDACTED]")


def read(span: Span) -> Fields:
    values = _shown(span.attributes)
    said, chosen = [], None
    for event in _events(span):
        body = decode(event.body)
        content = _shown(event.attributes | body if isinstance(body, dict) else event.attributes)
        if event.name in _CONTENT_EVENTS:
            # The span and the event may both hold a value, and either may be the abridged one.
            values |= {key: _fuller(value, values.get(key)) for key, value in content.items()}
        elif event.name in _MESSAGE_EVENTS:
            said.append({"role": _MESSAGE_EVENTS[event.name], **content})
        elif event.name == "gen_ai.choice" and not content.get("index"):
            chosen = first(content, "message", "content")
            values.setdefault(_FINISH, content.get("finish_reason"))
        elif isinstance(body, dict) and (sides := _moved_content(body)):
            said, replies = sides
            chosen = (
                (replies[-1].get("content") if span.kind == "tool" else replies)
                if replies
                else None
            )
    if span.kind == "tool":
        return _tool(values, said[0].get("content") if said else None, chosen)
    if span.kind == "retriever":
        query = first(values, "gen_ai.retrieval.query.text", "gen_ai.input.messages")
        return Fields(input=query, documents=values.get("gen_ai.retrieval.documents"))

    if chosen is None and "events" in values:
        # Logfire lists the reply as more messages.
        chosen = []
        while said and said[-1]["role"] == "assistant":
            chosen.insert(0, said.pop())
    # With content capture off, these events still come, but empty.
    spoken = any(message.get("content") for message in said)
    messages = (
        first(values, "gen_ai.input.messages", "gen_ai.prompt")
        or (said if spoken else None)
        or _flattened(values, "gen_ai.prompt")
    )
    reply = (
        first(values, "gen_ai.output.messages", "gen_ai.completion")
        or chosen
        or _flattened(values, "gen_ai.completion")
        or _any_agent_reply(values.get("gen_ai.output"))
    )
    tools = first(
        values, "gen_ai.tool.definitions", "gen_ai.agent.tools", "model_request_parameters"
    )
    if span.kind == "llm":
        return Fields(
            system=values.get("gen_ai.system_instructions"),
            messages=messages,
            reply=reply,
            tools=tools,
            finish_reason=first(values, _FINISH, "gen_ai.response.finish_reason"),
            choice_count=values.get("gen_ai.request.choice.count"),
        )
    # Pydantic AI's names for a run's conversation and result.
    history, result = values.get("pydantic_ai.all_messages"), values.get("final_result")
    return Fields(input=messages or history, output=reply or result, tools=tools)


def _moved_content(body: dict[str, Any]) -> list[list[dict[str, Any]]]:
    """Bedrock AgentCore moves a span's input and output messages into one log record."""
    sides = [body.get(side) for side in ("input", "output")]
    lists = [side.get("messages") if isinstance(side, dict) else None for side in sides]
    if not any(lists):
        return []
    return [
        [_moved_message(item) for item in items if isinstance(item, dict)]
        for items in (found if isinstance(found, list) else [] for found in lists)
    ]


def _moved_message(message: dict[str, Any]) -> dict[str, Any]:
    """Its content is the attributes of the event that it once was."""
    event = message.get("content")
    if not isinstance(event, dict):
        return message
    return event | {"role": message.get("role"), "content": first(event, "content", "message")}


def _any_agent_reply(output: Any) -> Any:
    calls = decode(output)
    if not (
        isinstance(calls, list) and all(isinstance(c, dict) and "tool.name" in c for c in calls)
    ):
        return output
    named = [{"name": call["tool.name"], "arguments": call.get("tool.args")} for call in calls]
    return {"role": "assistant", "tool_calls": named}


def _shown(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in _HIDDEN}


def _fuller(one: Any, other: Any) -> Any:
    return one if other is None else max(one, other, key=lambda value: len(as_text(value)))


def _events(span: Span) -> list[Event]:
    """Logfire and early Pydantic AI keep the events in an attribute."""
    kept = decode(span.attributes.get("events"))
    items = [item for item in kept if isinstance(item, dict)] if isinstance(kept, list) else []
    return span.events + [Event(str(item.get("event.name")), item) for item in items]


def _tool(values: dict[str, Any], arguments: Any, result: Any) -> Fields:
    return Fields(
        tool_name=values.get("gen_ai.tool.name"),
        tool_id=values.get("gen_ai.tool.call.id"),
        tool_description=values.get("gen_ai.tool.description"),
        tool_schema=values.get("gen_ai.tool.json_schema"),
        tool_failed="error.type" in values or values.get("gen_ai.tool.status") == "error",
        input=first(values, "gen_ai.tool.call.arguments", "tool_arguments", "gen_ai.tool.args")
        or arguments,
        output=first(values, "gen_ai.tool.call.result", "tool_response", "gen_ai.output") or result,
    )


def _flattened(values: dict[str, Any], prefix: str) -> list[dict[str, Any]] | None:
    """The early form, such as `gen_ai.completion.0.tool_calls.0.name`."""
    return each_once(_with_calls, indexed(values, prefix)) or None


def _with_calls(flat: dict[str, Any]) -> dict[str, Any]:
    return {**flat, "tool_calls": indexed(flat, "tool_calls")}


CONVENTION = Convention(
    name="genai",
    read=read,
    content_setting=(
        "set OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental and "
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY; if the tracer writes "
        "content to log records, export logs to this collector too"
    ),
    kind_key="gen_ai.operation.name",
    kinds={
        "chat": "llm",
        "generate_content": "llm",
        "text_completion": "llm",
        "call_llm": "llm",
        "completion": "llm",
        "acompletion": "llm",
        "response": "llm",
        "responses": "llm",
        "embeddings": "embedding",
        "embedding": "embedding",
        "retrieval": "retriever",
        "retriever": "retriever",
        "vector_db_retrieve": "retriever",
        "execute_tool": "tool",
        "invoke_agent": "agent",
        "invoke_swarm": "agent",
        "invoke_graph": "agent",
        "create_agent": "other",
    },
    implied_kinds={
        "gen_ai.tool.name": "tool",
        "gen_ai.request.model": "llm",
        "gen_ai.output.messages": "llm",
        "pydantic_ai.all_messages": "agent",
    },
    # After the standard's key come those of Opik and LangSmith, which add to GenAI spans.
    session=(
        *("gen_ai.conversation.id", "thread_id", "opik.metadata.thread_id"),
        *(f"langsmith.metadata.{name}_id" for name in ("thread", "session", "conversation")),
    ),
    model=("gen_ai.response.model", "gen_ai.request.model"),
    provider=("gen_ai.provider.name", "gen_ai.system"),
    server=("gen_ai.openai.api_base", "server.address"),
    tier=tuple(
        f"{vendor}.{side}.service_tier"
        for side in ("response", "request")
        for vendor in ("openai", "gen_ai.openai", "gen_ai", "anthropic")
    ),
    # Logfire's, Pydantic AI's and LiteLLM's names for a cost are among these.
    counts=keys_under("gen_ai.usage.")
    | keys_under("llm.usage.")
    | {"operation.cost": "cost", "gen_ai.cost.total_cost": "cost"},
    usage=("gen_ai.usage.raw",),
    shared=True,
)
