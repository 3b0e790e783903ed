"""Ground truth, from span attributes or from the API."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from spanscore.traces.jsontext import as_text, decode
from spanscore.traces.model import Expected, Message, Span

ATTRIBUTE_PREFIX = "spanscore.expected."


def read_expected(spans: Iterable[Span], posted: Iterable[Mapping[str, Any]]) -> Expected:
    """Field by field, what was posted overrides attributes, and later overrides earlier."""
    given = {}
    for span in spans:
        for name, attribute in _ATTRIBUTES:
            if (value := span.attributes.get(attribute)) is not None:
                # MLflow writes every attribute as JSON.
                given[name] = decode(value) if span.convention == "mlflow" else value
    for fields in posted:
        given |= fields
    expected = Expected()
    for name, value in given.items():
        try:
            setattr(expected, name, PARSERS[name](value))
        except ValueError as error:
            expected.errors[name] = f"{ATTRIBUTE_PREFIX}{name} {error}."
    return expected


def question_key(question: str, earlier: Iterable[Message] = ()) -> str:
    """Questions are the same if they follow the same messages, whatever the case and spacing."""
    texts = (*(message.text for message in earlier), question)
    plain = "\n".join(" ".join(text.casefold().split()) for text in texts)
    return hashlib.blake2b(plain.encode(), digest_size=12).hexdigest()


def _answer(value: Any) -> str | list[str]:
    if isinstance(value, str | int | float):
        return as_text(value)
    if isinstance(value, list) and value and all(isinstance(v, str | int | float) for v in value):
        return [as_text(item) for item in value]
    raise ValueError("must be a string, or an array of one or more accepted strings")


def _tool_calls(value: Any) -> list[dict[str, Any]]:
    value = decode(value)
    if not isinstance(value, list | dict):
        raise ValueError('must be JSON like [{"name": "order_status", "arguments": {"id": "1"}}]')
    return [_tool_call(decode(item)) for item in (value if isinstance(value, list) else [value])]


def _tool_call(item: Any) -> dict[str, Any]:
    if isinstance(item, dict) and isinstance(item.get("function"), dict):
        item = item["function"]
    if not isinstance(item, dict) or not isinstance(item.get("name"), str):
        raise ValueError('needs a "name" in each call')
    if unknown := item.keys() - {"name", "arguments", "id", "type"}:
        raise ValueError(f'has {min(unknown)!r} in a call, which takes "name" and "arguments"')
    arguments = decode(item.get("arguments"))
    if arguments is None:
        return {"name": item["name"]}
    if not isinstance(arguments, dict):
        raise ValueError(f'needs an object as the "arguments" of {item["name"]}')
    return {"name": item["name"], "arguments": arguments}


def _documents(value: Any) -> list[str]:
    value = decode(value)
    ids = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str | int) for item in ids):
        raise ValueError("must be an array of document ids")
    return [str(item) for item in ids]


PARSERS: dict[str, Callable[[Any], Any]] = {
    "answer": _answer,
    "tool_calls": _tool_calls,
    "documents": _documents,
}
_ATTRIBUTES = [(name, ATTRIBUTE_PREFIX + name) for name in PARSERS]
