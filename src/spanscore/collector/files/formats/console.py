"""What the console exporters of OpenTelemetry's Python SDK print: spans and log records."""

from functools import partial
from typing import Any

from spanscore.collector.files.formats.records import (
    Converter,
    Record,
    any_value,
    hex_id,
    nanoseconds,
    pairs,
    span_kind,
    status,
)
from spanscore.collector.otlp.signals import LOGS, TRACES


def find(item: dict[str, Any]) -> list[Converter]:
    if isinstance(item.get("context"), dict) and {"start_time", "name"} <= item.keys():
        return [partial(_span, item)]
    return [partial(_log, item)] if {"body", "severity_number", "trace_id"} <= item.keys() else []


def _span(span: dict[str, Any]) -> Record:
    # Phoenix writes the same object, with the status and its own kind of span at the top.
    ending = span.get("status") or span
    attributes = {"openinference.span.kind": span.get("span_kind")} | (span.get("attributes") or {})
    content = {
        **_ids(span["context"]),
        "parentSpanId": hex_id(span.get("parent_id"), 16),
        "name": span["name"],
        "kind": span_kind(span.get("kind")),
        "startTimeUnixNano": nanoseconds(span["start_time"]),
        "endTimeUnixNano": nanoseconds(span.get("end_time") or span["start_time"]),
        "status": status(
            ending.get("status_code"), ending.get("description") or ending.get("status_message")
        ),
        "attributes": pairs(attributes),
        "events": [
            {
                "name": event["name"],
                "timeUnixNano": nanoseconds(event["timestamp"]),
                "attributes": pairs(event.get("attributes")),
            }
            for event in span.get("events") or ()
        ],
        "links": [
            _ids(link["context"]) | {"attributes": pairs(link.get("attributes"))}
            for link in span.get("links") or ()
        ],
    }
    return Record(TRACES, content, _resource(span))


def _log(log: dict[str, Any]) -> Record:
    content = {
        **_ids(log),
        "eventName": log.get("event_name"),
        "severityText": log.get("severity_text"),
        "timeUnixNano": nanoseconds(log.get("timestamp") or log["observed_timestamp"]),
        "body": any_value(log["body"]),
        "attributes": pairs(log.get("attributes")),
    }
    return Record(LOGS, content, _resource(log))


def _ids(context: dict[str, Any]) -> dict[str, Any]:
    return {"traceId": hex_id(context["trace_id"], 32), "spanId": hex_id(context["span_id"], 16)}


def _resource(record: dict[str, Any]) -> Any:
    resource = record.get("resource")
    return resource.get("attributes", resource) if isinstance(resource, dict) else {}
