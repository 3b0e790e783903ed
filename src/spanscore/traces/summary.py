"""The few facts about a span that are cheap enough to find while it is being stored."""

from typing import Any, NamedTuple

from spanscore.traces.convention import Convention, Key
from spanscore.traces.conventions import CONVENTIONS
from spanscore.traces.jsontext import decode
from spanscore.traces.model import Attributes, Kind
from spanscore.traces.shapes.usage import as_count

_VAGUE = ("other", "chain")
# Google ADK adds a span of this name over tools that ran at once.
_NOT_A_TOOL = "(merged tools)"


class Summary(NamedTuple):
    kind: Kind
    session_id: str | None
    model: str | None
    input_tokens: int | None
    output_tokens: int | None


def _keys(field: str) -> tuple[Key, ...]:
    return tuple(key for convention in CONVENTIONS for key in getattr(convention, field))


_SESSION, _MODEL = _keys("session"), _keys("model")
_INPUT, _OUTPUT, _CACHED = _keys("input_tokens"), _keys("output_tokens"), _keys("cached_tokens")


def summarise(attributes: Attributes) -> Summary:
    session = _label(attributes, _SESSION)
    if session and session.startswith("[Scrubbed"):
        session = None
    return Summary(
        _kind(attributes),
        session,
        _label(attributes, _MODEL),
        _count(attributes, _INPUT),
        _count(attributes, _OUTPUT),
    )


def cached_tokens(attributes: Attributes) -> int | None:
    return _count(attributes, _CACHED)


def conventions_of(attributes: Attributes) -> list[Convention]:
    """A span may mix conventions. One that names its kind comes before one that implies it."""
    named = [c for c in CONVENTIONS if c.kind_key in attributes]
    implied = [
        c
        for c in CONVENTIONS
        if c.kind_key not in attributes
        and not attributes.keys().isdisjoint(c.implied_kinds)
        and _is_marked(attributes, c)
    ]
    return named + implied


def _is_marked(attributes: Attributes, convention: Convention) -> bool:
    return convention.mark is None or convention.mark in attributes


def _kind(attributes: Attributes) -> Kind:
    found: Kind | None = None
    for convention in CONVENTIONS:
        if convention.kind_key and (value := attributes.get(convention.kind_key)) is not None:
            kind = convention.kinds.get(str(value).strip('"').lower(), "chain")
            if kind not in _VAGUE:
                return "other" if attributes.get("gen_ai.tool.name") == _NOT_A_TOOL else kind
            found = found or kind
    if found:
        return found
    if attributes.get("llm.request.type") == "embedding":
        return "embedding"
    for convention in CONVENTIONS:
        for key, kind in convention.implied_kinds.items():
            if key in attributes and kind != "other" and _is_marked(attributes, convention):
                return kind
    return "other"


def _find(attributes: Attributes, keys: tuple[Key, ...]) -> Any:
    for key in keys:
        if isinstance(key, str):
            value = attributes.get(key)
        elif key[0] in attributes and isinstance(inner := decode(attributes[key[0]]), dict):
            value = inner.get(key[1]) if isinstance(key[1], str) else key[1](inner)
        else:
            continue
        if value is not None:
            return value
    return None


def _label(attributes: Attributes, keys: tuple[Key, ...]) -> str | None:
    value = _find(attributes, keys)
    return str(value).strip('"') or None if isinstance(value, str | int) else None


def _count(attributes: Attributes, keys: tuple[Key, ...]) -> int | None:
    value = _find(attributes, keys)
    return None if value is None else as_count(value)
