"""Fills in one span: its conventions find the fields, and the shape parsers read them."""

from typing import Any

from spanscore.traces.answer_tools import is_answer_tool, take_answer_out_of_calls
from spanscore.traces.jsontext import as_text, decode, first
from spanscore.traces.model import Message, Span, ToolCall
from spanscore.traces.shapes.documents import read_documents
from spanscore.traces.shapes.messages import read_messages, read_reply, read_result
from spanscore.traces.shapes.texts import OPAQUE
from spanscore.traces.shapes.tools import define, offered_in, read_tools, unwrap_arguments
from spanscore.traces.shapes.usage import read_usage
from spanscore.traces.summary import cached_tokens, conventions_of, summarise
from spanscore.traces.tool_errors import is_pause


def read_span(span: Span) -> None:
    summary = summarise(span.attributes)
    span.kind, span.session_id, span.model, span.input_tokens, span.output_tokens = summary
    fields: dict[str, Any] = {}
    for convention in conventions_of(span.attributes):
        span.convention = span.convention or convention.name
        for key, value in convention.read(span).items():
            if value is not None:
                fields.setdefault(key, value)
    span.input, span.output = decode(fields.get("input")), decode(fields.get("output"))
    span.tools = read_tools(fields.get("tools"))
    if span.kind == "llm":
        _read_model_call(span, fields)
    elif span.kind == "tool":
        _read_tool_run(span, fields)
    elif span.kind == "retriever":
        span.documents = read_documents(fields.get("documents", span.output))
        if not span.documents and (span.status == "error" or span.dropped_attributes):
            span.documents = None


def error_of(span: Span) -> str | None:
    if span.status != "error":
        return None
    raised = (event.attributes for event in span.events if event.name == "exception")
    detail = first(next(raised, {}), "exception.message", "exception.type")
    return span.status_message or as_text(detail or span.attributes.get("error.type") or "error")


def _read_model_call(span: Span, fields: dict[str, Any]) -> None:
    _complete_usage(span)
    span.response_id = str(span.attributes.get("gen_ai.response.id") or "") or None
    span.messages = read_messages(fields.get("messages")) or read_messages(span.input)
    if not any(message.text or message.tool_calls for message in span.messages):
        span.messages = []
    if span.messages and span.messages[0].role != "system":
        span.messages[:0] = read_messages(fields.get("system"), "system")
    span.tools = span.tools or offered_in(span.input)
    span.saw_more = any(m.has_media for m in span.messages) or _continues_stored_history(span)

    reply = read_reply(fields.get("reply"))
    if not _says_something(reply) or span.dropped_attributes:
        # Bare text cannot show whether calls were lost with the dropped attributes.
        raw = span.output if span.dropped_attributes else fields.get("output")
        if not (span.dropped_attributes and isinstance(raw, str)):
            reply = (None if _is_request(span.output) else read_reply(raw)) or reply
    elif reply and any(call.arguments is None for call in reply.tool_calls):
        _take_arguments(reply, read_reply(span.output))
    span.reply = reply if _says_something(reply) else None
    if span.reply:
        take_answer_out_of_calls(span.reply, is_answer_tool)


def _complete_usage(span: Span) -> None:
    """Where the attributes fall short, the provider's own request and response may not."""
    bodies = [body for body in (span.output, span.input) if isinstance(body, dict)]
    models = (body["model"] for body in bodies if isinstance(body.get("model"), str))
    span.model = span.model or next(models, None)
    own = read_usage(span.output.get("usage") if isinstance(span.output, dict) else None)
    if own.input_tokens is not None:
        span.input_tokens = max(span.input_tokens or 0, own.input_tokens)
    if span.output_tokens is None:
        span.output_tokens = own.output_tokens
    span.cached_tokens = cached_tokens(span.attributes) or own.cached_tokens
    if span.cached_tokens and span.input_tokens and span.cached_tokens > span.input_tokens:
        # The tracer passed on Anthropic's count, which leaves the cache out.
        span.input_tokens += span.cached_tokens


def _is_request(output: Any) -> bool:
    """LlamaIndex reports the step that builds a request as a model call."""
    return isinstance(output, dict) and {"messages", "tools"} <= output.keys()


def _take_arguments(reply: Message, raw: Message | None) -> None:
    """Flattening leaves out empty arguments, which the provider's own response still has."""
    for call, same in zip(reply.tool_calls, raw.tool_calls if raw else (), strict=False):
        if call.arguments is None and call.name == same.name:
            call.arguments = same.arguments


def _continues_stored_history(span: Span) -> bool:
    """OpenAI's Responses API can keep the earlier turns, which the request then only names."""
    keys = (key for key in span.attributes if "previous_response" in key)
    return any(keys) or any(
        isinstance(body, dict) and first(body, "previous_response_id", "conversation")
        for body in (span.input, span.output)
    )


def _says_something(reply: Message | None) -> bool:
    return bool(reply and (reply.tool_calls or (reply.text and not OPAQUE.fullmatch(reply.text))))


def _read_tool_run(span: Span, fields: dict[str, Any]) -> None:
    name, call_id = fields.get("tool_name"), fields.get("tool_id")
    name = name if isinstance(name, str) and name else span.name.removeprefix("execute_tool ")
    if not call_id and isinstance(span.output, dict):
        # A LangChain tool returns a message, which names its call.
        call_id = next((message.tool_call_id for message in read_messages(span.output)), None)
    result = read_result(span.output)
    error = error_of(span)
    if error and is_pause(" ".join(str(e.attributes.get("exception.type")) for e in span.events)):
        error = None
    elif fields.get("tool_failed") and not error:
        error = as_text(result or span.attributes.get("error.type") or "error")
    definition = define(name, fields.get("tool_description"), fields.get("tool_schema"))
    arguments = unwrap_arguments(span.input, definition)
    span.call = ToolCall(name, arguments, str(call_id) if call_id else None, result, error)
    if definition.description or definition.parameters:
        span.definition = definition
