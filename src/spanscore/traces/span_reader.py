"""Fills in one span: its conventions find the fields, and the shape parsers read them."""

from typing import Any

from spanscore.traces.cuts import LengthLimit, cut_json, has_cut_mark
from spanscore.traces.jsontext import as_text, decode, first
from spanscore.traces.model import Span, ToolCall
from spanscore.traces.model_spans import read_model_call
from spanscore.traces.repeats import with_repeats_shared
from spanscore.traces.shapes.documents import read_documents
from spanscore.traces.shapes.messages import read_messages
from spanscore.traces.shapes.parts import read_result
from spanscore.traces.shapes.printed import read_printed
from spanscore.traces.shapes.tools import define, read_tools, unwrap_arguments
from spanscore.traces.shapes.usage import merged, tier_in, tokens, usage_in
from spanscore.traces.summary import identify
from spanscore.traces.tool_errors import is_pause


def read_span(span: Span, limit: LengthLimit) -> None:
    fields: dict[str, Any] = {}
    for convention in identify(span):
        span.convention = span.convention or convention.name
        for key, value in convention.read(span).items():
            if value is not None:
                fields.setdefault(key, value)
    span.input, span.output = decode(fields.get("input")), decode(fields.get("output"))
    if span.kind not in ("tool", "retriever"):
        span.input, span.output = with_repeats_shared(span.input), with_repeats_shared(span.output)
    span.tools = read_tools(fields.get("tools"))
    if span.kind == "llm":
        span.counts_partial = fields.get("counts_partial", False)
        span.incidental = fields.get("incidental", False)
        _complete_usage(span)
        read_model_call(span, fields, limit)
    elif span.kind == "tool":
        _read_tool_run(span, fields, limit)
    elif span.kind == "retriever":
        _read_retrieval(span, decode(fields.get("documents", span.output)), limit)


def error_of(span: Span) -> str | None:
    if span.status != "error":
        return None
    raised = (event.attributes for event in span.events if event.name == "exception")
    detail = first(next(raised, {}), "exception.message", "exception.type")
    return span.status_message or as_text(detail or span.attributes.get("error.type") or "error")


def _complete_usage(span: Span) -> None:
    """Where the attributes fall short, the provider's own request and response may not."""
    bodies = [body for body in (span.output, span.input) if isinstance(body, dict)]
    models = (body["model"] for body in bodies if isinstance(body.get("model"), str))
    span.model = span.model or next(models, None)
    if own := usage_in(span.output):
        span.usage = merged(span.usage, own)
        span.input_tokens, span.output_tokens = tokens(span.usage, span.model)
    if span.endpoint and (tier := tier_in(span.output)):
        span.endpoint = span.endpoint._replace(tier=tier)


def _read_retrieval(span: Span, found: Any, limit: LengthLimit) -> None:
    left = cut_json(found)
    span.documents = read_documents(left or found)
    if not span.documents and (span.status == "error" or span.dropped_attributes or left):
        span.documents = None
    span.saw_more = bool(left) or any(limit.reached(d.content or "") for d in span.documents or ())


def _read_tool_run(span: Span, fields: dict[str, Any], limit: LengthLimit) -> None:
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
    given = span.input
    if isinstance(given, str):
        given = None if cut_json(given) else read_printed(given) or given
    arguments = unwrap_arguments(given, definition)
    span.call = ToolCall(name, arguments, str(call_id) if call_id else None, result, error)
    if isinstance(result, str):
        span.call.cut = limit.reached(result) or has_cut_mark(result) or bool(cut_json(result))
    if definition.description or definition.parameters:
        span.definition = definition
