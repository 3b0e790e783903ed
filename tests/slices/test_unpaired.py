"""The tests of a comparison, against worked examples and by simulation."""

import math
import random
from statistics import fmean, variance

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanscore.comparisons.unpaired import holm, of_means, of_rates


@given(st.lists(st.integers(0, 25), min_size=4, max_size=4))
def test_the_p_value_is_twice_the_hypergeometric_tail(cells):
    a, n, c, m = cells[0], sum(cells[:2]) + 1, cells[2], sum(cells[2:]) + 1
    chances = [math.comb(n, k) * math.comb(m, a + c - k) for k in range(a + c + 1)]
    tail = min(sum(chances[a:]), sum(chances[: a + 1])) / sum(chances)
    p_value, (low, high) = of_rates((a, n), (c, m))
    assert p_value == pytest.approx(min(1, 2 * tail))
    assert -1 <= low <= c / m - a / n + 1e-9 <= high + 2e-9 <= 1 + 2e-9


def test_the_interval_is_newcombes():
    assert of_rates((48, 80), (56, 70))[1] == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_a_small_sample_of_skewed_values_is_seldom_called_different():
    rng = random.Random(1)

    def sample(size):
        values = [rng.lognormvariate(0, 1) for _ in range(size)]
        return size, fmean(values), variance(values)

    large = [sample(400) for _ in range(20)]
    assert sum(of_means(large[n % 20], sample(30))[0] < 0.05 for n in range(400)) <= 20
    assert of_means(large[0], sample(29)) == (None, None)
