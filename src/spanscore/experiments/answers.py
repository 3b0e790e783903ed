"""An output or a target may be an object, of which only one member is the answer."""

from dataclasses import is_dataclass
from typing import Any

from pydantic import BaseModel

from spanscore.datasets import text_of
from spanscore.datasets.fields import is_chat
from spanscore.experiments.values import plain
from spanscore.traces.jsontext import decode
from spanscore.traces.shapes.texts import answer_in

_ABOUT_THE_TRACE = ("tool_calls", "documents")


def expected_answer(target: Any) -> Any:
    return text_of(_about_the_answer(target), "answer") if isinstance(target, dict) else target


def for_builtin(output: Any, target: Any, *, weighs_answer: bool) -> tuple[Any, Any]:
    """The output and the target in like form: text beside text, or an object beside an object."""
    is_model = isinstance(output, BaseModel) or is_dataclass(output)
    if is_model and type(output) is not type(target):
        output = plain(output)
    if weighs_answer and isinstance(output, dict | list) and _is_one_answer(decode(target)):
        whole = plain(output)
        # An agent's state also holds the question and the documents, which must not answer for it.
        if (isinstance(whole, dict) or is_chat(whole)) and (said := answer_in(whole)) is not None:
            output = said
    if isinstance(target, dict) and isinstance(decode(output), str):
        answer = expected_answer(target)
        if answer is not None or not target.keys().isdisjoint(_ABOUT_THE_TRACE):
            target = answer
    return output, target


def _about_the_answer(target: dict[Any, Any]) -> dict[Any, Any]:
    return {key: value for key, value in target.items() if key not in _ABOUT_THE_TRACE}


def _is_one_answer(target: Any) -> bool:
    """Text, a number, accepted texts or nothing, alone or as an object's only member."""
    values = list(_about_the_answer(target).values()) if isinstance(target, dict) else [target]
    accepted = (one for value in values for one in (value if isinstance(value, list) else [value]))
    return len(values) <= 1 and all(isinstance(one, str | int | float | None) for one in accepted)
