"""Choose the constants of `Blend`: python -m benchmarks.fitting.relevance DATA

A small grid, judged by balanced accuracy over the public sets and the help-centre searches.
Cross-validation keeps the rows of a query together.
"""

import asyncio
import sys
import zlib
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.agreement.figures import Row, figures, read_rows
from benchmarks.fitting.support_searches import ARTICLES, SEARCHES
from spanscore.evaluators.models import Models
from spanscore.evaluators.relevance.blend import Blend
from spanscore.evaluators.relevance.signals import Reading, read

FOLDS = 5
GRID = [
    Blend(*constants)
    for constants in product((5, 5.5, 6, 6.5), (1.5, 2, 2.5), (0, 1, 2), (0.3, 0.33, 0.36))
]
# Near misses are the hard part, so the set that holds nothing else counts most.
IMPORTANCE = {"trec-dl21": 6.0, "trecqa": 1.0, "help-centre": 1.0}


def help_centre() -> list[Row]:
    return [
        {"source": "help-centre", "query": query, "document": other, "relevant": other == document}
        for searches in (SEARCHES, ARTICLES)
        for document, queries in searches.items()
        for query, other in product(queries, searches)
    ]


def main(data: Path, models: Models) -> None:
    rows = read_rows(data, "relevance") + help_centre()

    async def read_all() -> list[Reading]:
        return await asyncio.gather(*(read(models, r["query"], r["document"]) for r in rows))

    readings = list(zip(rows, asyncio.run(read_all()), strict=True))
    scores = np.array(
        [
            [max(blend.relevance(r["query"], s) for s in seen.passages) for r, seen in readings]
            for blend in GRID
        ]
    )
    labels, sources = (np.array([row[key] for row in rows]) for key in ("relevant", "source"))
    folds = np.array([zlib.crc32(row["query"].encode()) % FOLDS for row in rows])
    right = (scores >= 0.5) == labels

    def best(among: np.ndarray) -> int:
        merit = sum(
            importance * right[:, among & (sources == source) & (labels == label)].mean(axis=1)
            for (source, importance), label in product(IMPORTANCE.items(), (True, False))
        )
        return int(np.argmax(merit))

    held_out = np.zeros(len(rows))
    for fold in range(FOLDS):
        held_out[folds == fold] = scores[best(folds != fold), folds == fold]
    chosen = best(folds >= 0)
    print(GRID[chosen])
    for (name, given), source in product(
        (("cross-validated", held_out), ("on the same rows", scores[chosen])), IMPORTANCE
    ):
        picked = sources == source
        measured = figures(labels[picked], [(score, score >= 0.5) for score in given[picked]])
        print(f"{name:17} {source:12}", *(f"{k} {v:.3f}" for k, v in measured.items()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Models())
