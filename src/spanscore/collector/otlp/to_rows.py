"""Decoded OTLP as rows, with nothing left out. This is the hot part of the acknowledging path."""

import base64
import hashlib
import math
from collections import Counter
from collections.abc import Callable
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any

from orjson import dumps

from spanscore.collector.otlp.signals import (
    MAX_NESTING,
    MAX_REPEATED_BYTES,
    TRACES,
    Decoded,
    Signal,
    TooLarge,
    check_count,
    too_deep,
)
from spanscore.collector.redaction import Redactor
from spanscore.storage.rows import Delivery, LogRow, RejectionRow, SpanRow, trace_key
from spanscore.traces.reported import EVALUATION_EVENT, TRACE_RECORDS
from spanscore.traces.summary import summarise

Redact = Callable[[Any], Any]

_STATUSES = {1: "ok", 2: "error"}
_SPAN_KINDS = {1: "internal", 2: "server", 3: "client", 4: "producer", 5: "consumer"}
_PARENT_IS_REMOTE = 0x200
_SPAN_DETAILS = ("flags", "dropped_attributes_count", "dropped_events_count", "dropped_links_count")
_counts = attrgetter(*_SPAN_DETAILS)
_NO_TRACE = (
    "an evaluation event has no trace id, and gen_ai.response.id is not enough. Emit it in the "
    "scored span's context"
)
_REMEMBERED = 256
_LOG_DETAILS = (
    *("time_unix_nano", "observed_time_unix_nano", "severity_number", "severity_text"),
    *("flags", "dropped_attributes_count"),
)


def to_rows(
    signal: Signal, decoded: Decoded, redactor: Redactor | None = None, *, is_import: bool = False
) -> Delivery:
    """A record that cannot be stored becomes a rejection, and costs no other."""
    rows = _Rows(signal, redactor, is_import)
    resources = getattr(decoded.request, signal.resources)
    count = len(resources)
    for resource in resources:
        check_count(count := count + len(scopes := getattr(resource, signal.scopes)))
        check_count(count := count + sum(len(getattr(s, signal.records)) for s in scopes))
    services = [rows.add_resource(resource) for resource in resources]
    for record in decoded.unreadable:
        rows.reject(record.content, record.reason, services[record.resource])
    return rows.delivery


def fingerprint(content: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())


class _Rows:
    def __init__(self, signal: Signal, redactor: Redactor | None, is_import: bool) -> None:
        self._signal, self._redactor, self._is_import = signal, redactor, is_import
        self._redact: Redact = redactor or _unchanged
        # Most spans have the same few names, and no events.
        self._may_change_any = cache(
            lambda texts: redactor and any(map(redactor.may_change, filter(None, texts)))
        )
        self._copies: Counter[bytes] = Counter()
        self._repeated_bytes = 0
        self.delivery = Delivery(is_import=is_import)

    def add_resource(self, group: Any) -> str | None:
        """Returns the service's name."""
        service, fault = None, ""
        try:
            attributes = _attributes(group.resource, self._redact)
            service = None if (name := attributes.get("service.name")) is None else str(name)
        except ValueError as error:
            attributes, fault = {}, f"in its resource, {error}"
        resource = dumps(attributes)
        for scoped in getattr(group, self._signal.scopes):
            records = getattr(scoped, self._signal.records)
            try:
                scope, reason = self._scope(group, scoped), fault
            except ValueError as error:
                scope, reason = b"", f"in its scope, {error}"
            self._count_repeats((len(resource) + len(scope)) * max(len(records), 1))
            for record in records:
                if why := reason or self._add(record, service, resource, scope):
                    self.reject(record.SerializeToString(), why, service, record)
        return service

    def reject(self, content: bytes, reason: str, service: str | None, record: Any = None) -> None:
        trace_id = _id(record.trace_id, 16) if record else None
        name = self._redact(getattr(record, "name", ""))[:200] or None
        service = service and service[:200]
        self.delivery.rejections.append(
            RejectionRow(fingerprint(content), self._signal.name, service, trace_id, name, reason)
        )

    def _add(self, record: Any, service: str | None, resource: bytes, scope: bytes) -> str:
        """Returns why the record cannot be stored, if so."""
        try:
            if self._signal is TRACES:
                self.delivery.spans.append(self._redacted_span(record, service, resource, scope))
            else:
                self.delivery.logs.append(self._log(record, service, resource, scope))
        except ValueError as error:
            return str(error)
        return ""

    def _count_repeats(self, size: int) -> None:
        self._repeated_bytes += size
        if self._repeated_bytes > MAX_REPEATED_BYTES:
            raise TooLarge(
                f"The request is over {MAX_REPEATED_BYTES // 2**20} MiB with its resource and "
                "scope counted for each record. Send smaller batches, or a smaller resource."
            )

    def _scope(self, group: Any, scoped: Any) -> bytes:
        scope = _present(
            name=scoped.scope.name,
            version=scoped.scope.version,
            attributes=_attributes(scoped.scope, self._redact),
            dropped_attributes_count=scoped.scope.dropped_attributes_count,
            schema_url=scoped.schema_url,
            resource_schema_url=group.schema_url,
            resource_dropped_attributes_count=group.resource.dropped_attributes_count,
        )
        return dumps(scope)

    def _redacted_span(self, span: Any, *context: Any) -> SpanRow:
        """Few spans hold a key, and one search of a finished row costs less than a walk."""
        if (redactor := self._redactor) is None:
            return self._span(span, _unchanged, *context)
        if redactor.is_quick:
            row = self._span(span, _unchanged, *context)
            rest = row.name, row.status_message, row.events, row.links, row.details
            if not (redactor.may_change(row.attributes) or self._may_change_any(rest)):
                return row
        return self._span(span, redactor, *context)

    def _span(
        self, span: Any, redact: Redact, service: str | None, resource: bytes, scope: bytes
    ) -> SpanRow:
        (trace_id, key), span_id = _trace(span.trace_id), _id(span.span_id, 8)
        if span_id is None:
            raise ValueError("its span id is missing, all zeros, or not 8 bytes")
        parent = raw.hex() if any(raw := span.parent_span_id) else None
        attributes = _attributes(span, redact)
        attributes_json = dumps(attributes)
        events = dumps([_event(event, redact) for event in span.events]) if span.events else b"[]"
        links = dumps([_link(link, redact) for link in span.links]) if span.links else b"[]"
        status, state = span.status, span.trace_state
        return SpanRow(
            key,
            trace_id,
            span_id,
            parent,
            parent is None or bool(span.flags & _PARENT_IS_REMOTE),
            redact(span.name),
            service,
            span.start_time_unix_nano,
            span.end_time_unix_nano,
            _STATUSES.get(status.code, "unset"),
            redact(status.message) or None,
            *summarise(attributes),
            len(attributes_json) + len(events) + len(links),
            attributes_json,
            events,
            links,
            resource,
            scope,
            _details(_counts(span), span.kind, redact(state))
            if state
            else _usual_details(_counts(span), span.kind),
            b'"eval.' in attributes_json,
        )

    def _log(self, record: Any, service: str | None, resource: bytes, scope: bytes) -> LogRow:
        trace_id, span_id = _id(record.trace_id, 16), _id(record.span_id, 8)
        attributes, value = _attributes(record, _unchanged), _value(record.body, 0)
        if not self._is_import:
            # With it, a sender's result would take the place of one of our own.
            attributes.pop(TRACE_RECORDS, None)
        body, attributes_json = dumps(value), dumps(attributes)
        if self._redactor and self._redactor.may_change(body + attributes_json):
            attributes = self._redact(attributes)
            body, attributes_json = dumps(self._redact(value)), dumps(attributes)
        name = self._redact(record.event_name) or str(attributes.get("event.name", ""))
        details = dumps({key: value for key in _LOG_DETAILS if (value := getattr(record, key))})
        if name == EVALUATION_EVENT and trace_id is None:
            # The record is kept, but gives no score.
            self.reject(record.SerializeToString(), _NO_TRACE, service)
        # A record has no id. Equal records in one request are told apart by their order.
        content = (
            f"{trace_id}{span_id}{name}".encode() + body + attributes_json + details + resource
        )
        self._copies[content] += 1
        return LogRow(
            fingerprint(content + b"%d" % self._copies[content]),
            trace_key(trace_id) if trace_id else None,
            trace_id,
            span_id,
            name,
            service,
            record.time_unix_nano or record.observed_time_unix_nano,
            len(body) + len(attributes_json),
            body,
            attributes_json,
            resource,
            scope,
            details,
        )


