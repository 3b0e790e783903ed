"""What a list of paired differences shows: a p-value, and an interval for their mean."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from spanscore.util.intervals import Z_95

LEVEL = 0.05

# Differences are compared in whole units, so that equal sums are found equal. This number divides
# evenly by any number of repeats up to 16.
_UNITS = 720_720_000
_MOST_STEPS = 2_000_000


def p_value(differences: Sequence[float]) -> float:
    """The two-sided sign-flip test, which for passes and fails is McNemar's exact test.

    If the runs are alike, each difference is as likely to have the other sign. The result is the
    share of all choices of signs whose sum is as far from zero as the one that was seen.
    """
    largest = max(map(abs, differences), default=0) or 1
    units = [round(difference / largest * _UNITS) for difference in differences]
    seen = abs(sum(units))
    sizes = Counter(abs(unit) for unit in units if unit)
    if (chances := _chances_of_sums(sizes)) is None:
        # So many different sums are close to normally distributed.
        return math.erfc(seen / math.sqrt(2 * sum(unit * unit for unit in units)))
    return min(1.0, math.fsum(chance for total, chance in chances.items() if abs(total) >= seen))


def interval(differences: Sequence[float], reach: float) -> tuple[float, float]:
    """The 95% interval of the mean difference, where one row can move by `reach`.

    Two rows are imagined beside the real ones: half a rise, half a fall and one with no change.
    For passes and fails that is Agresti and Min's interval, which holds where few rows flip.
    """
    count = len(differences) + 2
    centre = math.fsum(differences) / count
    square = (math.fsum(difference**2 for difference in differences) + reach**2) / count
    half = Z_95 * math.sqrt((square - centre**2) / count)
    return max(-reach, centre - half), min(reach, centre + half)


def _chances_of_sums(sizes: Counter[int]) -> dict[int, float] | None:
    """None if there are too many to count."""
    chances, steps = {0: 1.0}, 0
    for size, count in sizes.items():
        if (steps := steps + len(chances) * (count + 1)) > _MOST_STEPS:
            return None
        following: dict[int, float] = defaultdict(float)
        ways, all_ways = 1, 2**count
        for rises in range(count + 1):
            share = ways / all_ways
            for total, chance in chances.items():
                following[total + size * (2 * rises - count)] += chance * share
            ways = ways * (count - rises) // (rises + 1)
        chances = following
    return chances
