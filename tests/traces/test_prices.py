import pytest
from genai_prices import Usage, calc_price
from hypothesis import example, given, settings
from hypothesis import strategies as st

from spanscore.traces.prices import price

COUNTS = st.integers(0, 400_000)


@pytest.mark.parametrize("model", ["gpt-4o-mini", "claude-sonnet-4-5", "gemini-2.5-pro"])
@settings(derandomize=True, max_examples=30, deadline=None)
@given(COUNTS, COUNTS, COUNTS)
@example(200_000, 10, 5)
@example(200_001, 10, 5)
def test_a_price_is_the_librarys_own_in_every_tier(model, inputs, outputs, cached):
    cached = min(cached, inputs)
    usage = Usage(input_tokens=inputs, output_tokens=outputs, cache_read_tokens=cached)
    assert price(model, inputs, outputs, cached) == float(calc_price(usage, model).total_price)


def test_a_model_that_is_not_listed_has_no_price():
    assert price("our-own-model", 10, 10) is None
