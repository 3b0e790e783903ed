"""Binary OTLP. Protobuf fails a whole request for one bad string, so that is salvaged."""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from spanscore.collector.otlp.signals import (
    MAX_NESTING,
    BadRequest,
    Decoded,
    Signal,
    Unreadable,
    check_count,
)

_Field = descriptor_pb2.FieldDescriptorProto
_RECORD_TYPES = (".opentelemetry.proto.trace.v1.Span", ".opentelemetry.proto.logs.v1.LogRecord")


def from_protobuf(signal: Signal, body: bytes) -> Decoded:
    try:
        return Decoded(signal.request.FromString(body), [])
    except DecodeError:
        pass
    try:
        return _salvage(signal, body)
    except DecodeError:
        hint = " It looks like JSON: send it as application/json." if body[:1] == b"{" else ""
        raise BadRequest(f"The body is not an OTLP {signal.name} request.{hint}") from None


def _salvage(signal: Signal, body: bytes) -> Decoded:
    """Read the request with its records as opaque bytes, then each record alone."""
    request = _lenient(signal.request.DESCRIPTOR).FromString(body)
    record_type = signal.request.DESCRIPTOR
    for field in (signal.resources, signal.scopes, signal.records):
        record_type = record_type.fields_by_name[field].message_type
    unreadable, count = [], 0
    for place, resource in enumerate(getattr(request, signal.resources)):
        for scope in getattr(resource, signal.scopes):
            records, kept = getattr(scope, signal.records), []
            check_count(count := count + len(records))
            for content in records:
                try:
                    kept.append(_mended(record_type, content))
                except DecodeError:
                    reason = f"it is corrupt, or nested more than {MAX_NESTING} deep"
                    unreadable.append(Unreadable(reason, content, place))
            records[:] = kept
    _mend_text(request, signal.request.DESCRIPTOR)
    return Decoded(signal.request.FromString(request.SerializeToString()), unreadable)


def _mended(descriptor: Any, content: bytes) -> bytes:
    record = _lenient(descriptor).FromString(content)
    if _mend_text(record, descriptor) > 3 * MAX_NESTING + 3:
        raise DecodeError
    return bytes(record.SerializeToString())


def _mend_text(message: Any, descriptor: Any) -> int:
    """Make each string valid UTF-8. Returns how many messages deep this one is."""
    depth = 0
    for field, value in message.ListFields():
        real = descriptor.fields_by_number[field.number]
        if real.type == _Field.TYPE_STRING and isinstance(value, bytes):
            setattr(message, field.name, value.decode(errors="replace").encode())
        elif field.type == _Field.TYPE_MESSAGE:
            inner = value if field.is_repeated else [value]
            depth = max(depth, *(_mend_text(item, real.message_type) for item in inner))
    return depth + 1


@cache
def _lenient(descriptor: Any) -> Any:
    """The same message, with bytes in place of strings and of records."""
    pool = descriptor_pool.DescriptorPool()

    def add(file: Any) -> None:
        for dependency in file.dependencies:
            add(dependency)
        copy = descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb)
        for outer in copy.message_type:
            for field in (field for kind in (outer, *outer.nested_type) for field in kind.field):
                if field.type == _Field.TYPE_STRING or field.type_name in _RECORD_TYPES:
                    field.type = _Field.TYPE_BYTES
                    field.ClearField("type_name")
        pool.Add(copy)

    add(descriptor.file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(descriptor.full_name))
