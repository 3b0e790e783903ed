"""Tests and intervals for two samples of different traces, and for many tests at once."""

import math
from collections.abc import Sequence

from spanscore.util.intervals import Z_95, wilson

Interval = tuple[float, float]
# Hits, and trials. Either may be a fraction, where trials are related and count for less.
Proportion = tuple[float, float]
# A count, a mean and a variance.
Sample = tuple[int, float, float]

# With fewer values, the mean of something as skewed as latency is far from normal.
LEAST_VALUES = 30


def of_rates(before: Proportion, after: Proportion) -> tuple[float, Interval]:
    """Fisher's exact test, with its smaller tail doubled, and Newcombe's interval of the change."""
    (was, (was_low, was_high)), (now, (low, high)) = (
        (hits / trials, wilson(hits, trials)) for hits, trials in (before, after)
    )
    interval = (
        now - was - math.hypot(now - low, was_high - was),
        now - was + math.hypot(high - now, was - was_low),
    )
    higher, lower = (after, before) if now > was else (before, after)
    table = [round(n) for hits, trials in (higher, lower) for n in (hits, trials - hits)]
    return min(1.0, 2 * _upper_tail(*table)), interval


def of_means(before: Sample, after: Sample) -> tuple[float | None, Interval | None]:
    """A z-test and the interval of the change; or None for too few values.

    The error is Welch's or the pooled one, whichever is larger: a small sample seldom holds the
    long tail that a large one shows.
    """
    (n, was, was_variance), (m, now, variance) = before, after
    if min(n, m) < LEAST_VALUES:
        return None, None
    pooled = (n * was_variance + m * variance) / (n + m) * (1 / n + 1 / m)
    error = math.sqrt(max(was_variance / n + variance / m, pooled))
    change = now - was
    p_value = math.erfc(abs(change) / error / math.sqrt(2)) if error else float(not change)
    return p_value, (change - Z_95 * error, change + Z_95 * error)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted, so that the chance of any false finding among them all is at most the level."""
    adjusted, highest = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, p_values[index] * (len(p_values) - rank)))
        adjusted[index] = highest
    return adjusted


def _upper_tail(a: int, b: int, c: int, d: int) -> float:
    """The chance that a table with these margins has `a` or more in its first cell."""
    margins = sum(math.lgamma(n + 1) for n in (a + b, c + d, a + c, b + d))
    term = math.exp(margins - sum(math.lgamma(n + 1) for n in (a, b, c, d, a + b + c + d)))
    total = term
    while b and c and term > total * 1e-12:
        term *= b * c / ((a + 1) * (d + 1))
        a, b, c, d = a + 1, b - 1, c - 1, d + 1
        total += term
    return total
