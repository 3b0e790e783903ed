"""Logistic regression over named signals, for the weights that the evaluators ship with."""

import zlib
from typing import NamedTuple

import numpy as np

FOLDS = 5


class Example(NamedTuple):
    is_wrong: bool
    signals: dict[str, float]
    # Examples of one group are held out together.
    group: str
    source: str
    importance: float = 1.0


def regress(x, y, importance, ridge):
    weights, penalty = np.zeros(x.shape[1]), ridge * np.diag(np.arange(x.shape[1]) > 0)
    for _ in range(25):
        chance = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * importance * chance * (1 - chance)) @ x + penalty
        weights += np.linalg.solve(curvature, x.T @ (importance * (y - chance)) - penalty @ weights)
    return weights


def fit(examples, false_alarms, ridge=0.3):
    """Prints the weights, with the lowest threshold that keeps each source to its share of false
    alarms, and then what they catch when cross-validated."""
    names = list(dict.fromkeys(name for each in examples for name in each.signals))
    x = np.array([[1.0, *(each.signals.get(name, 0) for name in names)] for each in examples])
    y, _, groups, sources, importance = map(np.array, zip(*examples, strict=True))
    weights = regress(x, y, importance, ridge)
    good = {source: (x @ weights)[~y & (sources == source)] for source in false_alarms}
    line = max(np.quantile(good[source], 1 - share) for source, share in false_alarms.items())
    weights[0] -= line
    print(dict(zip(["bias", *names], weights.round(2).tolist(), strict=True)))

    folds = np.array([zlib.crc32(group.encode()) % FOLDS for group in groups])
    flagged = np.zeros(len(y), bool)
    for held in (folds == fold for fold in range(FOLDS)):
        flagged[held] = x[held] @ regress(x[~held], y[~held], importance[~held], ridge) > line
    for source in dict.fromkeys(sources):
        wrong, right = (flagged[(sources == source) & (y == label)] for label in (True, False))
        print(
            f"  {source}: flags {wrong.sum()} of {len(wrong)} wrong,",
            f"{right.sum()} of {len(right)} right",
        )