def _event(event: Any, redact: Redact) -> dict[str, Any]:
    return {
        "name": redact(event.name),
        "time_ns": event.time_unix_nano,
        "attributes": _attributes(event, redact),
    } | _present(dropped_attributes_count=event.dropped_attributes_count)


def _link(link: Any, redact: Redact) -> dict[str, Any]:
    return {
        "trace_id": link.trace_id.hex(),
        "span_id": link.span_id.hex(),
        "attributes": _attributes(link, redact),
    } | _present(
        trace_state=redact(link.trace_state),
        flags=link.flags,
        dropped_attributes_count=link.dropped_attributes_count,
    )


def _attributes(owner: Any, redact: Redact) -> dict[str, Any]:
    # Asking for the usual types first, and slicing before looping, saves a third of the time.
    found: dict[str, Any] = redact(
        {
            pair.key: (value := pair.value).string_value or value.int_value or _value(value, 0)
            for pair in owner.attributes[:]
        }
    )
    return found


@lru_cache(_REMEMBERED)
def _trace(raw: bytes) -> tuple[str, int]:
    if (trace_id := _id(raw, 16)) is None:
        raise ValueError("its trace id is missing, all zeros, or not 16 bytes")
    return trace_id, trace_key(trace_id)


def _details(counts: tuple[int, ...], kind: int, trace_state: str = "") -> bytes:
    details = _present(**dict(zip(_SPAN_DETAILS, counts, strict=True)), trace_state=trace_state)
    return dumps(details | {"span_kind": _SPAN_KINDS.get(kind, "unspecified")})


_usual_details = lru_cache(_REMEMBERED)(_details)


def _value(value: Any, depth: int) -> Any:
    kind = value.WhichOneof("value")
    if depth > MAX_NESTING:
        raise too_deep()
    if kind == "array_value":
        return [_value(item, depth + 1) for item in value.array_value.values]
    if kind == "kvlist_value":
        return {pair.key: _value(pair.value, depth + 1) for pair in value.kvlist_value.values}
    if kind == "bytes_value":
        return {"$bytes": base64.b64encode(value.bytes_value).decode()}
    if kind == "double_value" and not math.isfinite(number := value.double_value):
        return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
    return getattr(value, kind) if kind else None


def _id(raw: bytes, size: int) -> str | None:
    return raw.hex() if len(raw) == size and any(raw) else None


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _unchanged(value: Any) -> Any:
    return value
