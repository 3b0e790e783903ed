"""Fit the weights of loose wording: python -m benchmarks.fitting.groundedness DATA

Only answers that no rule decides are fitted, and the figures are for rules and weights together.
Cross-validation keeps the rows of a context together.
"""

import asyncio
import sys
import zlib
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.agreement.figures import Row, figures, read_rows
from benchmarks.fitting.support_replies import EXCHANGES
from spanscore.evaluators.grounding.claims import find_claims
from spanscore.evaluators.grounding.evidence import Evidence
from spanscore.evaluators.grounding.review import find_faults, prose_supports
from spanscore.evaluators.grounding.support import WEIGHTS, features, is_in_doubt, with_inference
from spanscore.evaluators.models import Models
from spanscore.traces.model import Document

FOLDS = 5
RIDGE = 1e-3
# Most answers of agents are short, as BEGIN's are. The help-centre replies are few.
IMPORTANCE = {"begin-wow": 2.0, "ragtruth-qa": 1.0, "help-centre": 0.4}


def help_centre() -> list[Row]:
    return [
        {
            "source": "help-centre",
            "question": exchange.question,
            "context": "\n".join(exchange.documents),
            "answer": answer,
            "grounded": answer in exchange.grounded,
        }
        for exchange in EXCHANGES
        for answer in exchange.grounded + exchange.ungrounded
    ]


async def examine(row: Row, models: Models) -> bool | list[float]:
    """The verdict where a rule gives one, and else the features."""
    evidence = Evidence(row["question"], [], [], [Document(content=row["context"])])
    claims = find_claims(row["answer"])
    if find_faults(claims, evidence, english=True):
        return False
    supports = await with_inference(models, prose_supports(claims, evidence))
    if any(each.is_refuted for each in supports):
        return False
    return list(features(supports).values()) if is_in_doubt(supports) else True


def regress(x: np.ndarray, y: np.ndarray, importance: np.ndarray) -> np.ndarray:
    weights = np.zeros(x.shape[1])
    for _ in range(25):
        chance = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * importance * chance * (1 - chance)) @ x + RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, x.T @ (importance * (y - chance)) - RIDGE * weights)
    return weights


def main(data: Path, models: Models) -> None:
    rows = [row for row in read_rows(data, "groundedness") if row["source"] in IMPORTANCE]
    rows += help_centre()

    async def examine_all() -> list[bool | list[float]]:
        return await asyncio.gather(*(examine(row, models) for row in rows))

    found = asyncio.run(examine_all())
    open_ = np.array([isinstance(each, list) for each in found])
    x = np.array([each if isinstance(each, list) else [0.0] * len(WEIGHTS) for each in found])
    y, sources = (np.array([row[key] for row in rows]) for key in ("grounded", "source"))
    sizes = Counter(zip(sources, y, strict=True))
    importance = np.array([IMPORTANCE[s] / sizes[s, v] for s, v in zip(sources, y, strict=True)])
    folds = np.array([zlib.crc32(row["context"].encode()) % FOLDS for row in rows])

    odds = np.array([99.0 if each is True else -99.0 for each in found])
    for fold in range(FOLDS):
        fitted, held_out = open_ & (folds != fold), open_ & (folds == fold)
        odds[held_out] = x[held_out] @ regress(x[fitted], y[fitted], importance[fitted])
    weights = regress(x[open_], y[open_], importance[open_])
    print(dict(zip(WEIGHTS, weights.round(2).tolist(), strict=True)))
    for source in IMPORTANCE:
        picked = sources == source
        measured = figures(y[picked], [(each, each >= 0) for each in odds[picked]])
        print(f"cross-validated {source:12}", *(f"{k} {v:.3f}" for k, v in measured.items()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Models())
