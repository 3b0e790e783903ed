"""What a model call cost, by the price list that ships in genai-prices."""

from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice


def price(model: str, input_tokens: int, output_tokens: int, cached: int = 0) -> float | None:
    """US dollars, or None for a model that the list lacks. `cached` is part of the input."""
    from genai_prices import Usage

    if (rates := _rates(model[:200])) is None:
        return None
    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens, cache_read_tokens=cached)
    return float(rates.calc_price(usage)["total_price"])


@lru_cache(maxsize=1024)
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
