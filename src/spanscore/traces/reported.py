"""Evaluations that the sender already made, in the GenAI or the OpenInference form."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from spanscore.traces.jsontext import as_text, decode, indexed
from spanscore.traces.model import Event, Span
from spanscore.traces.outcomes import Source

EVALUATION_EVENT = "gen_ai.evaluation.result"
GENAI_KEYS = {
    "name": "gen_ai.evaluation.name",
    "score": "gen_ai.evaluation.score.value",
    "label": "gen_ai.evaluation.score.label",
    "explanation": "gen_ai.evaluation.explanation",
    "error": "error.type",
}
# What another spanscore says of a result beyond the standards' fields.
OWN_PREFIX = "spanscore.evaluation."
# How many spans and log records the trace had. Only an export's records have this attribute.
TRACE_RECORDS = OWN_PREFIX + "trace_records"
_LISTS = [
    (f"{scope}{noun}s", f"{noun}.", bool(scope))
    for scope in ("", "trace.", "session.")
    for noun in ("evaluation", "annotation")
]
_PREFIXES = tuple(f"{prefix}." for prefix, _, _ in _LISTS)
_SOURCES: dict[str, Source] = {"human": "human", "llm": "llm"}
_VERDICTS = {
    **dict.fromkeys(("pass", "passed", "true", "yes", "good", "correct", "relevant"), True),
    "right": True,
    **dict.fromkeys(("fail", "failed", "false", "no", "bad", "incorrect", "irrelevant"), False),
    "wrong": False,
}


class Report(NamedTuple):
    """A result that spanscore did not compute. Without a span id it belongs to the root."""

    trace_id: str
    span_id: str | None
    name: str
    status: str
    score: float | None
    passed: bool | None
    label: str | None
    explanation: str | None
    source: Source
    author: str | None
    fault: str | None = None
    subject: str | None = None
    uncertain: bool = False


class Carried(NamedTuple):
    """A result that came on a span or a log record."""

    report: Report
    role: str | None


def report(trace_id: str, span_id: str | None, fields: Mapping[str, Any]) -> Report:
    """Others' scores have no known direction, so `passed` is set only where the label says it."""
    score, label, explanation = (fields.get(key) for key in ("score", "label", "explanation"))
    usable = isinstance(score, int | float) and abs(score) < 1e300
    status = "scored"
    if fields.get("error") or (score is not None and not usable):
        status, usable = "failed", False
        explanation = explanation or fields.get("error") or f"The score was {as_text(score)}."
    source = _SOURCES.get(str(fields.get("annotator_kind")).lower(), "code")
    passed = _VERDICTS.get(str(label).lower()) if status == "scored" else None
    value = float(fields["score"]) if usable else None
    if passed is None and source == "human" and value is not None and value <= 1:
        passed = value >= 0.5
    author = fields.get("identifier") if source == "human" else "sender"
    label, explanation, author = (
        t if t is None else as_text(t) for t in (label, explanation, author)
    )
    name = re.sub(r"\W", "_", as_text(fields["name"])[:100], flags=re.ASCII)
    return Report(
        trace_id, span_id, name, status, value, passed, label, explanation, source, author
    )


def carried_in_events(trace_id: str, span_id: str | None, events: list[Event]) -> Iterator[Carried]:
    for event in events:
        if event.name == EVALUATION_EVENT:
            yield from _genai(trace_id, span_id, event.attributes)


def carried_in(span: Span) -> Iterator[Carried]:
    """In the order in which they were made: an event may correct an attribute."""
    trace_id, span_id = span.trace_id, span.span_id
    # A result for a span that has ended travels on a span of its own, linked to the target.
    if is_carrier := len(span.links) == 1 and span.kind == "other":
        trace_id, span_id = span.links[0]["trace_id"], span.links[0]["span_id"]
    about_parent = span.kind in ("other", "chain") and not is_carrier and span.parent_span_id
    yield from _genai(trace_id, about_parent or span_id, span.attributes)
    if any(key.startswith(_PREFIXES) for key in span.attributes):
        for prefix, strip, whole_trace in _LISTS:
            for fields in indexed(span.attributes, prefix, strip):
                if fields.get("name"):
                    own = _own(decode(fields.get("metadata")))
                    about = (span.trace_id, span.span_id) if own else (trace_id, span_id)
                    yield _carried(about[0], None if whole_trace else about[1], fields, own)
    yield from carried_in_events(span.trace_id, span.span_id, span.events)


def _genai(trace_id: str, span_id: str | None, attributes: Mapping[str, Any]) -> Iterator[Carried]:
    if attributes.get(GENAI_KEYS["name"]):
        fields = {field: attributes.get(key) for field, key in GENAI_KEYS.items()}
        yield _carried(trace_id, span_id, fields, _own(attributes))


def _own(attributes: Any) -> dict[str, Any]:
    pairs = attributes.items() if isinstance(attributes, Mapping) else ()
    return {k.removeprefix(OWN_PREFIX): v for k, v in pairs if k.startswith(OWN_PREFIX)}


def _carried(
    trace_id: str, span_id: str | None, fields: Mapping[str, Any], own: dict[str, Any]
) -> Carried:
    found = report(trace_id, span_id, {**own, **fields})
    if own.get("status") in ("skipped", "failed"):
        found = found._replace(status=own["status"], score=None, passed=None)
    elif isinstance(own.get("passed"), bool) and found.status == "scored":
        found = found._replace(passed=own["passed"])
    fault, subject = (own.get(key) for key in ("fault", "subject"))
    found = found._replace(
        fault=fault if isinstance(fault, str) and found.passed is False else None,
        subject=subject if isinstance(subject, str) else None,
        uncertain=own.get("uncertain") is True,
    )
    role = own.get("role") if own.get("role") in ("reviewer", "end_user") else None
    return Carried(found, role)
