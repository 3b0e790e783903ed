"""How well a judge's reasons are grouped by cause, over 30 orders of arrival."""

import asyncio
import random
import tomllib
from collections import Counter
from itertools import combinations
from pathlib import Path

from benchmarks.figures import flags, show
from spanscore.evaluators.judge.gists import bare, gist_of
from spanscore.evaluators.models import Models
from spanscore.scoring.reasons import Groups, embed

SETS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_ORDERS = 30


def tally(models: Models, causes: dict[str, list[str]]) -> Counter:
    """Pairs of reasons, by whether they share a group and whether they share a cause."""
    labelled = [(cause, bare(gist_of(text))) for cause, texts in causes.items() for text in texts]
    vectors = asyncio.run(embed([text for _, text in labelled], models))
    reasons = [(cause, vector) for (cause, _), vector in zip(labelled, vectors, strict=True)]
    counts = Counter(reasons=len(reasons), causes=len(causes))
    for seed in range(_ORDERS):
        random.Random(seed).shuffle(reasons)
        groups = Groups({})
        placed = [(groups.add(vector).group, cause) for cause, vector in reasons]
        counts.update((a[0] == b[0], a[1] == b[1]) for a, b in combinations(placed, 2))
        counts["groups"] += len({group for group, _ in placed}) / _ORDERS
    return counts


def main() -> None:
    flags(__doc__).parse_args()
    models = Models()
    for name, scores in SETS.items():
        counts = sum((tally(models, causes) for causes in scores.values()), Counter())
        right = counts[True, True]
        size = f"{counts['reasons']} reasons with {counts['causes']} causes"
        show(f"{name}: groups for {size}", counts["groups"])
        show("  Pairs in one group that share a cause", right / (right + counts[True, False]))
        show("  Pairs with one cause that share a group", right / (right + counts[False, True]))


if __name__ == "__main__":
    main()
