"""Evaluators held against reviewers' labels."""

from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from spanscore.api import operation
from spanscore.labels.agreement import report
from spanscore.labels.examples import examples_file
from spanscore.labels.figures import Json, by_turns
from spanscore.labels.labelled_set import AgreementRequest, LabelledSet
from spanscore.labels.rubrics import rubric_of, scope_of
from spanscore.labels.trials import TRACES_AT_ONCE
from spanscore.scoring.stored_traces import PortableTrace, load_traces
from spanscore.service.store import Store
from spanscore.util.config_types import StrictModel
from spanscore.util.errors import InputError
from spanscore.util.validation import validated


class _Traces(StrictModel):
    trace_ids: Annotated[list[str], Field(max_length=TRACES_AT_ONCE)]
    with_sessions: bool = False


@operation("agreement")
def agreement(store: Store, given: Any) -> Json:
    with store.database.cursor() as cursor:
        return report(cursor, validated(AgreementRequest, given), store.settings.score)


@operation("agreement/examples")
def examples(store: Store, given: Any) -> Json:
    asked = validated(AgreementRequest, given)
    with store.database.cursor() as cursor:
        labelled = LabelledSet(cursor, asked, store.settings.score, with_dismissals=True)
        names = [name for name in labelled.names() if name in labelled.scored]
        if len(names) != 1:
            choice = f"Name one score of: {', '.join(names)}."
            raise InputError(choice if names else "No score has labels to make examples of.")
        [(name, items)] = labelled.items(names).items()
        wrong = [item for item in items if item.is_disagreement]
        chosen = by_turns(wrong)[: min(asked.limit, TRACES_AT_ONCE)]
        score = next((score for score in store.settings.score if score.name == name), None)
        rubric = rubric_of(score) if score else None
        scope = scope_of(score, rubric) if score else None
        trace_ids = {item.trace_id for item in chosen}
        found = load_traces(cursor, trace_ids, with_sessions=scope == "conversation")
        traces = {each.stored.trace_id: each.trace(store.settings.tools) for each in found}
    file = examples_file(name, chosen, traces, rubric, scope)
    compared = sum(item.verdicts is not None for item in items)
    return {"name": name, "compared": compared, "disagreements": len(wrong), **file}


@operation("agreement/labels")
def labelled_set(store: Store, given: Any) -> Json:
    """For a trial, which runs in the caller's process. `score` need not be live yet."""
    asked = validated(AgreementRequest, given)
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


@operation("agreement/traces")
def stored_traces(store: Store, given: Any) -> list[Json]:
    asked = validated(_Traces, given)
    with store.database.cursor() as cursor:
        found = list(load_traces(cursor, asked.trace_ids, with_sessions=asked.with_sessions))
    return list(TypeAdapter(list[PortableTrace]).dump_python(found, mode="json"))
