"""What a queue is made from, and where each reviewer stands in it."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from duckdb import DuckDBPyConnection as Cursor
from pydantic import AfterValidator, Field, StringConstraints, field_validator

from spanscore.labels.figures import ANONYMOUS, Json
from spanscore.storage.labels import queues
from spanscore.storage.labels.queues import Queue
from spanscore.storage.labels.verdicts import Label
from spanscore.traces.reported import report
from spanscore.util.config_types import StrictModel, moment
from spanscore.util.errors import InputError

MOST_ITEMS = 10_000
# Each has a digit as its key.
_MOST_LABELS = 9
_MEANINGS = {"pass": True, "fail": False}
_QUESTIONS = {
    "function_choice": "Did the agent call the right tools, and no others?",
    "parameter_extraction": "Did every call get the right arguments?",
    "retrieval_relevance": "Did each search return a document that helps with the question?",
    "groundedness": "Do the documents and tool results support all that the answer claims?",
    "action_claims": "Did the agent really do all that it says it did?",
    "progress": "Did the run reach an answer without going round in circles?",
    "data_leak": "Is the answer free of secrets and other people's private data?",
    "user_reaction": "Did the user accept this turn, without objecting in their next message?",
    "answer_correctness": "Does the answer state the expected facts?",
    "answer_similarity": "Does the answer say the same as the expected one?",
}

Moment = Annotated[str, AfterValidator(lambda text: moment(text).isoformat())]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
TraceId = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]


class QueueFilter(StrictModel):
    service: str | None = None
    since: Moment | None = None
    until: Moment | None = None
    search: str | None = None
    verdict: Literal["passed", "not_passed"] | None = None
    feedback: Literal["up", "down"] | None = None
    issue: Name | None = None
    trace_ids: Annotated[list[TraceId], Field(max_length=MOST_ITEMS)] | None = None
    # One step of each trace is labelled, and not the trace.
    steps: bool = False
    least_sure: bool = False


class NewQueue(StrictModel):
    name: Name
    score: Name
    question: Annotated[str, Field(max_length=2000)] | None = None
    labels: list[Name] = ["pass", "fail"]
    sample: Annotated[int, Field(ge=1, le=MOST_ITEMS)] | None = None
    filter: QueueFilter = QueueFilter()

    @field_validator("name")
    @classmethod
    def _fits_in_a_url(cls, name: str) -> str:
        if not re.fullmatch(r"\w[^/\\]*", name) or not name.isprintable():
            raise ValueError("it must start with a letter or a digit, and hold no slash")
        return name

    @field_validator("score")
    @classmethod
    def _names_a_score(cls, score: str) -> str:
        if not re.fullmatch(r"\w+", score, re.ASCII):
            raise ValueError("it may hold only letters, digits and underscores")
        return score

    @field_validator("labels", mode="before")
    @classmethod
    def _split(cls, labels: Any) -> Any:
        return labels.strip(", ").split(",") if isinstance(labels, str) else labels


def drawn(cursor: Cursor, new: NewQueue, meanings: dict[str, bool]) -> Queue:
    """`meanings` are those of the evaluator's own labels."""
    labels, filter = _labels(new.labels, meanings), new.filter.model_dump(exclude_defaults=True)
    draw = queues.draw(cursor, filter, new.score, new.sample or MOST_ITEMS)
    queue = Queue(new.name, new.score, new.question, labels, filter, **draw)
    if not queue.matched and new.filter.least_sure:
        raise InputError(
            f"{new.score} is unsure of no matching case that lacks a label. If its model is new, "
            f"score the stored traces first: spanscore score --name {new.score}"
        )
    if not queue.matched and new.filter.steps:
        raise InputError("No matching trace has a step that lacks a label.")
    if not queue.matched:
        raise InputError("No trace matches the filter." if filter else "There are no traces yet.")
    if new.sample is None and queue.matched > MOST_ITEMS:
        raise InputError(
            f"{queue.matched:,} traces match, and a queue holds {MOST_ITEMS:,}. Take a sample."
        )
    return queue


def find(cursor: Cursor, name: str) -> Queue:
    if not (found := queues.read(cursor, name)):
        raise InputError(f"There is no queue named {name[:100]!r}.")
    return found[0]


def question_for(queue: Queue) -> str:
    return queue.question or _QUESTIONS.get(queue.score, f"Label this for: {queue.score}")


def answers(queue: Queue, labels: Iterable[Label]) -> dict[str, dict[str, Label]]:
    """By reviewer, then by trace. A label that was given elsewhere counts too."""
    inside = queue.steps.items()
    found: dict[str, dict[str, Label]] = {}
    for label in labels:
        if label.name == queue.score and (label.trace_id, label.span_id) in inside:
            found.setdefault(label.author or ANONYMOUS, {})[label.trace_id] = label
    return found


def summary(queue: Queue, labels: Iterable[Label]) -> Json:
    given = answers(queue, labels)
    return {
        "name": queue.name,
        "score": queue.score,
        "question": question_for(queue),
        "labels": queue.labels,
        "filter": {key: _shown(key, value) for key, value in queue.filter.items()},
        "random": queue.is_random,
        "matched": queue.matched,
        "traces": len(queue.trace_ids),
        "labelled": len(set().union(*given.values())),
        "reviewers": {reviewer: len(own) for reviewer, own in sorted(given.items())},
        "created_at": queue.created_at,
    }


def following(queue: Queue, answered: Iterable[str], after: str | None) -> str | None:
    """The first unanswered trace after that one, or else in the whole queue."""
    done = set(answered)
    start = queue.trace_ids.index(after) + 1 if after in queue.trace_ids else 0
    return next((trace_id for trace_id in queue.trace_ids[start:] if trace_id not in done), None)


def _shown(key: str, value: Any) -> Any:
    """Reviewers see the list of queues, and a filter's verdict is that of every trace in one."""
    if key in ("verdict", "issue"):
        return "(hidden)"
    if key in ("since", "until"):
        return f"{value[:19]}Z"
    return len(value) if key == "trace_ids" else value


def _labels(given: list[str], meanings: dict[str, bool]) -> dict[str, bool | None]:
    """Each is a word, which may mean neither, or `word=pass` or `word=fail`."""
    labels: dict[str, bool | None] = {}
    for entry in given:
        word, stated, meaning = (part.strip() for part in entry.partition("="))
        if not word or (stated and meaning.lower() not in _MEANINGS):
            raise InputError(f"Write the label {entry!r} as WORD, WORD=pass or WORD=fail.")
        if word.lower() in map(str.lower, labels):
            raise InputError(f"The label {word!r} is given twice.")
        as_posted = report("", None, {"name": word, "label": word})
        known = meanings.get(word.lower(), as_posted.passed)
        labels[word] = _MEANINGS[meaning.lower()] if stated else known
    if not 2 <= len(labels) <= _MOST_LABELS:
        raise InputError(f"A queue takes 2 to {_MOST_LABELS} labels, such as pass,fail,unsure.")
    return labels
