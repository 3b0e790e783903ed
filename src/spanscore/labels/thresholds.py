"""The threshold that agrees best with people, judged on labels that did not choose it."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from spanscore.labels.kappa import Matrix

FOLDS = 5

# The evaluator's score, and whether people passed the case.
Point = tuple[float, bool]


class Tuned(NamedTuple):
    threshold: float
    # Each case, as decided by the threshold that the other folds chose.
    held_out: Matrix
    # The least and the greatest of the folds' thresholds.
    spread: tuple[float, float]


def tune(points: Sequence[Point]) -> Tuned | None:
    """None unless every fold gets both verdicts, and the scores differ."""
    by_verdict = [[point for point in points if point[1] is passed] for passed in (True, False)]
    if min(map(len, by_verdict)) < FOLDS or len({score for score, _ in points}) < 2:
        return None
    everything = Counter(points)
    verdicts, chosen = [], []
    for fold in range(FOLDS):
        held = [point for group in by_verdict for point in group[fold::FOLDS]]
        chosen.append(best_threshold(everything - Counter(held)))
        verdicts += [(score >= chosen[-1], passed) for score, passed in held]
    return Tuned(best_threshold(everything), Matrix.of(verdicts), (min(chosen), max(chosen)))


def best_threshold(points: Counter[Point], most_false_alarms: float = math.inf) -> float:
    """By kappa, between two of the scores. Of several that are equally good, the middle one."""
    scores = sorted({score for score, _ in points})
    good = sum(count for (_, passed), count in points.items() if passed)
    bad = points.total() - good
    good_below = bad_below = 0
    cuts = []
    for low, high in pairwise(scores):
        good_below += points.get((low, True), 0)
        bad_below += points.get((low, False), 0)
        if good_below > most_false_alarms:
            break
        kappa = Matrix(good - good_below, bad - bad_below, good_below, bad_below).kappa
        cuts.append((kappa or 0, low, high))
    if not cuts:
        return scores[0]
    top = max(cuts)[0]
    best = [(low, high) for kappa, low, high in cuts if math.isclose(kappa, top)]
    return _round_between(*best[len(best) // 2])


def _round_between(low: float, high: float) -> float:
    """A number near the middle, with no more digits than it takes."""
    middle, reach = (low + high) / 2, (high - low) / 4
    rounded = (round(middle, digits) for digits in range(1, 16))
    return next((near for near in rounded if low < near and abs(near - middle) <= reach), high)
