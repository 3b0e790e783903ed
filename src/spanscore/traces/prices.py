"""What a model call cost, by the price list that ships in genai-prices."""

from functools import lru_cache


@lru_cache(maxsize=4096)
def price(model: str, input_tokens: int, output_tokens: int) -> float | None:
    """US dollars, or None for a model that the list does not know."""
    from genai_prices import Usage, calc_price

    try:
        usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
        return float(calc_price(usage, model).total_price)
    except (LookupError, ValueError):
        return None
