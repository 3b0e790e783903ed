"""What a model call cost, by the price list that ships in genai-prices.

The library takes longer over one price than all the rest of a trace's assembly. Within a tier a
price is linear in each count, so the library is asked only for the slopes.
"""

from bisect import bisect_left
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice


class _Tariff(NamedTuple):
    per_call: Decimal
    per_input: Decimal
    per_output: Decimal
    # What a token adds by being read from the cache, which is mostly less than nothing.
    per_cached: Decimal


def price(model: str, input_tokens: int, output_tokens: int, cached: int = 0) -> float | None:
    """US dollars, or None for a model that the list lacks. `cached` is part of the input."""
    starts, tariffs = _tiers(model[:200])
    if not tariffs:
        return None
    per_call, per_input, per_output, per_cached = tariffs[bisect_left(starts, input_tokens)]
    return float(
        per_call + per_input * input_tokens + per_output * output_tokens + per_cached * cached
    )


@lru_cache(maxsize=1024)
def _tiers(model: str) -> tuple[list[int], list[_Tariff]]:
    """The input sizes past which other prices hold, and the tariffs before and past each."""
    from genai_prices.types import TieredPrices

    if (rates := _rates(model)) is None:
        return [], []
    tiered = [each for each in vars(rates).values() if isinstance(each, TieredPrices)]
    starts = sorted({tier.start for each in tiered for tier in each.tiers})
    return starts, [_tariff(rates, start + 1) for start in (0, *starts)]


def _tariff(rates: "ModelPrice", size: int) -> _Tariff:
    from genai_prices import Usage

    def cost(inputs: int, outputs: int, cached: int) -> Decimal:
        usage = Usage(input_tokens=inputs, output_tokens=outputs, cache_read_tokens=cached)
        return rates.calc_price(usage)["total_price"]

    base = cost(size, 0, 0)
    per_input = cost(size + 1, 0, 0) - base
    return _Tariff(
        base - per_input * size, per_input, cost(size, 1, 0) - base, cost(size, 0, 1) - base
    )


def _rates(model: str) -> "ModelPrice | None":
    from genai_prices import Usage, calc_price

    prefix, _, name = model.rpartition("/")
    # Gateways write provider/model. Bedrock's and OpenAI's embedding names imply no provider.
    for provider in (prefix or None, None, "aws", "openai"):
        try:
            return calc_price(Usage(), name, provider_id=provider).model_price
        except LookupError:
            continue
    return None
