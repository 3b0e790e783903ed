"""Values as they appear in explanations."""

import json
from collections.abc import Iterable
from typing import Any

_as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def shorten(text: str, limit: int = 80) -> str:
    text = " ".join(text[: limit * 4].split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def show(value: Any, limit: int = 80) -> str:
    """A string in single quotes, and anything else as JSON."""
    if isinstance(value, str):
        return f"'{shorten(value, limit)}'"
    return shorten(as_text(value), limit)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else _as_json(value)


def listing(items: Iterable[str], most: int = 5, separator: str = ", ") -> str:
    items = list(items)
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return separator.join(items[:most]) + rest
