"""Ground truth, people's labels and dismissals, as the API takes them."""

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from spanscore.collector.otlp.signals import BadRequest
from spanscore.collector.otlp.to_rows import Redact
from spanscore.evaluators.calls.matchers import check_expected
from spanscore.storage.ground_truth import REMOVAL
from spanscore.storage.issues.dismissals import Dismissal
from spanscore.storage.labels.changes import REMOVED
from spanscore.storage.rows import ExpectationRow, ReportRow, trace_key
from spanscore.traces import jsontext
from spanscore.traces.expected import PARSERS, question_key
from spanscore.traces.history import as_openai, read_history, spoken
from spanscore.traces.reported import report
from spanscore.util.json_lines import MAX_DEPTH

Row = TypeVar("Row")

_VERDICT_KEYS = ("label", "score", "passed", "explanation")
_ANNOTATION_KEYS = ("trace_id", "span_id", "name", *_VERDICT_KEYS, "author", "role", "remove")
_EXPECTATION_KEYS = ("trace_id", "input", "messages", *PARSERS, "remove", "question_key")
_ROLES = ("reviewer", "end_user")


def expectation_rows(items: Any, redact: Redact) -> list[ExpectationRow]:
    return _each(items, _expectation, _EXPECTATION_KEYS, redact)


def annotation_rows(items: Any, redact: Redact) -> list[ReportRow]:
    return _each(items, _annotation, _ANNOTATION_KEYS, redact)


def dismissal_rows(items: Any) -> list[Dismissal]:
    return _each(items, _dismissal, ("trace_id", "name", "span_id", "dismissed"), lambda it: it)


def _each(
    items: Any, read: Callable[[dict[str, Any]], Row], keys: tuple[str, ...], redact: Redact
) -> list[Row]:
    """All or nothing: one bad item refuses the list."""
    if not isinstance(items, list):
        raise BadRequest(f"Send a JSON list of objects with the keys {', '.join(keys)}.")
    if jsontext.too_deep(items):
        raise BadRequest(f"The list is nested more than {MAX_DEPTH} deep.")
    rows = []
    for number, item in enumerate(items, 1):
        try:
            if not isinstance(item, dict):
                raise ValueError("it is not an object")
            if unknown := item.keys() - set(keys):
                raise ValueError(f"{min(unknown)!r} is not one of {', '.join(keys)}")
            given = {
                key: value if key.endswith(("_id", "_key")) else redact(value)
                for key, value in item.items()
                if value is not None
            }
            rows.append(read(given))
        except ValueError as error:
            raise BadRequest(f"Item {number}: {error}. Nothing was stored.") from None
    return rows


def _expectation(item: dict[str, Any]) -> ExpectationRow:
    is_removal = _is_removal(item, PARSERS)
    content = REMOVAL if is_removal else _fields(item)
    if "trace_id" in item:
        trace_id = _id(item, "trace_id", 32)
        return ExpectationRow(trace_key(trace_id), trace_id, None, content)
    if is_removal and "question_key" in item:
        return ExpectationRow(None, None, _id(item, "question_key", 24), content)
    if not isinstance(asked := item.get("input"), str) or not asked.strip():
        raise ValueError("give a trace_id, or the user's question as input")
    earlier = spoken(read_history(item.get("messages", [])))
    row = ExpectationRow(None, None, question_key(asked, earlier), content)
    if is_removal:
        return row
    history = jsontext.dumps(as_openai(earlier)) if earlier else None
    return row._replace(question=jsontext.well_formed(asked), messages=history)


def _fields(item: dict[str, Any]) -> bytes:
    fields = {}
    for name in PARSERS.keys() & item.keys():
        try:
            fields[name] = PARSERS[name](item[name])
        except ValueError as error:
            raise ValueError(f"{name} {error}") from None
    if not fields:
        raise ValueError(f"give at least one of {', '.join(PARSERS)}")
    for call in fields.get("tool_calls", ()):
        check_expected(call.get("arguments"))
    return jsontext.dumps(fields).encode()


def _annotation(item: dict[str, Any]) -> ReportRow:
    if not re.fullmatch(r"[A-Za-z0-9_]{1,100}", str(item.get("name", ""))):
        raise ValueError("name must be letters, digits and underscores")
    is_removal = _is_removal(item, _VERDICT_KEYS)
    if item.keys().isdisjoint(_VERDICT_KEYS) and not is_removal:
        raise ValueError("give a label, a score or an explanation")
    if not isinstance(item.get("passed", True), bool):
        raise ValueError("passed must be true or false")
    if item.get("role") not in (None, *_ROLES):
        raise ValueError(f"role must be {' or '.join(_ROLES)}")
    if not isinstance(item.get("score", 0), int | float):
        raise ValueError("score must be a finite number")
    span_id = _id(item, "span_id", 16) if "span_id" in item else None
    fields = item | {"annotator_kind": "human", "identifier": item.get("author")}
    row = ReportRow(*report(_id(item, "trace_id", 32), span_id, fields), role=item.get("role"))
    if is_removal:
        return row._replace(status=REMOVED)
    return row._replace(passed=item.get("passed", row.passed))


def _is_removal(item: dict[str, Any], content: Iterable[str]) -> bool:
    if not isinstance(is_removal := item.get("remove", False), bool):
        raise ValueError("remove must be true or false")
    if is_removal and (given := item.keys() & content):
        raise ValueError(f"remove takes out the whole posting, so give no {min(given)} with it")
    return is_removal


def _dismissal(item: dict[str, Any]) -> Dismissal:
    if not isinstance(name := item.get("name"), str) or not re.fullmatch(r"\w{1,200}", name, re.A):
        raise ValueError("name must be the name of a score")
    if not isinstance(dismissed := item.get("dismissed", True), bool):
        raise ValueError("dismissed must be true or false")
    span_id = _id(item, "span_id", 16) if "span_id" in item else None
    return Dismissal.of(_id(item, "trace_id", 32), span_id, name, dismissed)


def _id(item: dict[str, Any], key: str, digits: int) -> str:
    value = item.get(key)
    if not isinstance(value, str) or not re.fullmatch(f"[0-9a-fA-F]{{{digits}}}", value.strip()):
        raise ValueError(f"{key} must be {digits} hex digits")
    return value.strip().lower()
