"""OTLP under other names: Grafana Tempo's, those from before OTLP 1.0, and query APIs' wrappers."""

import re
from typing import Any

from spanscore.collector.files.formats.records import hex_id

_ID_DIGITS = {"traceId": 32, "spanId": 16, "parentSpanId": 16}
_HEX = re.compile("[0-9a-fA-F]+")


def as_otlp(item: Any) -> Any:
    """Anything else is returned as it is."""
    if not isinstance(item, dict):
        return item
    for wrapper in (item.get("trace"), item.get("result")):
        if isinstance(wrapper, dict) and wrapper.keys() & {"batches", "resourceSpans"}:
            item = wrapper
    is_tempos = isinstance(item.get("batches"), list)
    if is_tempos:
        item = {"resourceSpans": item["batches"]}
    for resource in _objects(item, "resourceSpans"):
        for scope in _objects(resource, "instrumentationLibrarySpans"):
            scope.setdefault("scope", scope.get("instrumentationLibrary"))
        if older := resource.pop("instrumentationLibrarySpans", None):
            resource.setdefault("scopeSpans", older)
        for scope in _objects(resource, "scopeSpans") if is_tempos else ():
            for span in _objects(scope, "spans"):
                _pad_ids(span)
    return item


def _pad_ids(span: dict[str, Any]) -> None:
    for key, digits in _ID_DIGITS.items():
        if isinstance(given := span.get(key), str) and _HEX.fullmatch(given):
            # Grafana writes a span's id with as many digits as a trace's.
            span[key] = hex_id(given.lstrip("0") or "0", digits)


def _objects(parent: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = parent.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
