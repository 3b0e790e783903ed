"""A document from a file as requests of a size that the collector takes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from google.protobuf.json_format import MessageToDict

from spanscore.collector.otlp.from_json import camel
from spanscore.collector.otlp.from_protobuf import from_protobuf
from spanscore.collector.otlp.signals import LOGS, TRACES, BadRequest, Signal
from spanscore.traces import jsontext

NOT_READ = (
    "it is not OTLP, nor an export of Jaeger, Tempo or Langfuse, nor the Python SDK's console JSON"
)
_OTLP_KEYS = {
    f"resource{name}" for name in ("Spans", "Logs", "Metrics", "_spans", "_logs", "_metrics")
}
REQUEST_BYTES = 8 * 2**20


class FileRequest(NamedTuple):
    signal: Signal
    body: bytes
    as_json: bool
    records: int


class Problem(NamedTuple):
    """A part of a file that could not be read. The rest still is."""

    message: str


def from_binary(body: bytes) -> Iterator[FileRequest | Problem]:
    """A request does not name its signal, but only the right reading finds ids or times."""
    signs = (
        (TRACES, "span_id", "start_time_unix_nano"),
        (LOGS, "observed_time_unix_nano", "time_unix_nano"),
    )
    for signal, *fields in signs:
        try:
            request = from_protobuf(signal, body).request
        except BadRequest:
            continue
        records = [
            record
            for resource in getattr(request, signal.resources)
            for scope in getattr(resource, signal.scopes)
            for record in getattr(scope, signal.records)
        ]
        if any(_is_sign(getattr(record, field)) for record in records for field in fields):
            if len(body) <= REQUEST_BYTES:
                yield FileRequest(signal, body, False, len(records))
            else:
                yield from from_json(MessageToDict(request), len(body))
            return
    yield Problem(NOT_READ)


def _is_sign(value: bytes | int) -> bool:
    return len(value) == 8 if isinstance(value, bytes) else value > 0


def is_otlp(item: Any) -> bool:
    return isinstance(item, dict) and (not item or not _OTLP_KEYS.isdisjoint(item))


def from_json(request: dict[str, Any], size: int) -> Iterator[FileRequest | Problem]:
    for signal in (TRACES, LOGS):
        if _list(request, signal.resources):
            try:
                yield from _split(signal, request, small=size <= REQUEST_BYTES)
            except RecursionError:
                yield Problem("it is nested too deeply")


def _split(signal: Signal, document: dict[str, Any], *, small: bool) -> Iterator[FileRequest]:
    """A file may hold more than a request can, so a large document goes in parts."""
    groups = [
        (resource, scope, _list(scope, signal.records))
        for resource in _list(document, signal.resources)
        for scope in _list(resource, signal.scopes)
    ]
    if small:
        count = sum(len(records) for _, _, records in groups)
        yield FileRequest(signal, jsontext.dumps(document).encode(), True, count)
        return
    for resource, scope, records in groups:
        for part in _parts(records):
            scoped = _without(scope, signal.records) | {signal.records: part}
            request = {
                signal.resources: [_without(resource, signal.scopes) | {signal.scopes: [scoped]}]
            }
            yield FileRequest(signal, jsontext.dumps(request).encode(), True, len(part))


def _parts(records: list[Any]) -> Iterator[list[Any]]:
    start, room = 0, REQUEST_BYTES
    for end, record in enumerate(records, 1):
        if (room := room - len(jsontext.dumps(record))) <= 0 or end == len(records):
            yield records[start:end]
            start, room = end, REQUEST_BYTES


def _list(parent: Any, name: str) -> list[Any]:
    found = jsontext.first(parent, camel(name), name) if isinstance(parent, dict) else None
    return found if isinstance(found, list) else []


def _without(parent: dict[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in parent.items() if key not in (name, camel(name))}
