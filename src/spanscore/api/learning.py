"""Learned scores: fits a model, and lists and chooses among those that are stored."""

from functools import partial
from typing import Any

from spanscore.api import operation
from spanscore.labels.queues import Name
from spanscore.learning.evaluator import Learned, Lesson
from spanscore.service.collector import Collector
from spanscore.storage import learning
from spanscore.storage.labels.verdicts import reviewers_labels
from spanscore.util.config_types import StrictModel, suggestion
from spanscore.util.errors import InputError
from spanscore.util.validation import validated


class _Named(StrictModel):
    name: Name


class _Numbered(_Named):
    number: int


@operation("learn")
def learn(collector: Collector, given: Any) -> dict[str, Any]:
    from spanscore.labels.training import train  # It brings numpy with it.

    name = validated(_Named, given).name
    # A label may be about a trace that has only just come.
    collector.scoring.assemble()
    report = train(collector, lesson_of(collector, name))
    collector.note_models()
    return models(collector, {"name": name}) | {"fit": report}


@operation("learn/models")
def models(collector: Collector, given: Any) -> dict[str, Any]:
    name = validated(_Named, given).name
    with collector.database.cursor() as cursor:
        stored = learning.reports(cursor, name)
    return {"name": name, "has_rule": name in lessons(collector), "models": stored}


@operation("learn/use")
def use(collector: Collector, given: Any) -> dict[str, Any]:
    asked = validated(_Numbered, given)
    stored = [model["number"] for model in models(collector, {"name": asked.name})["models"]]
    if asked.number not in stored:
        others = ", ".join(map(str, stored)) or "none"
        raise InputError(f"{asked.name} has no model {asked.number}. Its models: {others}.")
    collector.writer.write(partial(learning.choose, asked.name, asked.number))
    collector.note_models()
    return models(collector, {"name": asked.name})


def lessons(collector: Collector) -> dict[str, Lesson]:
    """Of the learned rules in use."""
    return {r.name: r.evaluator.lesson for r in collector.rules if isinstance(r.evaluator, Learned)}


def lesson_of(collector: Collector, name: str) -> Lesson:
    """Labels with no rule can be tried too, before anything is configured."""
    if lesson := lessons(collector).get(name):
        return lesson
    if name in collector.versions:
        raise InputError(
            f"{name} is not a learned score. Add one of another name, with "
            f'evaluator = "learned", and label it or give it teacher = "{name}".'
        )
    with collector.database.cursor() as cursor:
        everyones = reviewers_labels(cursor)
    if not (labels := [label for label in everyones if label.name == name]):
        known = sorted({*lessons(collector), *(label.name for label in everyones)})
        hint = suggestion(name, known) if known else "Start with: spanscore queue create"
        raise InputError(f"No learned score or reviewer's label is named {name!r}. {hint}")
    on_steps = sum(label.span_id is not None for label in labels) > len(labels) / 2
    return Lesson(name, "router" if on_steps else "response")
