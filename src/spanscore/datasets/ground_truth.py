"""A dataset's rows as ground truth for live traces that ask the same questions."""

from collections.abc import Iterator
from typing import Any

from spanscore.datasets.conversations import earlier_messages
from spanscore.datasets.fields import text_of
from spanscore.datasets.reader import Dataset
from spanscore.traces.expected import PARSERS, question_key
from spanscore.traces.history import read_history, spoken
from spanscore.traces.jsontext import dumps
from spanscore.util.errors import InputError

# Under the smallest limit that a collector can set on a request.
_BATCH_BYTES = 2**18
_AS_ON_A_KEYBOARD = str.maketrans(dict(zip("‘’“”–—…", [*"''\"\"--", "..."], strict=True)))


def expectations(dataset: Dataset) -> list[dict[str, Any]]:
    """One item for /api/expectations for each question that has ground truth."""
    items: dict[str, dict[str, Any]] = {}
    places: dict[tuple[str, str], str] = {}
    for row, place in zip(dataset.rows, dataset.places, strict=True):
        if "turns" in row or not (truth := _truth(row, place)):
            continue
        question, earlier = _question(row["data"], place), earlier_messages(row)
        key = question_key(question.translate(_AS_ON_A_KEYBOARD), spoken(read_history(earlier)))
        item = items.setdefault(key, {"input": question, "messages": earlier})
        for field, value in truth.items():
            first = places.setdefault((key, field), place)
            if item.setdefault(field, value) != value:
                raise InputError(
                    f"{first} and {place} ask the same question, but differ in the expected "
                    f"{field}. Keep one, or list several accepted answers in one row."
                )
    if not items:
        raise InputError(
            "no row has an answer, tool calls or documents. "
            "Name a column with --column answer=NAME."
        )
    return list(items.values())


def batches(questions: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    items = [item | {"input": text} for item in questions for text in _spellings(item["input"])]
    start = size = 0
    for end, item in enumerate(items, 1):
        size += len(dumps(item))
        if size > _BATCH_BYTES or end == len(items):
            yield items[start:end]
            start, size = end, 0


def _spellings(question: str) -> list[str]:
    """A word processor curls the quotes of a file, and a phone the apostrophes of a user."""
    plain = question.translate(_AS_ON_A_KEYBOARD)
    return list(dict.fromkeys([question, plain, plain.replace("'", "’")]))


def _truth(row: dict[str, Any], place: str) -> dict[str, Any]:
    truth: dict[str, Any] = row["expected"]
    if "target" not in row:
        return truth
    try:
        return truth | {"answer": PARSERS["answer"](text_of(row["target"], "answer"))}
    except ValueError as error:
        raise InputError(f"{place}: the answer {error}.") from None


def _question(data: Any, place: str) -> str:
    question = text_of(data, "question")
    if not isinstance(question, str | int | float) or not str(question).strip():
        raise InputError(f"{place}: the question must be text, to be matched with a trace's.")
    return str(question)
