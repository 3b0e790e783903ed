"""OTLP/JSON, read record by record into the protobuf messages, so that both give the same rows.

Protobuf's own JSON parser reads hex ids as base64, and fails a whole request on values that the
JavaScript exporter really sends.
"""

import base64
import re
from contextlib import suppress
from functools import cache
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field

from spanscore.collector.otlp.signals import (
    MAX_NESTING,
    BadRequest,
    Decoded,
    Signal,
    Unreadable,
    check_count,
    too_deep,
)
from spanscore.traces import jsontext

_IDS = ("trace_id", "span_id", "parent_span_id")
_HEX = re.compile(r"(?:[0-9a-fA-F]{2})*")
_INT64 = range(-(2**63), 2**63)


def from_json(signal: Signal, body: bytes) -> Decoded:
    try:
        document = jsontext.loads(body) if body.strip() else {}
    except ValueError as error:
        raise BadRequest(f"The body is not JSON: {error}") from None
    request, unreadable, count = signal.request(), [], 0
    try:
        for place, resource_json in enumerate(_children(document, signal.resources)):
            resource = getattr(request, signal.resources).add()
            in_resource = _fault_in("resource", resource, resource_json, signal.scopes)
            for scope_json in _children(resource_json, signal.scopes):
                scope = getattr(resource, signal.scopes).add()
                fault = in_resource or _fault_in("scope", scope, scope_json, signal.records)
                records, given = (
                    getattr(scope, signal.records),
                    _children(scope_json, signal.records),
                )
                check_count(count := count + len(given))
                for record_json in given:
                    try:
                        record = records.add()
                        if fault:
                            raise ValueError(fault)
                        _fill(record, record_json)
                    except ValueError as error:
                        del records[-1]
                        unreadable.append(Unreadable(str(error), _sample(record_json), place))
    except BadRequest:
        raise
    except ValueError as error:
        raise BadRequest(f"The body is not an OTLP {signal.name} request: {error}.") from None
    return Decoded(request, unreadable)


def _fault_in(part: str, message: Any, given: Any, children: str) -> str:
    """Fills a resource or a scope. A malformed one costs only the records under it."""
    try:
        _fill(message, given, skip=children)
    except ValueError as error:
        message.Clear()
        return f"in its {part}, {error}"
    return ""


def _children(parent: Any, name: str) -> list[Any]:
    if not isinstance(parent, dict):
        raise ValueError(f"expected an object that holds {camel(name)}")
    children = jsontext.first(parent, camel(name), name) or []
    if not isinstance(children, list):
        raise ValueError(f"{camel(name)} is not an array")
    return children


def _fill(message: Any, given: Any, skip: str = "") -> None:
    if not isinstance(given, dict):
        raise ValueError(f"a {message.DESCRIPTOR.name} is not an object")
    fields = _fields(message.DESCRIPTOR)
    for key, value in given.items():
        field = fields.get(key)
        if field is None or value is None or field.name == skip:
            continue
        if field.is_repeated and not isinstance(value, list):
            raise ValueError(f"{field.json_name} is not an array")
        target = getattr(message, field.name)
        if field.name == "attributes":
            _fill_pairs(target, value, 0)
        elif field.name == "body":
            _fill_value(target, value, 0)
        elif field.type == Field.TYPE_MESSAGE:
            for item in value if field.is_repeated else [value]:
                _fill(target.add() if field.is_repeated else target, item)
        elif not field.is_repeated:
            try:
                setattr(message, field.name, _scalar(field, value))
            except (ValueError, TypeError, OverflowError):
                raise ValueError(f"{field.json_name} is not valid") from None


def _scalar(field: Any, value: Any) -> Any:
    if field.name in _IDS:
        # Protobuf's own JSON writer uses base64, and files made with it are common.
        is_hex = _HEX.fullmatch(value)
        return bytes.fromhex(value) if is_hex else base64.b64decode(value, validate=True)
    if field.type == Field.TYPE_STRING:
        return _text(value)
    if field.type == Field.TYPE_ENUM and isinstance(value, str) and not value.isdecimal():
        named = field.enum_type.values_by_name.get(value)
        return named.number if named else 0
    return _integer(value)


def _fill_pairs(pairs: Any, given: list[Any], depth: int) -> None:
    for pair in given:
        if isinstance(pair, dict):
            _fill_value(pairs.add(key=_text(pair.get("key") or "")).value, pair.get("value"), depth)


def _fill_value(target: Any, given: Any, depth: int) -> None:
    """An odd value never costs its span: at worst it is kept as text."""
    if depth > MAX_NESTING:
        raise too_deep()
    if not isinstance(given, dict):
        if given is not None:
            target.string_value = _text(given)
        return
    for key, value in given.items():
        field = _fields(target.DESCRIPTOR).get(key)
        if field is None or value is None:
            continue
        if field.name == "string_value":
            target.string_value = _text(value)
        elif field.name in ("array_value", "kvlist_value") and _holds_values(value):
            inner = getattr(target, field.name)
            inner.SetInParent()
            if field.name == "kvlist_value":
                _fill_pairs(inner.values, value.get("values") or [], depth + 1)
            else:
                for item in value.get("values") or []:
                    _fill_value(inner.values.add(), item, depth + 1)
        else:
            try:
                _fill_primitive(target, field.name, value)
            except (ValueError, TypeError, OverflowError):
                target.string_value = _text(value)


def _fill_primitive(target: Any, name: str, value: Any) -> None:
    if name == "int_value" and isinstance(value, float) and not value.is_integer():
        target.double_value = value
    elif name == "int_value" and (number := _integer(value)) in _INT64:
        target.int_value = number
    elif name in ("int_value", "double_value"):
        target.double_value = float(value)
    elif name == "bool_value" and value in (True, False, "true", "false"):
        target.bool_value = value in (True, "true")
    elif name == "bytes_value":
        target.bytes_value = base64.b64decode(value + "==", altchars=b"-_")
    else:
        raise ValueError(name)


def _integer(value: Any) -> int:
    with suppress(ValueError):
        return int(value)
    return int(float(value))


def _text(value: Any) -> str:
    if not isinstance(value, str) and jsontext.too_deep(value, MAX_NESTING):
        raise too_deep()
    return jsontext.as_text(value)


def _holds_values(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("values") or [], list)


def _sample(record: Any) -> bytes:
    """Enough of a record to know it again."""
    fields = record if isinstance(record, dict) else {"": record}
    return repr([v for v in fields.values() if not isinstance(v, dict | list)]).encode()


@cache
def _fields(descriptor: Any) -> dict[str, Any]:
    return {name: field for field in descriptor.fields for name in (field.name, field.json_name)}


def camel(name: str) -> str:
    return re.sub("_(.)", lambda letter: letter[1].upper(), name)
