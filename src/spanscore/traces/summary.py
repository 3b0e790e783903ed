"""The few facts about a span that are cheap enough to find while it is being stored."""

from functools import lru_cache
from typing import Any, NamedTuple

from spanscore.traces.convention import Convention, Key
from spanscore.traces.conventions import CONVENTIONS
from spanscore.traces.jsontext import decode
from spanscore.traces.model import Attributes, Kind
from spanscore.traces.shapes.usage import as_count

_VAGUE = ("other", "chain")
# Google ADK adds a span of this name over tools that ran at once.
_NOT_A_TOOL = "(merged tools)"


class SpanSummary(NamedTuple):
    kind: Kind
    session_id: str | None
    model: str | None
    input_tokens: int | None
    output_tokens: int | None


def _keys(field: str) -> tuple[Key, ...]:
    return tuple(key for convention in CONVENTIONS for key in getattr(convention, field))


class _Sources(NamedTuple):
    """Where to look, of all the places that conventions name."""

    kind: list[Convention]
    session: tuple[Key, ...]
    model: tuple[Key, ...]
    input_tokens: tuple[Key, ...]
    output_tokens: tuple[Key, ...]


def _attribute(key: Key) -> str:
    return key if isinstance(key, str) else key[0]


_CACHED = _keys("cached_tokens")
_TELLING = frozenset(
    [_attribute(key) for field in _Sources._fields[1:] for key in _keys(field)]
    + [key for c in CONVENTIONS for key in (c.kind_key, *c.implied_kinds) if key]
)


@lru_cache(1024)
def _sources(present: frozenset[str]) -> _Sources:
    """Spans come with few different sets of keys, so the search is narrowed once for each."""
    return _Sources(
        [c for c in CONVENTIONS if not present.isdisjoint([c.kind_key, *c.implied_kinds])],
        *(tuple(k for k in _keys(f) if _attribute(k) in present) for f in _Sources._fields[1:]),
    )


def summarise(attributes: Attributes) -> SpanSummary:
    conventions, sessions, models, inputs, outputs = _sources(_TELLING.intersection(attributes))
    session = _label(attributes, sessions) if sessions else None
    return SpanSummary(
        _kind(attributes, conventions),
        None if session and session.startswith("[Scrubbed") else session,
        _label(attributes, models) if models else None,
        _count(attributes, inputs) if inputs else None,
        _count(attributes, outputs) if outputs else None,
    )


def cached_tokens(attributes: Attributes) -> int | None:
    return _count(attributes, _CACHED)


def conventions_of(attributes: Attributes) -> list[Convention]:
    """A span may mix conventions. One that names its kind comes before one that implies it."""
    present = _sources(_TELLING.intersection(attributes)).kind
    named = [c for c in present if c.kind_key in attributes]
    return named + [
        c for c in present if c.kind_key not in attributes and _is_marked(attributes, c)
    ]


def _is_marked(attributes: Attributes, convention: Convention) -> bool:
    return convention.mark is None or convention.mark in attributes


def _kind(attributes: Attributes, conventions: list[Convention]) -> Kind:
    found: Kind | None = None
    for convention in conventions:
        if convention.kind_key and (value := attributes.get(convention.kind_key)) is not None:
            kind = convention.kinds.get(str(value).strip('"').lower(), "chain")
            if kind not in _VAGUE:
                return "other" if attributes.get("gen_ai.tool.name") == _NOT_A_TOOL else kind
            found = found or kind
    if found:
        return found
    if attributes.get("llm.request.type") == "embedding":
        return "embedding"
    for convention in conventions:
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
    return str(value).strip('"') or None if isinstance(value, (str, int)) else None


def _count(attributes: Attributes, keys: tuple[Key, ...]) -> int | None:
    value = _find(attributes, keys)
    return None if value is None else as_count(value)
