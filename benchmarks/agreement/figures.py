"""Rows in, figures out: what every agreement task shares."""

import asyncio
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spanscore.evaluators.case import Case
from spanscore.evaluators.runner import Evaluator, run
from spanscore.traces.outcomes import Outcome, Score

Row = dict[str, Any]


class Result(NamedTuple):
    """One line of the report: an evaluator's figures on a set, beside the plain baseline's."""

    name: str
    rows: int
    figures: dict[str, float]
    baseline: dict[str, float]


def read_rows(folder: Path, name: str) -> list[Row]:
    with (folder / f"{name}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def score_all(evaluator: Evaluator, cases: Sequence[Case]) -> list[Outcome]:
    async def in_batches() -> list[Outcome]:
        outcomes = []
        for first in range(0, len(cases), 64):
            batch = cases[first : first + 64]
            outcomes += await asyncio.gather(*(run(evaluator, case) for case in batch))
        return outcomes

    return asyncio.run(in_batches())


def verdicts(outcomes: Sequence[Outcome]) -> list[tuple[float, bool]]:
    """A row left unscored counts as passed, since a user would see no warning."""
    return [(o.score, o.passed) if isinstance(o, Score) else (1.0, True) for o in outcomes]


def figures(labels: Sequence[Any], given: Sequence[tuple[float, bool]]) -> dict[str, float]:
    """Spearman for graded labels; else balanced accuracy, false alarms and AUC."""
    truth = np.array(labels)
    scores, passed = (np.array(column) for column in zip(*given, strict=True))
    if truth.dtype != bool:
        return {"spearman": float(np.corrcoef(_ranks(truth), _ranks(scores))[0, 1])}
    good, bad = truth.sum(), (~truth).sum()
    false_alarms = float((~passed[truth]).mean())
    if not bad:
        return {"fa": false_alarms}
    return {
        "ba": float(1 - false_alarms + (~passed[~truth]).mean()) / 2,
        "fa": false_alarms,
        "auc": float((_ranks(scores)[truth].sum() - good * (good + 1) / 2) / (good * bad)),
    }


def by_source(
    task: str,
    rows: Sequence[Row],
    label: str,
    ours: Sequence[tuple[float, bool]],
    baseline: Sequence[tuple[float, bool]],
) -> list[Result]:
    """Sources differ in difficulty and balance, so a pooled figure would mislead."""
    results = []
    for source in sorted({row["source"] for row in rows}):
        picked = [i for i, row in enumerate(rows) if row["source"] == source]
        labels = [rows[i][label] for i in picked]
        measured = (figures(labels, [given[i] for i in picked]) for given in (ours, baseline))
        results.append(Result(f"{task}/{source}", len(picked), *measured))
    return results


def _ranks(values: np.ndarray) -> np.ndarray:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[inverse]
