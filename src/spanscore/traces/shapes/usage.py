"""One model of usage, whichever spelling a tracer or a provider gives its counts.

`input` includes the cache's tokens and `output` includes reasoning. Senders disagree on both, so
their counts are reconciled with their total.
"""

import re
from collections.abc import Iterator
from typing import Any

from spanscore.traces.model import Counts

_MAX_COUNT = 2**40
# A nested count is spelt with dots, and each also stands for its camel case.
_SPELLINGS = {
    "input": "input_tokens prompt_tokens input prompt prompt_token_count prompt_eval_count",
    "output": """output_tokens completion_tokens output completion candidates_token_count
        eval_count""",
    "total": "total_tokens total total_token_count",
    "cache_read": """cache_read.input_tokens cache_read_input_tokens cache_read_tokens cached_tokens
        cached_input_tokens input_tokens.cached input_cached_tokens input_cache_read
        prompt_details.cache_read prompt_tokens_details.cached_tokens prompt_cache_hit_tokens
        input_tokens_details.cached_tokens input_token_details.cache_read cached_content_token_count
        input_token_details.cache_read_tokens details.cache_read_tokens
        details.cache_read_input_tokens""",
    "cache_write": """cache_creation.input_tokens cache_creation_input_tokens cache_creation_tokens
        cache_write.input_tokens cache_write_input_tokens cache_write_tokens input_cache_creation
        input_cache_write_tokens prompt_details.cache_write prompt_tokens_details.cache_write_tokens
        input_tokens.cache_write input_tokens_details.cache_write_tokens details.cache_write_tokens
        input_token_details.cache_creation input_token_details.cache_write_tokens
        details.cache_creation_input_tokens""",
    "cache_write_1h": """cache_creation.ephemeral_1h_input_tokens input_cache_creation_1h
        input_token_details.ephemeral_1h_input_tokens""",
    "reasoning": """reasoning.output_tokens reasoning_tokens output_tokens.reasoning
        thoughts_token_count completion_details.reasoning completion_tokens_details.reasoning_tokens
        output_tokens_details.reasoning_tokens output_token_details.reasoning output_reasoning
        output_token_details.reasoning_tokens output_reasoning_tokens details.reasoning_tokens""",
    "tool_input": "tool_use_prompt_token_count",
    "input_audio": """prompt_details.audio prompt_tokens_details.audio_tokens input_audio
        input_audio_tokens input_token_details.audio details.input_audio_tokens""",
    "output_audio": """completion_details.audio completion_tokens_details.audio_tokens output_audio
        output_audio_tokens output_token_details.audio details.output_audio_tokens""",
    "web_searches": "server_tool_use.web_search_requests",
    "cost": "cost total_cost cost_usd",
    "input_cost": "input_cost",
    "output_cost": "output_cost",
}
_FIELDS = {name: field for field, names in _SPELLINGS.items() for name in names.split()}
_NAMES = _FIELDS | {re.sub("_(.)", lambda m: m[1].upper(), k): v for k, v in _FIELDS.items()}
# Where a response holds its usage: OpenAI's and Anthropic's, Gemini's, and LangChain's.
_USAGE_KEYS = ("usage", "usage_metadata", "usageMetadata")
_SHARES = {"cache_read", "cache_write", "cache_write_1h", "reasoning", "tool_input"}
_NUMBER = re.compile(r"\d{1,15}(\.\d{1,20})?(e-\d\d?)?", re.ASCII)
_ANTHROPIC_CACHE = ("cache_read_input_tokens", "cache_creation_input_tokens")
_GEMINI_THOUGHTS = ("thoughts_token_count", "thoughtsTokenCount")


def keys_under(prefix: str, *spellings: str) -> dict[str, str]:
    """These spellings, or else all, as attributes' names, each with the count that it gives."""
    return {prefix + name: _NAMES[name] for name in spellings or _NAMES}


