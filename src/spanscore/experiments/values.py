"""Whatever a row holds or an executor returns, as JSON that can be stored and printed."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import BaseModel

from spanscore.traces.jsontext import dumps, well_formed, without_data_uris

LONGEST_TEXT = 1_000_000
_DEEPEST = 32


def plain(value: Any) -> Any:
    """Never raises, and reads no iterator. A very long value is cut, as text."""
    try:
        found = _plain(value, ())
    except Exception:
        return f"<{type(value).__name__}>"
    text = dumps(found) if isinstance(found, dict | list) else found
    if isinstance(text, str) and len(text) > LONGEST_TEXT:
        return f"{text[:LONGEST_TEXT]}… (cut from {len(text):,} characters)"
    return found


def plain_members(members: Mapping[str, Any]) -> dict[str, Any]:
    """Stays an object, however long its members are."""
    return {plain(str(name)): plain(value) for name, value in members.items()}


def plain_row(record: Mapping[str, Any]) -> dict[str, Any]:
    """A row's record keeps its shape, however long an explanation is."""
    scores = {plain(name): plain_members(score) for name, score in record["scores"].items()}
    shaped = {"scores": scores, "metadata": plain_members(record["metadata"])}
    return {key: shaped[key] if key in shaped else plain(value) for key, value in record.items()}


def _plain(value: Any, above: tuple[int, ...]) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return well_formed(without_data_uris(str.__str__(value)))
    if isinstance(value, int):
        return int(value) if abs(value) < 2**63 else str(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if id(value) in above or len(above) > _DEEPEST:
        return "…"
    above = (*above, id(value))
    if isinstance(value, Mapping):
        return {well_formed(str(key)): _plain(item, above) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, above) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((_plain(item, above) for item in value), key=dumps)
    return _plain(_unwrapped(value), above)


def _unwrapped(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(warnings=False)
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return value.tolist()
    return str(value)
