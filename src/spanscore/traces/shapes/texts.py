"""The question in a span's input and the answer in its output, as plain text."""

import re
from typing import Any

from spanscore.traces.jsontext import decode
from spanscore.traces.model import Message
from spanscore.traces.shapes.messages import read_messages
from spanscore.traces.shapes.tools import unwrap_arguments

_QUESTION_KEYS = (
    *("question", "query", "query_str", "user_input", "user_message", "user_msg", "user_prompt"),
    *("new_message", "message", "task", "prompt", "input", "inputs", "query_bundle", "text"),
)
_ANSWER_KEYS = (
    *("answer", "final_answer", "final_output", "output", "outputs", "response", "reply"),
    *("result", "generation", "text", "content"),
)
_PYTHON_REPR = re.compile(r"[A-Z]\w+\(\w+=|<[\w.]+ object at 0x")


def question_in(value: Any) -> str | None:
    value = unwrap_arguments(value)
    if isinstance(value, dict) and len(value) == 1 and "messages" not in value:
        # A function's only argument, whatever its name.
        return question_in(*value.values())
    if isinstance(value, list) and (texts := [v for v in value if isinstance(v, str)]):
        # Positional arguments: ids and names are shorter than questions.
        return question_in(max(texts, key=len))
    return _text_in(value, "user", _QUESTION_KEYS)


def answer_in(value: Any) -> str | None:
    return _text_in(value, "assistant", _ANSWER_KEYS)


def last_said(messages: list[Message], role: str) -> str | None:
    return next((m.text for m in reversed(messages) if m.role == role and m.text), None)


def _text_in(value: Any, role: str, keys: tuple[str, ...]) -> str | None:
    if isinstance(value, str):
        return None if _PYTHON_REPR.match(value) else value
    if text := last_said(read_messages(value, role), role):
        return text
    if isinstance(value, dict):
        for key in keys:
            if text := _text_in(decode(value.get(key)), role, keys):
                return text
    return None
