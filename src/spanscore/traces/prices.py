"""What a model call cost, by the price list that ships in genai-prices.

The library takes longer over one price than all the rest of a trace's assembly. Within a tier a
price is linear in each count, so the library is asked only for the slopes.
"""

import re
import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from spanscore.traces.model import Counts, Endpoint

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

# The library's name for each count that can change a price.
_UNITS = {
    "input": "input_tokens",
    "output": "output_tokens",
    "cache_read": "cache_read_tokens",
    "cache_write": "cache_write_tokens",
    "cache_write_1h": "cache_write_1h_tokens",
    "reasoning": "output_reasoning_tokens",
    "input_audio": "input_audio_tokens",
    "output_audio": "output_audio_tokens",
    "web_searches": "web_searches",
    "file_searches": "storage_searches",
}
# No price in the list changes within a quarter of an hour.
_SLOT_SECONDS = 900
_EARLIEST_SECONDS = datetime(2020, 1, 1, tzinfo=UTC).timestamp()
_STANDARD_TIERS = (None, "default", "auto", "standard", "standard_only", "normal", "on_demand")
_OWN_SERVER = re.compile(r"ollama|vllm|lm.?studio|llama.?cpp|llamafile|sglang|:11434\b")
# Such as `:8b`, `-120b` or `:latest`. Anyone can serve open weights, at any price.
_OPEN_WEIGHTS = re.compile(r"\d[bB](?![a-z\d])|:latest|gpt-oss|gemma")
_SOLE_VENDORS = re.compile(r"gpt-|chatgpt|o\d|claude|gemini|grok|text-embedding|\w+\.anthropic\.")


class _Tariff(NamedTuple):
    per_call: float
    # What one more of each count adds. For a token read from the cache, that is less than nothing.
    slopes: dict[str, float]


_Tiers = tuple[list[int], list[_Tariff]]
_tiers_by_rates: dict[str, _Tiers] = {}


def stated_cost(usage: Counts) -> float | None:
    """The sender's own figure. Tracers write 0 for a model that their own list lacks."""
    return usage.get("cost") or usage.get("input_cost", 0) + usage.get("output_cost", 0) or None


def price(
    model: str, counts: Counts, endpoint: Endpoint | None = None, seconds: float | None = None
) -> float | None:
    """US dollars at that Unix time, or now. None where the list has no price for such a call."""
    if seconds is None or seconds < _EARLIEST_SECONDS:
        seconds = time.time()
    starts, tariffs = _tiers(model[:200], endpoint or Endpoint(), int(seconds // _SLOT_SECONDS))
    if not tariffs:
        return None
    cost, slopes = tariffs[bisect_left(starts, counts.get("input", 0))]
    for field, count in counts.items():
        cost += slopes.get(field, 0) * count
    return round(cost, 12)


@lru_cache(maxsize=4096)
def _tiers(model: str, endpoint: Endpoint, slot: int) -> _Tiers:
    """The input sizes past which other prices hold, and the tariffs before and past each."""
    from genai_prices.types import TieredPrices

    rates = _rates(model, endpoint, datetime.fromtimestamp(slot * _SLOT_SECONDS, UTC))
    # A model that is billed by the minute or by the page would seem to be free.
    if rates is None or (rates.input_mtok is None and not model.endswith(":free")):
        return [], []
    if (key := repr(rates)) not in _tiers_by_rates:
        tiered = [each for each in vars(rates).values() if isinstance(each, TieredPrices)]
        starts = sorted({tier.start for each in tiered for tier in each.tiers})
        _tiers_by_rates[key] = starts, [_tariff(rates, start + 1) for start in (0, *starts)]
    return _tiers_by_rates[key]


def _tariff(rates: "ModelPrice", size: int) -> _Tariff:
    from genai_prices import Usage

    def cost(**more: int) -> Any:
        written = more.get("cache_write_1h_tokens", 0)
        usage = {"input_tokens": size, "output_tokens": 1, "cache_write_tokens": written} | more
        return rates.calc_price(Usage(**usage))["total_price"]

    base = cost()
    steps = dict.fromkeys(_UNITS.values(), 1) | {"input_tokens": size + 1, "output_tokens": 2}
    slopes = {field: cost(**{unit: steps[unit]}) - base for field, unit in _UNITS.items()}
    # A write for an hour is counted among the writes too.
    slopes["cache_write_1h"] -= slopes["cache_write"]
    per_call = base - slopes["input"] * size - slopes["output"]
    return _Tariff(float(per_call), {field: float(slope) for field, slope in slopes.items()})


def _rates(model: str, endpoint: Endpoint, when: datetime) -> "ModelPrice | None":
    from genai_prices import Usage, calc_price

    for name, host in _listings(model, endpoint):
        with suppress(LookupError):
            found = calc_price(Usage(), name, genai_request_timestamp=when, **host)
            if endpoint.tier in _STANDARD_TIERS:
                return found.model_price
            context = dict.fromkeys(("service_tier", "processing", "speed"), str(endpoint.tier))
            rates = found.model.get_prices(when, context)
            return None if rates == found.model_price else rates
    return None


def _listings(model: str, endpoint: Endpoint) -> Iterator[tuple[str, dict[str, Any]]]:
    """Where the list may hold a model, surest first. Gateways write provider/model."""
    prefix, _, rest = model.partition("/") if "/" in model else ("", "", model)
    name, provider, server = model.rpartition("/")[2], endpoint.provider or "", endpoint.server
    if _OWN_SERVER.search(f"{prefix} {provider} {server}".lower()):
        return
    is_open = _OPEN_WEIGHTS.search(name)
    if server:
        yield model, {"provider_api_url": server if "://" in server else f"https://{server}"}
    # OpenAI's name is given to any server that speaks its protocol.
    for host, listed in ((provider, model), (prefix, rest), (prefix, name)):
        if host and not (is_open and "openai" in host.lower()):
            yield listed, {"provider_id": host}
            yield listed, {"provider_id": host.partition(".")[0].removesuffix("_ai")}
    if not is_open and (not prefix or _SOLE_VENDORS.match(name)):
        # Bedrock's names and OpenAI's embedding names imply no provider.
        yield from ((name, {"provider_id": host}) for host in (None, "aws", "openai"))
    elif not prefix and "." in name:
        yield name, {"provider_id": "aws"}
