"""Ground truth as the text of a form's fields, and back."""

from collections.abc import Mapping
from typing import Any

from spanscore.dashboard.formats import compact
from spanscore.traces.jsontext import decode, loads
from spanscore.traces.model import Expected, ToolCall
from spanscore.util.errors import InputError

# A longer value is left out of the form, since one that was cut could be saved as it stood.
_LONGEST = 20_000


def fields_of(expected: Expected) -> dict[str, str]:
    answer, calls, documents = expected.answer, expected.tool_calls, expected.documents
    fields = {
        "answer": compact(answer) if isinstance(answer, list) else answer or "",
        "tool_calls": "" if calls is None else compact(calls),
        "documents": "\n".join(documents or ()),
    }
    return {name: text if len(text) <= _LONGEST else "" for name, text in fields.items()}


def calls_as_truth(calls: list[ToolCall]) -> str:
    made = [
        {"name": call.name}
        | ({"arguments": call.arguments} if isinstance(call.arguments, dict) else {})
        for call in calls
    ]
    return fields_of(Expected(tool_calls=made or None))["tool_calls"]


def truth_in(fields: Mapping[str, str]) -> dict[str, Any]:
    """As `/api/expectations` takes it. An empty field says nothing."""
    truth: dict[str, Any] = {}
    if answer := fields.get("answer", "").strip():
        accepted = decode(answer)
        is_list = isinstance(accepted, list) and all(isinstance(it, str) for it in accepted)
        truth["answer"] = accepted if is_list and accepted else answer
    if calls := fields.get("tool_calls", "").strip():
        try:
            truth["tool_calls"] = loads(calls)
        except ValueError as error:
            raise InputError(f"The tool calls are not JSON: {error}") from None
    if ids := [line.strip() for line in fields.get("documents", "").splitlines() if line.strip()]:
        truth["documents"] = ids
    return truth
