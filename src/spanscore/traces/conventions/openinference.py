"""OpenInference: Phoenix's instrumentors, and spanscore's own decorators."""

from typing import Any

from spanscore.traces.convention import Convention, Fields
from spanscore.traces.jsontext import decode, first, indexed
from spanscore.traces.model import Span
from spanscore.traces.repeats import each_once
from spanscore.traces.shapes.tools import read_tools
from spanscore.traces.shapes.usage import keys_under

_HIDDEN = "__REDACTED__"


def read(span: Span) -> Fields:
    attributes = span.attributes
    if _HIDDEN in attributes.values():
        attributes = {key: value for key, value in attributes.items() if value != _HIDDEN}
    fields = Fields(input=attributes.get("input.value"), output=attributes.get("output.value"))
    if span.kind == "tool":
        fields["tool_name"] = first(attributes, "tool.name", "tool_call.function.name")
        fields["tool_id"] = first(attributes, "tool.id", "tool_call.id")
        fields["tool_description"] = attributes.get("tool.description")
        fields["tool_schema"] = attributes.get("tool.parameters")
        if defined := read_tools(attributes.get("tool.json_schema")):
            fields["tool_name"] = fields["tool_name"] or defined[0].name
            fields["tool_description"] = fields["tool_description"] or defined[0].description
            fields["tool_schema"] = fields["tool_schema"] or defined[0].parameters
        fields["input"] = first(attributes, "input.value", "tool_call.function.arguments")
    elif span.kind == "retriever":
        documents = indexed(attributes, "retrieval.documents", "document.")
        # An empty result leaves no attribute behind.
        found_none = "input.value" in attributes and decode(fields["output"]) in (None, [])
        whole = attributes.get("retrieval.documents")
        fields["documents"] = documents or whole or ([] if found_none else None)
    elif span.kind != "other":
        offered = [tool.get("json_schema") for tool in indexed(attributes, "llm.tools", "tool.")]
        fields["tools"] = offered or None
    if span.kind == "llm":
        fields["reply"] = _messages(attributes, "llm.output_messages")
        fields["finish_reason"] = attributes.get("llm.finish_reason")
        fields["parameters"] = attributes.get("llm.invocation_parameters")
        # The provider's own request says more, and the attribute limit does not cut it short.
        request = decode(fields["input"])
        if isinstance(request, dict) and {"model", "messages"} <= request.keys():
            fields["input"] = request
        else:
            fields["messages"] = _messages(attributes, "llm.input_messages") or _prompt(attributes)
    return fields


def _prompt(attributes: dict[str, Any]) -> Any:
    prompts = attributes.get("llm.prompts")
    return prompts[0] if isinstance(prompts, list) and prompts else None


def _messages(attributes: dict[str, Any], prefix: str) -> list[dict[str, Any]] | None:
    return each_once(_message, indexed(attributes, prefix, "message.")) or None


def _message(flat: dict[str, Any]) -> dict[str, Any]:
    if flat.keys() == {"role", "content"}:
        return flat
    parts = indexed(flat, "contents", "message_content.")
    calls = indexed(flat, "tool_calls", "tool_call.") or [
        {key.removeprefix("tool_call."): value for key, value in part.items()}
        for part in parts
        if "tool_call.function.name" in part
    ]
    others = [part for part in parts if "tool_call.function.name" not in part]
    legacy = {
        "name": flat.get("function_call_name"),
        "arguments": flat.get("function_call_arguments_json"),
    }
    return {
        "role": flat.get("role"),
        "content": flat.get("content") or others or flat.get("content"),
        "tool_call_id": flat.get("tool_call_id"),
        "tool_calls": [{k.removeprefix("function."): v for k, v in c.items()} for c in calls],
        "function_call": legacy if legacy["name"] else None,
    }


CONVENTION = Convention(
    name="openinference",
    read=read,
    content_setting="unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and their kin",
    kind_key="openinference.span.kind",
    kinds={
        "agent": "agent",
        "llm": "llm",
        "tool": "tool",
        "retriever": "retriever",
        "embedding": "embedding",
        "reranker": "other",
        "guardrail": "other",
        "evaluator": "other",
        "unknown": "other",
    },
    # The kind is often set last, so it is the first to go at the attribute limit.
    implied_kinds={
        "llm.model_name": "llm",
        "llm.input_messages.0.message.role": "llm",
        "retrieval.documents.0.document.content": "retriever",
        "retrieval.documents.0.document.id": "retriever",
        "tool.name": "tool",
        "input.value": "other",
        "output.value": "other",
    },
    session=("session.id",),
    model=("llm.model_name", "embedding.model_name"),
    provider=("llm.provider", "llm.system"),
    tier=(("llm.invocation_parameters", "service_tier"),),
    counts=keys_under("llm.token_count.")
    | {
        "llm.cost.total": "cost",
        "llm.cost.prompt": "input_cost",
        "llm.cost.completion": "output_cost",
    },
)
