"""The few facts about a span that are cheap enough to find while it is being stored."""

from functools import lru_cache
from typing import Any, NamedTuple

from spanscore.traces.convention import Convention, Key
from spanscore.traces.conventions import CONVENTIONS
from spanscore.traces.jsontext import decode
from spanscore.traces.model import Attributes, Counts, Endpoint, Kind, Span
from spanscore.traces.shapes.usage import (
    add_cache_to_input,
    as_amount,
    merged,
    read_usage,
    reconciled,
    tokens,
)

_VAGUE = ("other", "chain")
# Google ADK adds a span of this name over tools that ran at once.
_NOT_A_TOOL = "(merged tools)"
_OLLAMA_PORT = 11434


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
    # Keys that several conventions share, with the convention that each value belongs to.
    contested: list[tuple[str, dict[str, str]]]
    # For each convention, its attributes with their counts, and whether its cache is apart.
    counts: list[tuple[list[tuple[str, str]], bool]]
    usage: tuple[Key, ...]
    session: tuple[Key, ...]
    model: tuple[Key, ...]
    provider: tuple[Key, ...]
    server: tuple[Key, ...]
    tier: tuple[Key, ...]


def _attribute(key: Key) -> str:
    return key if isinstance(key, str) else key[0]


_TELLING = frozenset(
    [_attribute(key) for field in _Sources._fields[2:] for key in _keys(field)]
    + [key for c in CONVENTIONS for key in (c.kind_key, c.mark, *c.implied_kinds) if key]
)


def _sources(attributes: Attributes) -> _Sources:
    sources = _narrowed(present := _TELLING.intersection(attributes))
    for key, owners in sources.contested:
        if isinstance(value := attributes[key], str) and value in owners:
            return _narrowed(present, owners[value])
    return sources


@lru_cache(1024)
def _narrowed(present: frozenset[str], owner: str | None = None) -> _Sources:
    """Spans come with few different sets of keys, so the search is narrowed once for each."""
    marked = [c for c in CONVENTIONS if c.mark is None or c.mark in present]
    contested = [c for c in marked if c.only_listed_kinds and c.kind_key in present]
    marked = [c for c in marked if not c.only_listed_kinds or c.name == owner]
    named = [c for c in marked if c.kind_key in present]
    implied = [c for c in marked if c not in named and not present.isdisjoint(c.implied_kinds)]
    counts = (([p for p in c.counts.items() if p[0] in present], c.cache_apart) for c in marked)
    return _Sources(
        named + implied,
        [(str(c.kind_key), dict.fromkeys(c.kinds, c.name)) for c in contested],
        [(keys, apart) for keys, apart in counts if keys],
        *(
            tuple(key for c in marked for key in getattr(c, field) if _attribute(key) in present)
            for field in _Sources._fields[3:]
        ),
    )


def summarise(attributes: Attributes) -> SpanSummary:
    sources = _sources(attributes)
    usage = _usage(attributes, sources) if sources.counts or sources.usage else None
    return _summary(attributes, sources, usage)


def identify(span: Span) -> list[Convention]:
    """Gives the span its summary, usage and endpoint, and returns its conventions."""
    attributes = span.attributes
    sources = _sources(attributes)
    if sources.counts or sources.usage:
        span.usage = _usage(attributes, sources)
    summary = _summary(attributes, sources, span.usage)
    span.kind, span.session_id, span.model, span.input_tokens, span.output_tokens = summary
    if span.usage or span.kind == "llm":
        provider, server, tier = [_label(attributes, k) if k else None for k in sources[-3:]]
        is_ollama = server and attributes.get("server.port") == _OLLAMA_PORT
        span.endpoint = Endpoint("ollama" if is_ollama else provider, server, tier)
    return sources.kind


def _summary(attributes: Attributes, sources: _Sources, usage: Counts | None) -> SpanSummary:
    session = _label(attributes, sources.session) if sources.session else None
    if session and session.startswith("[Scrubbed"):
        session = None
    model = _label(attributes, sources.model) if sources.model else None
    sent, made = tokens(usage, model) if usage else (None, None)
    return SpanSummary(_kind(attributes, sources.kind), session, model, sent, made)


def conventions_of(attributes: Attributes) -> list[Convention]:
    """A span may mix conventions. One that names its kind comes before one that implies it."""
    return _sources(attributes).kind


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
            if key in attributes and kind != "other":
                return kind
    return "other"


def _usage(attributes: Attributes, sources: _Sources) -> Counts:
    usage: Counts = {}
    for keys, cache_apart in sources.counts:
        counts: Counts = {}
        for key, field in keys:
            if not counts.get(field) and (amount := as_amount(attributes[key])) is not None:
                counts[field] = amount
        if cache_apart:
            add_cache_to_input(counts)
        usage = merged(usage, reconciled(counts)) if usage else reconciled(counts)
    for place in sources.usage:
        usage = merged(usage, read_usage(decode(_value(attributes, place))))
    return usage


def _value(attributes: Attributes, key: Key) -> Any:
    if isinstance(key, str):
        return attributes[key]
    if not isinstance(inner := decode(attributes[key[0]]), dict):
        return None
    return inner.get(key[1]) if isinstance(key[1], str) else key[1](inner)


def _label(attributes: Attributes, keys: tuple[Key, ...]) -> str | None:
    for key in keys:
        value = _value(attributes, key)
        # A number under `thread_id` is the operating system's thread, and no conversation.
        if isinstance(value, str) or (isinstance(value, int) and key != "thread_id"):
            return str(value).strip('"') or None
    return None
