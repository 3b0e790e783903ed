"""Disagreements as worked examples for a judge, and the cases that a prompt gives away."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from spanscore.evaluators.case import Case, Scope
from spanscore.evaluators.cases import Cases
from spanscore.evaluators.judge.fields import (
    PLACEHOLDERS,
    Lines,
    evidence,
    has_text,
    render,
    with_system_prompt,
)
from spanscore.evaluators.judge.prompts import cut
from spanscore.evaluators.judge.rubric import Rubric
from spanscore.labels.figures import Json
from spanscore.labels.items import Item, wording
from spanscore.traces.model import Trace
from spanscore.traces.outcomes import Failed

_FIELD_CHARS = 2000
# Half of what a judge's prompt may take by default.
_ROOM_CHARS = 24_000
# So short a text may stand in a prompt by chance.
_LEAST_QUOTED_CHARS = 30
_BULKY = {"span", "trace"}
_HEADER = """\
# Cases on which reviewers overruled {name}. In a judge's [[score]] table, write
# examples = "the path of this file". The judge is shown the fields that its prompt names.
"""


def examples_file(
    name: str,
    wrong: Sequence[Item],
    traces: Mapping[str, Trace],
    rubric: Rubric | None,
    scope: Scope | None,
) -> Json:
    tables, room = [], _ROOM_CHARS
    for item in wrong:
        case = item.trace_id in traces and _case(item, traces[item.trace_id], scope)
        if not case or not (fields := _fields(case, item, rubric)):
            continue
        shown = rubric.placeholders if rubric else fields
        size = sum(len(fields.get(field, "")) for field in shown)
        if size <= room:
            room -= size
            tables.append(_table(_verdict(item) | fields))
    return {"examples": len(tables), "toml": "\n".join([_HEADER.format(name=name), *tables])}


def telling_examples(rubric: Rubric, case: Case) -> set[int]:
    """The positions of the examples that come from this case's trace, or have its very text."""
    trace_id = case.trace.trace_id if case.trace else ""
    variants = _variants(case, rubric)
    return {
        position
        for position, example in enumerate(rubric.examples)
        if example.trace_id == trace_id
        or (example.values and any(_texts(example.values).items() <= v.items() for v in variants))
    }


def is_quoted(rubric: Rubric, case: Case) -> bool:
    """Whether the case was pasted into the prompt itself."""
    required = [name for name in rubric.placeholders if name not in rubric.optional]
    return any(
        sum(map(len, needed)) >= _LEAST_QUOTED_CHARS and all(t in rubric.prompt for t in needed)
        for texts in _variants(case, rubric)
        if (needed := [texts.get(name, "") for name in required])
    )


def _variants(case: Case, rubric: Rubric) -> list[dict[str, str]]:
    """The texts of each question that the judge is asked about a case."""
    texts = _texts(_values(case, rubric))
    documents = [d.content for d in case.documents or () if rubric.per_document and has_text(d)]
    return [texts | _texts({"document": content}) for content in documents] or [texts]


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: cut(render(value), _FIELD_CHARS) for name, value in values.items()}


def _case(item: Item, trace: Trace, scope: Scope | None) -> Case | None:
    """None where people failed a trace and did not say which of its spans."""
    if item.machine and sum(result.passed is not None for result in item.results) > 1:
        return None
    cases = Cases(trace)
    scopes: list[Scope] = [scope or "response", "response", *get_args(Scope)]
    found = (case for each in scopes for case in cases.on(each))
    return next((c for c in found if c.span and c.span.span_id == item.deciding.span_id), None)


def _values(case: Case, rubric: Rubric | None) -> dict[str, Any]:
    names = PLACEHOLDERS - (_BULKY - {*rubric.placeholders} if rubric else _BULKY)
    values = {name: getattr(case, name) for name in Case.__slots__ if name in names}
    values["evidence"] = Lines(evidence(values)) or None
    if rubric and "system_prompt" in rubric.placeholders:
        values = with_system_prompt(values)
    values["document"] = next((d.content for d in case.documents or () if has_text(d)), None)
    return {name: v for name, v in values.items() if v is not None and not isinstance(v, Failed)}


def _fields(case: Case, item: Item, rubric: Rubric | None) -> dict[str, str]:
    values = _values(case, rubric)
    is_search = case.span and case.span.kind == "retriever"
    # A search passes if any document does, so a pass says nothing of the first among several.
    if not is_search or (item.people and len(case.documents or ()) > 1):
        values.pop("document", None)
    if rubric and {*rubric.placeholders} - {*rubric.optional, *values}:
        return {}
    return _texts(values)


def _verdict(item: Item) -> Json:
    agreeing = [label for label in item.labels if label.passed is item.people]
    notes = " ".join(dict.fromkeys(label.note for label in agreeing if label.note))
    said = "passed" if item.people else "failed"
    return {
        "trace_id": item.trace_id,
        "passed": item.people,
        "label": wording(agreeing[0]) or said,
        "explanation": cut(notes, _FIELD_CHARS // 4) or f"Reviewers {said} this.",
    }


def _table(values: Json) -> str:
    # JSON's strings and booleans are TOML's too, but for one character.
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values.items()]
    return "\n".join(["[[examples]]", *lines, ""]).replace("\x7f", "\\u007f")
