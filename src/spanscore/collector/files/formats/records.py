"""The pieces of OTLP/JSON that every format is turned into."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from spanscore.collector.otlp.signals import Signal

_EPOCH = datetime.fromtimestamp(0, UTC)


class Record(NamedTuple):
    signal: Signal
    content: dict[str, Any]
    resource: Mapping[str, Any]
    scope: Mapping[str, Any] = {}


# Raises a LookupError, TypeError, AttributeError or ValueError for a damaged record.
Converter = Callable[[], Record]


def pairs(attributes: Mapping[str, Any] | None) -> list[dict[str, Any]]:
    given = (attributes or {}).items()
    return [{"key": key, "value": any_value(value)} for key, value in given if value is not None]


def any_value(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(any_value, value))}}
    kind = {bool: "boolValue", int: "intValue", float: "doubleValue"}.get(type(value))
    return {} if value is None else {kind or "stringValue": value}


def nanoseconds(time: str) -> int:
    """A time without a zone is in UTC, as these tools write it."""
    try:
        moment = datetime.fromisoformat(time.removesuffix(" UTC"))
    except (ValueError, AttributeError):
        raise ValueError(f"the time {time!r:.40} is not like 2026-01-31T09:30:00Z") from None
    since = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
    return since // timedelta(microseconds=1) * 1000


def hex_id(given: str | None, digits: int) -> str:
    """Jaeger and Tempo leave out an id's leading zeros."""
    return given.removeprefix("0x").zfill(digits) if given else ""


def span_kind(name: Any) -> str:
    return f"SPAN_KIND_{str(name).rpartition('.')[2].upper()}"


def status(code: Any, message: Any) -> dict[str, Any]:
    return {"code": f"STATUS_CODE_{str(code).upper()}", "message": message}
