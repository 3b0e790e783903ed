"""Agreement beyond chance, between an evaluator and people, and among people."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from spanscore.util.intervals import Z_95


class Matrix(NamedTuple):
    """A false pass is one that the evaluator gave and people did not."""

    both_pass: float = 0
    false_pass: float = 0
    false_fail: float = 0
    both_fail: float = 0

    @classmethod
    def of(cls, verdicts: Iterable[tuple[bool, bool]]) -> "Matrix":
        """From pairs of the evaluator's verdict and people's."""
        count = Counter(verdicts)
        return cls(count[True, True], count[True, False], count[False, True], count[False, False])

    @property
    def accuracy(self) -> float | None:
        return share(self.both_pass + self.both_fail, sum(self))

    @property
    def kappa(self) -> float | None:
        """None where both sides gave one and the same verdict throughout."""
        a, b, c, d = self
        return share(2 * (a * d - b * c), (a + b) * (b + d) + (a + c) * (c + d))


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def kappa_error(matrix: Matrix) -> float:
    """The large-sample standard error, as Fleiss, Cohen and Everitt give it."""
    total, kappa = sum(matrix), matrix.kappa or 0
    a, b, c, d = (cell / total for cell in matrix)
    first, second = a + b, a + c
    chance, rest = first * second + (1 - first) * (1 - second), 1 - kappa
    agreeing = a * (1 - (first + second) * rest) ** 2 + d * (1 - (2 - first - second) * rest) ** 2
    differing = rest**2 * (b * (1 + second - first) ** 2 + c * (1 + first - second) ** 2)
    spread = agreeing + differing - (kappa - chance * rest) ** 2
    return math.sqrt(max(spread, 0) / total) / (1 - chance)


def kappa_interval(matrix: Matrix) -> tuple[float, float] | None:
    """Half a case is added to each cell, or five agreeing labels would claim 1 to 1."""
    if (kappa := matrix.kappa) is None:
        return None
    padded = Matrix(*(cell + 0.5 for cell in matrix))
    centre, half = padded.kappa or 0, Z_95 * kappa_error(padded)
    return max(-1.0, min(kappa, centre - half)), min(1.0, max(kappa, centre + half))


def cohen(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Cohen's kappa for any number of categories."""
    firsts, seconds = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    chance = sum(count * seconds[value] for value, count in firsts.items())
    return share(len(pairs) * sum(a == b for a, b in pairs) - chance, len(pairs) ** 2 - chance)


def krippendorff(items: Iterable[Sequence[Hashable]]) -> float | None:
    """Nominal alpha. Unlike Fleiss's kappa, it lets each item have its own reviewers."""
    overall: Counter[Hashable] = Counter()
    observed = 0.0
    for answers in items:
        if len(answers) > 1:
            overall.update(answers)
            observed += _unequal_pairs(Counter(answers)) / (len(answers) - 1)
    expected = _unequal_pairs(overall)
    return 1 - observed * (overall.total() - 1) / expected if expected else None


def _unequal_pairs(counts: Counter[Hashable]) -> int:
    return counts.total() ** 2 - sum(count * count for count in counts.values())
