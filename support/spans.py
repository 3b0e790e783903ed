"""Small OTLP traces in the OpenInference convention."""

import json
import os
import time

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

KIND = "openinference.span.kind"
QUESTION = "What is the status of order 1234?"
STATUS = {"name": "order_status", "arguments": {"order_number": "1234"}}
TRACK = {"name": "shipping_status", "arguments": {"tracking_id": "1Z999AA10123456784"}}


def _tool(name, description, parameter):
    schema = {"type": "object", "properties": {parameter: {"type": "string"}}}
    return {
        "name": name,
        "description": description,
        "parameters": schema | {"required": [parameter]},
    }


TOOLS = [
    _tool("order_status", "Look up the status of an order.", "order_number"),
    _tool("shipping_status", "Say when a parcel will arrive.", "tracking_id"),
]


def value(given):
    if isinstance(given, AnyValue):
        return given
    if isinstance(given, list):
        return AnyValue(array_value={"values": [value(item) for item in given]})
    if isinstance(given, dict):
        return AnyValue(kvlist_value={"values": pairs(given)})
    names = {str: "string", bool: "bool", int: "int", float: "double", bytes: "bytes"}
    return AnyValue() if given is None else AnyValue(**{f"{names[type(given)]}_value": given})


def pairs(attributes):
    return [KeyValue(key=key, value=value(given)) for key, given in attributes.items()]


def agent(question=QUESTION, answer="It has shipped.", **expected):
    if not isinstance(expected.get("tool_calls", ""), str):
        expected["tool_calls"] = json.dumps(expected["tool_calls"])
    truth = {f"spanscore.expected.{name}": given for name, given in expected.items()}
    return {KIND: "AGENT", "input.value": question, "output.value": answer, **truth}


def llm(*calls, question=QUESTION, tools=TOOLS, text=None, tokens=None):
    attributes = {
        KIND: "LLM",
        "llm.model_name": "gpt-4o-mini",
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": question,
        "llm.output_messages.0.message.role": "assistant",
        **{f"llm.tools.{i}.tool.json_schema": json.dumps(tool) for i, tool in enumerate(tools)},
    }
    for i, call in enumerate(calls):
        at = f"llm.output_messages.0.message.tool_calls.{i}.tool_call.function"
        attributes |= {f"{at}.name": call["name"], f"{at}.arguments": json.dumps(call["arguments"])}
    if text or not calls:
        attributes["llm.output_messages.0.message.content"] = text or "It has shipped."
    if tokens:
        attributes |= {"llm.token_count.prompt": tokens, "llm.token_count.completion": 0}
    return attributes


def tool(call, result="shipped"):
    arguments = json.dumps(call["arguments"])
    return {
        KIND: "TOOL",
        "tool.name": call["name"],
        "input.value": arguments,
        "output.value": result,
    }


def retriever(query, documents):
    attributes = {KIND: "RETRIEVER", "input.value": query}
    for i, text in enumerate(documents):
        at = f"retrieval.documents.{i}.document"
        attributes |= {f"{at}.id": f"doc-{i}", f"{at}.content": text}
    return attributes


def trace(root, *children):
    """One trace's spans, root last."""
    trace_id, root_id, start = os.urandom(16), os.urandom(8), time.time_ns() - 10**9

    def span(attributes, span_id, parent, first_us, last_us):
        return Span(
            trace_id=trace_id,
            span_id=span_id,
            parent_span_id=parent,
            name=str(attributes.get(KIND, "step")).lower(),
            start_time_unix_nano=start + first_us * 1000,
            end_time_unix_nano=start + last_us * 1000,
            attributes=pairs(attributes),
        )

    steps = [
        span(c, os.urandom(8), root_id, 10 * i + 1, 10 * i + 9) for i, c in enumerate(children)
    ]
    return [*steps, span(root, root_id, b"", 0, 900_000)]


def request(spans, service="shop", release=None):
    about = {"service.name": service} | ({"service.version": release} if release else {})
    resource = {"attributes": pairs(about)}
    return ExportTraceServiceRequest(
        resource_spans=[{"resource": resource, "scope_spans": [{"spans": spans}]}]
    )


def as_json(spans):
    """OTLP/JSON as the specification has it, with hex ids."""
    document = MessageToDict(request(spans), use_integers_for_enums=True)
    written = document["resourceSpans"][0]["scopeSpans"][0].get("spans", [])
    for span, fields in zip(spans, written, strict=True):
        fields |= {"traceId": span.trace_id.hex(), "spanId": span.span_id.hex()}
        fields["parentSpanId"] = span.parent_span_id.hex()
    return document


def id_of(spans):
    return spans[0].trace_id.hex()
