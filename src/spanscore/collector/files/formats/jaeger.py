"""Jaeger's JSON, from its query API or the download in its interface. Times are in microseconds."""

from functools import partial
from typing import Any

from spanscore.collector.files.formats.records import (
    Converter,
    Record,
    hex_id,
    pairs,
    span_kind,
    status,
)
from spanscore.collector.otlp.signals import TRACES


def find(item: dict[str, Any]) -> list[Converter]:
    if "traceID" in item and isinstance(item.get("spans"), list):
        return [partial(_span, span, item.get("processes")) for span in item["spans"]]
    return [partial(_span, item, None)] if {"traceID", "spanID"} <= item.keys() else []


def _span(span: dict[str, Any], processes: dict[str, Any] | None) -> Record:
    tags = _tags(span.get("tags"))
    process = span.get("process") or (processes or {}).get(span.get("processID", "")) or {}
    references = span.get("references") or []
    # A span's parent is the first span of its own trace that it names. Any other is a link.
    parent: dict[str, Any] = next((r for r in references if r["traceID"] == span["traceID"]), {})
    failed = tags.get("error") in (True, "true")
    start = _nanoseconds(span["startTime"])
    scope = {
        field: tags.pop(f"otel.scope.{field}", None) or tags.pop(f"otel.library.{field}", None)
        for field in ("name", "version")
    }
    content = {
        **_ids(span),
        "parentSpanId": hex_id(parent.get("spanID") or span.get("parentSpanID"), 16),
        "name": span["operationName"],
        "kind": span_kind(tags.pop("span.kind", None)),
        "startTimeUnixNano": start,
        "endTimeUnixNano": start + _nanoseconds(span.get("duration") or 0),
        "status": status(
            tags.pop("otel.status_code", "error" if failed else None),
            tags.pop("otel.status_description", None),
        ),
        "attributes": pairs(tags),
        "events": [_event(log) for log in span.get("logs") or ()],
        "links": [_ids(reference) for reference in references if reference is not parent],
    }
    resource = _tags(process.get("tags")) | {"service.name": process.get("serviceName")}
    return Record(TRACES, content, resource, scope)


def _event(log: dict[str, Any]) -> dict[str, Any]:
    fields = _tags(log.get("fields"))
    name = fields.pop("event", None) or fields.get("message")
    return {
        "name": name,
        "timeUnixNano": _nanoseconds(log["timestamp"]),
        "attributes": pairs(fields),
    }


def _nanoseconds(microseconds: Any) -> int:
    try:
        return int(microseconds) * 1000
    except (TypeError, ValueError):
        raise ValueError(f"the time {microseconds!r:.40} is not in microseconds") from None


def _ids(span: dict[str, Any]) -> dict[str, str]:
    return {"traceId": hex_id(span["traceID"], 32), "spanId": hex_id(span["spanID"], 16)}


def _tags(tags: list[dict[str, Any]] | None) -> dict[str, Any]:
    return {tag["key"]: tag.get("value") for tag in tags or ()}
