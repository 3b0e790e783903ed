"""A call's values one by one, each with what the schema says about it."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from spanscore.evaluators.calls.schema import properties_of, required_of
from spanscore.evaluators.text.stems import name_words
from spanscore.evaluators.text.word_lists import word_list
from spanscore.evaluators.turn import Call

_MOST_VALUES = 200
_DEEPEST = 12
_MOST_WORDS = 8
_EXAMPLES = re.compile(r"\b(?:e\.g\b|such as|for example|for instance|examples?\b|like\b)", re.I)
_QUOTED = re.compile(r"(?<!\w)['\"`]([^'\"`]{1,80})['\"`](?!\w)")


class Argument(NamedTuple):
    path: str
    # The nearest property name: an item of a list has the list's.
    name: str
    value: str | int | float | bool
    schema: dict[str, Any]
    required: bool

    @property
    def words(self) -> tuple[str, ...]:
        return name_words(self.name)

    @property
    def description(self) -> str:
        return description_of(self.schema)

    @property
    def rules(self) -> str:
        """The description up to its examples."""
        return _EXAMPLES.split(self.description, maxsplit=1)[0]

    @property
    def illustration(self) -> str:
        """The description from its examples on."""
        return self.description[len(self.rules) :]

    @property
    def is_prose(self) -> bool:
        """Text that the agent words itself, such as a subject, a query or code."""
        is_long = len(str(self.value).split()) > _MOST_WORDS
        is_code = self.words[-1:] == ("code",) and " " not in str(self.value)
        return is_long or not (is_code or word_list("prose_parameters").isdisjoint(self.words[-1:]))

    @property
    def is_preset(self) -> bool:
        """The tool's author supplied the value, so it needs no other source."""
        default = str(self.schema.get("default")).lower()
        return "enum" in self.schema or "const" in self.schema or default == str(self.value).lower()


def description_of(schema: Any) -> str:
    description = schema.get("description") if isinstance(schema, dict) else None
    return description[:1000] if isinstance(description, str) else ""


def quoted(text: str) -> list[str]:
    return _QUOTED.findall(text)


def arguments_of(call: Call) -> list[Argument]:
    if not isinstance(call.arguments, dict):
        return []
    root = call.tool.parameters or {}

    def walk(value: Any, schema: Any, at: Argument, depth: int) -> Iterator[Argument]:
        schema = _flatten(schema, root)
        if depth > _DEEPEST or value is None or value == "":
            return
        if isinstance(value, dict):
            properties, required = properties_of(schema), required_of(schema)
            for key, item in value.items():
                path = f"{at.path}.{key}" if at.path else str(key)
                needed = at.required and (key in required or not properties)
                inner = at._replace(path=path, name=str(key), required=needed)
                yield from walk(item, properties.get(key), inner, depth + 1)
        elif isinstance(value, list):
            items = {
                "description": schema.get("description"),
                **_flatten(schema.get("items"), root),
            }
            for i, item in enumerate(value):
                yield from walk(item, items, at._replace(path=f"{at.path}[{i}]"), depth + 1)
        elif isinstance(value, str | int | float):
            yield at._replace(value=value, schema=schema)

    return list(islice(walk(call.arguments, root, Argument("", "", "", {}, True), 0), _MOST_VALUES))


def _flatten(schema: Any, root: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """Merge in local references and alternatives, where Pydantic keeps enums and optionals."""
    if not isinstance(schema, dict) or depth > 2:
        return {}
    parts: list[Any] = []
    for keyword in ("anyOf", "oneOf", "allOf"):
        if isinstance(schema.get(keyword), list):
            parts += schema[keyword][:8]
    if isinstance(reference := schema.get("$ref"), str):
        target: Any = root
        for step in reference.split("/")[1:]:
            target = target.get(step) if isinstance(target, dict) else None
        parts.append(target)
    merged: dict[str, Any] = schema
    for part in parts:
        merged = {**_flatten(part, root, depth + 1), **merged}
    return merged
