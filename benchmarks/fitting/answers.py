"""Choose the threshold of `answer_correctness`: python -m benchmarks.fitting.answers DATA

Only the threshold is fitted. It must be above one half, which would pass "credit card" for
"store credit". Cross-validation keeps the rows of a question together.
"""

import sys
import zlib
from pathlib import Path

import numpy as np

from benchmarks.agreement.answers import as_case
from benchmarks.agreement.figures import read_rows, score_all, verdicts
from spanscore.evaluators.answer_correctness import answer_correctness
from spanscore.evaluators.models import Models

FOLDS = 5
THRESHOLDS = (0.6, 0.65, 0.7, 0.8, 1.0)


def main(data: Path) -> None:
    rows = read_rows(data, "answers")
    outcomes = score_all(answer_correctness(models=Models()), [as_case(row) for row in rows])
    scores = np.array([score for score, _ in verdicts(outcomes)])
    correct, sources = (np.array([row[key] for row in rows]) for key in ("correct", "source"))
    folds = np.array([zlib.crc32(row["question"].encode()) % FOLDS for row in rows])

    def balanced_accuracy(passed: np.ndarray, among: np.ndarray) -> float:
        return (passed[among & correct].mean() + 1 - passed[among & ~correct].mean()) / 2

    def report(name: str, passed: np.ndarray) -> None:
        parts = (f"{s} {balanced_accuracy(passed, sources == s):.3f}" for s in np.unique(sources))
        print(f"{name:16}", *parts)

    held_out = np.zeros(len(rows), dtype=bool)
    for fold in range(FOLDS):
        best = max(THRESHOLDS, key=lambda t: balanced_accuracy(scores >= t, folds != fold))
        held_out[folds == fold] = scores[folds == fold] >= best
    for threshold in THRESHOLDS:
        report(f"threshold {threshold}", scores >= threshold)
    report("cross-validated", held_out)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
