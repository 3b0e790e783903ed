"""A logistic model over named signals. benchmarks/fitting/ fits the weights."""

import math
from collections.abc import Mapping

Signals = Mapping[str, float]


def chance_right(signals: Signals, weights: Signals) -> float:
    """Under one half, the step is taken to be wrong."""
    odds = weights["bias"] + sum(weights[name] * value for name, value in signals.items())
    return 1 / (1 + math.exp(odds))


def log_odds(chance: float) -> float:
    """Bounded, so that one sure signal cannot outweigh all others."""
    return math.log((chance + 0.01) / (1.01 - chance))
