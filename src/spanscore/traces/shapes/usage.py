"""Token counts in a provider's own response."""

from typing import Any, NamedTuple

from spanscore.traces.jsontext import first

_MAX_TOKENS = 2**40


class TokenCounts(NamedTuple):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None


def read_usage(usage: Any) -> TokenCounts:
    """`input_tokens` includes those of the cache, which Anthropic counts apart."""
    if not isinstance(usage, dict):
        return TokenCounts()
    sent = as_count(first(usage, "prompt_tokens", "input_tokens"))
    made = as_count(first(usage, "completion_tokens", "output_tokens"))
    details = first(usage, "prompt_tokens_details", "input_tokens_details")
    if isinstance(details, dict):
        return TokenCounts(sent, made, as_count(details.get("cached_tokens")))
    cached = as_count(usage.get("cache_read_input_tokens"))
    if sent is not None and "prompt_tokens" not in usage:
        sent += (cached or 0) + (as_count(usage.get("cache_creation_input_tokens")) or 0)
    return TokenCounts(sent, made, cached)


def as_count(value: Any) -> int | None:
    if isinstance(value, str) and len(value) < 16 and value.isdecimal():
        value = int(value)
    usable = isinstance(value, int | float) and not isinstance(value, bool)
    return int(value) if usable and 0 <= value < _MAX_TOKENS else None
