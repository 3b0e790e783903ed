"""Evaluators held against reviewers' labels."""

from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from spanscore.collector.rereading import Reread, reread
from spanscore.collector.store import Store
from spanscore.configuring import Table
from spanscore.errors import InputError
from spanscore.labels.agreement import report
from spanscore.labels.examples import examples_file
from spanscore.labels.figures import Json, by_turns
from spanscore.labels.labelled_set import Comparison, LabelledSet
from spanscore.labels.rubrics import rubric_of, scope_of
from spanscore.mistakes import validated

TRACES_AT_ONCE = 100


class _Traces(Table):
    trace_ids: Annotated[list[str], Field(max_length=TRACES_AT_ONCE)]


def agreement(store: Store, given: Any) -> Json:
    with store.database.cursor() as cursor:
        return report(cursor, validated(Comparison, given), store.settings.score)


def examples(store: Store, given: Any) -> Json:
    asked = validated(Comparison, given)
    with store.database.cursor() as cursor:
        labelled = LabelledSet(cursor, asked, store.settings.score)
        names = [name for name in labelled.names() if name in labelled.scored]
        if len(names) != 1:
            choice = f"Name one score of: {', '.join(names)}."
            raise InputError(choice if names else "No score has labels to make examples of.")
        [(name, items)] = labelled.items(names).items()
        wrong = [item for item in items if item.is_disagreement]
        chosen = by_turns(wrong)[: min(asked.limit, TRACES_AT_ONCE)]
        found = reread(cursor, {item.trace_id for item in chosen})
        traces = {each.stored.trace_id: each.trace() for each in found}
    score = next((score for score in store.settings.score if score.name == name), None)
    rubric = rubric_of(score) if score else None
    file = examples_file(name, chosen, traces, rubric, scope_of(score, rubric) if score else None)
    compared = sum(item.verdicts is not None for item in items)
    return {"name": name, "compared": compared, "disagreements": len(wrong), **file}


def labelled_set(store: Store, given: Any) -> Json:
    """For a trial, which runs in the caller's process. `score` need not be live yet."""
    asked = validated(Comparison, given)
    with store.database.cursor() as cursor:
        labelled = LabelledSet(cursor, asked, store.settings.score)
        name = asked.score or ""
        live = name if name in labelled.scored else labelled.label_name(name)
        return {
            "label": labelled.label_name(name),
            "labels": [list(label) for label in labelled.labels_for(name)],
            "results": [list(result) for result in labelled.results([live])[live]],
            "meanings": labelled.meanings(name),
        }


def stored_traces(store: Store, given: Any) -> object:
    with store.database.cursor() as cursor:
        found = list(reread(cursor, validated(_Traces, given).trace_ids))
    return TypeAdapter(list[Reread]).dump_python(found, mode="json")


OPERATIONS = {
    "agreement": agreement,
    "agreement/examples": examples,
    "agreement/labels": labelled_set,
    "agreement/traces": stored_traces,
}
