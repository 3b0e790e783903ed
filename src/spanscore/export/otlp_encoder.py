"""Stored spans and log records as OTLP again, with attributes added."""

import base64
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import orjson

from spanscore.collector.otlp.signals import LOGS, TRACES, Signal
from spanscore.storage.export.trace_records import LogRecord, SpanRecord
from spanscore.traces.model import Attributes

_STATUSES = {"ok": 1, "error": 2}
_SPAN_KINDS = {"internal": 1, "server": 2, "client": 3, "producer": 4, "consumer": 5}


def spans_request(spans: Iterable[tuple[SpanRecord, Attributes]]) -> bytes:
    """Each span comes with the attributes that it is to have."""
    request = _Request(TRACES)
    for row, attributes in spans:
        details = orjson.loads(row.details)
        span = request.records(row.resource, row.scope).add(
            trace_id=bytes.fromhex(row.trace_id),
            span_id=bytes.fromhex(row.span_id),
            parent_span_id=bytes.fromhex(row.parent_span_id or ""),
            name=row.name,
            kind=_SPAN_KINDS.get(details.pop("span_kind", None), 0),
            start_time_unix_nano=row.start_ns,
            end_time_unix_nano=row.end_ns,
            status={"code": _STATUSES.get(row.status, 0), "message": row.status_message},
            **details,
        )
        _fill(span.attributes, attributes)
        for event in orjson.loads(row.events):
            own = event.pop("attributes")
            _fill(span.events.add(time_unix_nano=event.pop("time_ns"), **event).attributes, own)
        for link in orjson.loads(row.links):
            own = link.pop("attributes")
            ids = {key: bytes.fromhex(link[key]) for key in ("trace_id", "span_id")}
            _fill(span.links.add(**link | ids).attributes, own)
    return request.body()


def logs_request(logs: Iterable[LogRecord]) -> bytes:
    request = _Request(LOGS)
    for row in logs:
        record = request.records(row.resource, row.scope).add(
            trace_id=bytes.fromhex(row.trace_id),
            span_id=bytes.fromhex(row.span_id or ""),
            event_name=row.name,
            **orjson.loads(row.details),
        )
        if (body := orjson.loads(row.body)) is not None:
            _set(record.body, body)
        _fill(record.attributes, orjson.loads(row.attributes))
    return request.body()


class _Request:
    def __init__(self, signal: Signal) -> None:
        self._signal, self._message = signal, signal.request()
        self._records: dict[tuple[str, str], Any] = {}

    def records(self, resource: str, scope: str) -> Any:
        if (resource, scope) not in self._records:
            self._records[resource, scope] = self._group(*map(orjson.loads, (resource, scope)))
        return self._records[resource, scope]

    def body(self) -> bytes:
        return bytes(self._message.SerializeToString())

    def _group(self, resource: Attributes, scope: dict[str, Any]) -> Any:
        group = getattr(self._message, self._signal.resources).add(
            schema_url=scope.pop("resource_schema_url", None),
            resource={
                "dropped_attributes_count": scope.pop("resource_dropped_attributes_count", None)
            },
        )
        _fill(group.resource.attributes, resource)
        attributes, schema_url = scope.pop("attributes", {}), scope.pop("schema_url", None)
        scoped = getattr(group, self._signal.scopes).add(scope=scope, schema_url=schema_url)
        _fill(scoped.scope.attributes, attributes)
        return getattr(scoped, self._signal.records)


def _fill(pairs: Any, attributes: Mapping[str, Any]) -> None:
    for key, value in attributes.items():
        _set(pairs.add(key=key).value, value)


def _set(target: Any, value: Any) -> None:
    if isinstance(value, str):
        target.string_value = value
    elif isinstance(value, bool):
        target.bool_value = value
    elif isinstance(value, int):
        target.int_value = value
    elif isinstance(value, float):
        target.double_value = value
    elif isinstance(value, list):
        target.array_value.SetInParent()
        for item in value:
            _set(target.array_value.values.add(), item)
    elif value is None:
        target.SetInParent()
    elif (raw := _bytes_in(value)) is not None:
        target.bytes_value = raw
    else:
        target.kvlist_value.SetInParent()
        _fill(target.kvlist_value.values, value)


def _bytes_in(value: Any) -> bytes | None:
    if isinstance(value, dict) and value.keys() == {"$bytes"}:
        with suppress(TypeError, ValueError):
            raw = base64.b64decode(value["$bytes"])
            if base64.b64encode(raw).decode() == value["$bytes"]:
                return raw
    return None