def read_usage(usage: Any) -> Counts:
    """The counts in a provider's or a tracer's object."""
    if not isinstance(usage, dict):
        return {}
    counts: Counts = {}
    for field, value in _fields_in(usage):
        if (amount := as_amount(value)) is not None and not counts.get(field):
            counts[field] = amount
    # Anthropic's own count of input leaves the cache out, and Gemini's of output its thoughts.
    is_anthropic = "input_tokens" in usage and "total" not in counts
    if is_anthropic and not usage.keys().isdisjoint(_ANTHROPIC_CACHE):
        add_cache_to_input(counts)
    if "total" not in counts and not usage.keys().isdisjoint(_GEMINI_THOUGHTS):
        counts["output"] = counts.get("output", 0) + counts.get("reasoning", 0)
    return reconciled(counts)


def usage_in(response: Any) -> Counts:
    if not isinstance(response, dict):
        return {}
    for key in _USAGE_KEYS:
        if usage := response.get(key):
            return read_usage(usage)
    # Ollama puts its counts beside the message.
    return read_usage(response) if "eval_count" in response else {}


def tier_in(response: Any) -> str | None:
    """OpenAI gives a call's service tier beside its usage, and Anthropic inside it."""
    if not isinstance(response, dict):
        return None
    usage = response["usage"] if isinstance(response.get("usage"), dict) else {}
    tier = response.get("service_tier") or usage.get("service_tier")
    return "fast" if usage.get("speed") == "fast" else tier if isinstance(tier, str) else None


def add_cache_to_input(counts: Counts) -> None:
    if "input" in counts:
        counts["input"] += counts.get("cache_read", 0) + counts.get("cache_write", 0)


def reconciled(counts: Counts) -> Counts:
    """Adds the shares that one sender's `input` and `output` turn out to leave out."""
    if "input" not in counts or _SHARES.isdisjoint(counts):
        return counts
    get = counts.get
    counts["input"] += counts.pop("tool_input", 0)
    if "cache_write_1h" in counts:
        counts["cache_write"] = max(get("cache_write", 0), counts["cache_write_1h"])
    cache, reasoning = get("cache_read", 0) + get("cache_write", 0), get("reasoning", 0)
    if cache or reasoning:
        spare = get("total", 0) - counts["input"] - get("output", 0)
        if cache > counts["input"] or spare in (cache, cache + reasoning):
            counts["input"] += cache
            spare -= cache
        if reasoning > get("output", 0) or spare == reasoning:
            counts["output"] = get("output", 0) + reasoning
    return counts


def merged(one: Counts, other: Counts) -> Counts:
    """Two reports of one call. Either may lack a share, and neither makes one up."""
    if not (one and other):
        return one or other
    return one | {field: amount for field, amount in other.items() if amount >= one.get(field, 0)}


def tokens(counts: Counts, model: str | None) -> tuple[int | None, int | None]:
    """Tokens in and out, with what only the total shows: mostly a model's thinking."""
    sent, made, total = counts.get("input"), counts.get("output"), counts.get("total")
    if total and (sent is not None or made is not None):
        spare = total - (sent or 0) - (made or 0)
        if spare > 0 and (sent is None or counts_cache_apart(model)):
            sent = (sent or 0) + spare
        elif spare > 0:
            made = (made or 0) + spare
    return None if sent is None else int(sent), None if made is None else int(made)


def counts_cache_apart(model: str | None) -> bool:
    """Claude's output always includes its thinking, so the rest of a total is its cache."""
    return model is not None and "claude" in model


def as_amount(value: Any) -> float | None:
    if type(value) not in (int, float):
        value = float(value) if isinstance(value, str) and _NUMBER.fullmatch(value) else -1
    return value if 0 <= value < _MAX_COUNT else None


def _fields_in(usage: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in usage.items():
        if isinstance(value, dict):
            yield from ((f, v) for k, v in value.items() if (f := _NAMES.get(f"{key}.{k}")))
        elif field := _NAMES.get(key):
            yield field, value
