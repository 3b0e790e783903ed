"""The pass rate that people would give all traces, from their labels on a random sample."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from spanscore.util.intervals import Z_95, wilson

# Whoever passes over more than this is choosing what to label.
_MOST_SKIPPED = 0.2


class Stratum(NamedTuple):
    """The traces to which the evaluator gave one verdict."""

    traces: int
    # People's verdicts on a random sample of them: 1, 0, or a half where they were split.
    labels: Sequence[float]


def corrected_rate(passed: Stratum, failed: Stratum) -> tuple[float, float, float]:
    """The estimate and its 95% interval.

    The strata's Wilson intervals are joined by recovering their variances (MOVER), which keeps the
    coverage where a normal interval collapses: with few labels, or when no error was seen.
    """
    total = passed.traces + failed.traces
    weights = passed.traces / total, failed.traces / total
    rates = []
    below = above = 0.0
    for (_, labels), weight, verdict in zip((passed, failed), weights, (1.0, 0.0), strict=True):
        # With no label, the evaluator's word stands, and the interval allows for anything.
        rate = sum(labels) / len(labels) if labels else verdict
        low, high = wilson(sum(labels), len(labels))
        below += (weight * (rate - low)) ** 2
        above += (weight * (high - rate)) ** 2
        rates.append(rate)
    # The evaluator's own pass rate is measured on finitely many traces too.
    drift = (Z_95 * (rates[0] - rates[1])) ** 2 * math.prod(weights) / total
    estimate = rates[0] * weights[0] + rates[1] * weights[1]
    return (
        estimate,
        max(0.0, estimate - math.sqrt(below + drift)),
        min(1.0, estimate + math.sqrt(above + drift)),
    )


def worked_through(order: Sequence[str], answered: Collection[str]) -> Sequence[str]:
    """The longest start of a shuffled queue that was answered with few gaps."""
    reached = count = 0
    for position, trace_id in enumerate(order, 1):
        if trace_id in answered:
            count += 1
            if position - count <= _MOST_SKIPPED * position:
                reached = position
    return order[:reached]
