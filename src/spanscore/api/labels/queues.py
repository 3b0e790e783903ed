"""Annotation queues."""

from functools import partial
from typing import Any

from spanscore.api import operation
from spanscore.api.labels.annotations import annotations, earlier_note
from spanscore.evaluators.registry import LEARNED
from spanscore.labels.names import checked, evaluator_names, notes_on
from spanscore.labels.queues import (
    Name,
    NewQueue,
    TraceId,
    answers,
    drawn,
    find,
    following,
    summary,
)
from spanscore.labels.rubrics import meanings_of, question_of
from spanscore.service.store import Store
from spanscore.storage.labels import queues, verdicts
from spanscore.util.config_types import StrictModel
from spanscore.util.errors import InputError
from spanscore.util.validation import validated


class _Named(StrictModel):
    name: Name


class _Place(_Named):
    reviewer: Name
    after: TraceId | None = None


class _Answer(_Named):
    reviewer: Name
    trace_id: TraceId
    label: Name | None = None
    # None keeps the note of the reviewer's earlier answer.
    note: str | None = None
    remove: bool = False


@operation("queues")
def list_queues(store: Store, _: Any) -> list[dict[str, Any]]:
    with store.database.cursor() as cursor:
        given = verdicts.reviewers_labels(cursor)
        return [summary(queue, given) for queue in queues.read(cursor)]


@operation("queues/create")
def create(store: Store, given: Any) -> dict[str, Any]:
    new = validated(NewQueue, given)
    score = next((score for score in store.settings.score if score.name == new.score), None)
    new = new.model_copy(update={"question": new.question or question_of(score)})
    # A failed trace would not tell a learned score which of its steps failed.
    if score and (score.evaluator, score.on) == (LEARNED, "router"):
        new = new.model_copy(update={"filter": new.filter.model_copy(update={"steps": True})})
    with store.database.cursor() as cursor:
        wordings = verdicts.wordings(cursor, [new.score])
        evaluators = evaluator_names(cursor, store.settings.score)
        queue = drawn(cursor, new, meanings_of(wordings, score))
        queue = checked(queue, queues.read(cursor), evaluators)
    store.writer.write(partial(queues.add, queue))
    with store.database.cursor() as cursor:
        made = summary(find(cursor, queue.name), verdicts.reviewers_labels(cursor, queue.score))
    made |= {"has_evaluator": bool(wordings), "notes": notes_on(queue, evaluators)}
    return made | {"trace_ids": queue.trace_ids, "span_ids": queue.span_ids}


@operation("queues/delete")
def delete(store: Store, given: Any) -> object:
    """Its labels stay."""
    with store.database.cursor() as cursor:
        queue = find(cursor, validated(_Named, given).name)
    store.writer.write(partial(queues.delete, queue.name))
    return {"deleted": queue.name}


@operation("queues/next")
def next_trace(store: Store, given: Any) -> dict[str, Any]:
    place = validated(_Place, given)
    with store.database.cursor() as cursor:
        queue = find(cursor, place.name)
        everyones = answers(queue, verdicts.reviewers_labels(cursor, queue.score))
    own = everyones.get(as_stored(store, place.reviewer), {})
    remaining = len(queue.trace_ids) - len(own)
    trace_id = following(queue, own, place.after)
    step = {"span_id": span_id} if (span_id := queue.steps.get(trace_id or "")) else {}
    return {"trace_id": trace_id, **step, "remaining": remaining}


@operation("queues/answer")
def answer(store: Store, given: Any) -> object:
    said = validated(_Answer, given)
    with store.database.cursor() as cursor:
        queue = find(cursor, said.name)
    if said.trace_id not in queue.trace_ids:
        raise InputError(f"That trace is not in the queue {queue.name!r}.")
    own: dict[str, Any] = {"trace_id": said.trace_id, "span_id": queue.steps[said.trace_id]}
    own |= {"name": queue.score, "author": said.reviewer}
    if said.remove:
        return annotations(store, [own | {"role": "reviewer", "remove": True}])
    if said.label not in queue.labels:
        raise InputError(f"The label must be one of: {', '.join(queue.labels)}.")
    note = earlier_note(store, **own) if said.note is None else said.note.strip() or None
    verdict = {"label": said.label, "passed": queue.labels[said.label], "explanation": note}
    return annotations(store, [own | verdict | {"role": "reviewer"}])


def as_stored(store: Store, reviewer: str) -> str:
    """A reviewer's name is redacted like any other text, as when it is an email address."""
    return str(store.intake.redact(reviewer))
