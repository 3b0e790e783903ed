"""Answer correctness against people's verdicts."""

import asyncio
import tomllib
from pathlib import Path

from benchmarks.agreement.figures import Result, Row, by_source, read_rows, score_all, verdicts
from spanscore.evaluators.answer_correctness import answer_correctness
from spanscore.evaluators.case import Case
from spanscore.evaluators.models import Models, UnreadableText, unless_unreadable

BASELINE_COSINE = 0.75


def answers(data: Path) -> list[Result]:
    """The baseline is the cosine of the answer and the closest reference."""
    rows = read_rows(data, "answers") + reworded_rows()
    ours = verdicts(score_all(answer_correctness(models=Models()), [as_case(row) for row in rows]))
    baseline = [(cosine, cosine >= BASELINE_COSINE) for cosine in asyncio.run(cosines(rows))]
    return by_source("answers", rows, "correct", ours, baseline)


def reworded_rows() -> list[Row]:
    cases = tomllib.loads(Path(__file__).with_name("reworded.toml").read_text("utf-8"))["case"]
    return [
        case | {"answer": case[kind], "correct": kind == "right", "source": "reworded"}
        for case in cases
        for kind in ("right", "wrong")
    ]


def as_case(row: Row) -> Case:
    return Case(input=row["question"], output=row["answer"], target=row["reference"])


def references(row: Row) -> list[str]:
    return [row["reference"]] if isinstance(row["reference"], str) else row["reference"]


async def cosines(rows: list[Row]) -> list[float]:
    models = Models()
    texts = sorted({text for row in rows for text in (row["answer"], *references(row))}, key=len)
    vectors = {}
    for first in range(0, len(texts), 256):
        batch = texts[first : first + 256]
        embedded = await unless_unreadable(models.embed([text]) for text in batch)
        pairs = zip(batch, embedded, strict=True)
        vectors |= {
            text: found[0] for text, found in pairs if not isinstance(found, UnreadableText)
        }

    def cosine(one: str, other: str) -> float:
        return float(vectors[one] @ vectors[other]) if {one, other} <= vectors.keys() else 0.0

    return [max(cosine(row["answer"], text) for text in references(row)) for row in rows]
