"""Confidence intervals for pass rates."""

import math

Z_95 = 1.959964


def wilson(passed: float, total: float, z: float = Z_95) -> tuple[float, float]:
    """Unlike the normal approximation, this holds for few trials and for rates near 0 or 1."""
    if not total:
        return 0.0, 1.0
    rate, pull = passed / total, z * z / total
    centre = (rate + pull / 2) / (1 + pull)
    half = z * math.sqrt(rate * (1 - rate) / total + pull / (4 * total)) / (1 + pull)
    return max(0.0, centre - half), min(1.0, centre + half)
