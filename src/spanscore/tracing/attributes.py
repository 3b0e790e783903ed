"""Python values as OpenInference attributes."""

import inspect
import json
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, get_type_hints

from pydantic import BaseModel, PydanticUserError, TypeAdapter
from pydantic_core import to_json

from spanscore.traces.model import Message, ToolCall
from spanscore.traces.shapes.documents import read_documents
from spanscore.traces.shapes.messages import read_messages, read_reply
from spanscore.traces.shapes.parts import read_arguments
from spanscore.traces.shapes.texts import question_in


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else _json(value)


def request(arguments: dict[str, Any]) -> dict[str, Any]:
    lone = len(arguments) == 1
    return {"input.value": as_text(next(iter(arguments.values())) if lone else arguments)}


def result(value: Any) -> dict[str, Any]:
    return {} if value is None else {"output.value": as_text(value)}


def documents(found: Any) -> dict[str, Any]:
    attributes: dict[str, Any] = {}
    for rank, document in enumerate(read_documents(_plain(found)) or ()):
        for field in ("id", "content", "score"):
            if (value := getattr(document, field)) is not None:
                attributes[f"retrieval.documents.{rank}.document.{field}"] = value
    return attributes or {"output.value": as_text([] if found is None else found)}


def conversation(arguments: dict[str, Any]) -> dict[str, Any]:
    """A list of messages if one was passed, or else the question."""
    values = _plain(arguments)
    lists = (read_messages(value) for value in values.values() if isinstance(value, list))
    messages = next(filter(None, lists), [])
    texts = {name: value for name, value in values.items() if isinstance(value, str)}
    if texts or not messages:
        question = question_in(texts or values) or question_in(list(texts.values()))
        if question and not (messages and messages[-1].role == "user"):
            messages.append(Message("user", question))
    return _messages("llm.input_messages", messages)


def choice(chosen: Any) -> dict[str, Any]:
    """A tool's name, a `(name, arguments)` pair, a dict of those, a list, or a model's reply."""
    many = chosen if isinstance(chosen, list) else [chosen]
    calls = [_call(item) for item in many if item is not None]
    reply: Message | None = Message("assistant", "", [call for call in calls if call])
    if not all(calls):
        reply = read_reply(_plain(chosen))
    if reply is None:
        raise ValueError(f"a router returns a name, (name, arguments) or None, not {chosen!r:.80}")
    if not reply.tool_calls:
        reply.text = reply.text or "(no tool)"
    return _messages("llm.output_messages", [reply])


def definition(function: Callable[..., Any], name: str) -> dict[str, Any]:
    """A tool's name, docstring and parameters. One that has no JSON Schema may be anything."""
    try:
        hints = get_type_hints(function, include_extras=True)
    except (NameError, TypeError):
        hints = {}
    schema: dict[str, Any] = {"type": "object", "properties": {}, "required": []}
    schema["additionalProperties"] = False
    for key, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            schema["additionalProperties"] = True
        elif key not in ("self", "cls"):
            schema["properties"][key] = own = _schema(hints.get(key, Any))
            if definitions := own.pop("$defs", None):
                schema.setdefault("$defs", {}).update(definitions)
            if parameter.default is parameter.empty:
                schema["required"].append(key)
            else:
                own["default"] = _plain(parameter.default)
    return {"name": name, "description": inspect.getdoc(function) or "", "parameters": schema}


def _schema(annotation: Any) -> dict[str, Any]:
    try:
        return TypeAdapter(annotation).json_schema()
    except PydanticUserError:
        return {}


def _call(item: Any) -> ToolCall | None:
    if isinstance(item, Mapping) and "name" in item and "role" not in item:
        item = (item["name"], item.get("arguments", item.get("args")))
    name, arguments = item if isinstance(item, tuple) and len(item) == 2 else (item, None)
    if callable(name):
        name = getattr(name, "tool_definition", {}).get("name", name.__name__)
    return ToolCall(name, read_arguments(_plain(arguments))) if isinstance(name, str) else None


def _messages(prefix: str, messages: list[Message]) -> dict[str, Any]:
    attributes: dict[str, Any] = {}
    for index, message in enumerate(messages):
        parts = {"role": message.role, "content": message.text or None}
        parts["tool_call_id"] = message.tool_call_id
        for position, call in enumerate(message.tool_calls):
            at = f"tool_calls.{position}.tool_call"
            arguments = None if call.arguments is None else as_text(call.arguments)
            parts |= {f"{at}.id": call.id, f"{at}.function.name": call.name}
            parts[f"{at}.function.arguments"] = arguments
            parts[f"{at}.builtin"] = "true" if call.hosted else None
        attributes |= {f"{prefix}.{index}.message.{k}": v for k, v in parts.items() if v}
    return attributes


def _plain(value: Any) -> Any:
    return json.loads(_json(value))


def _json(value: Any) -> str:
    return to_json(_inert(value), serialize_unknown=True).decode()


def _inert(value: Any) -> Any:
    """Writing out an iterator or an open file would use it up, so it is only named."""
    if isinstance(value, Iterator):
        return f"<{type(value).__name__}>"
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    if isinstance(value, BaseModel):
        return _inert(value.model_dump(by_alias=True, warnings=False))
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: _inert(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: _inert(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset | deque):
        return [_inert(item) for item in value]
    return value
