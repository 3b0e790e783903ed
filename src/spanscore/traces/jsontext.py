"""JSON as tracers write it: inside strings, flattened into keys, and not always valid."""

import json
import math
import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

import orjson

from spanscore.util.json_lines import MAX_DEPTH

_MOST_KEPT_KEYS = 128
_SURROGATE = re.compile("[\ud800-\udfff]")
_BEYOND_64_BITS = re.compile(r"[\[:,]\s*-?\d{20}")
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_DATA_URI = re.compile(r"data:([\w.+/-]{0,60});base64,[A-Za-z0-9+/=_-]{200,}")


def loads(text: str | bytes) -> Any:
    """Parse JSON that may hold half an emoji, bad UTF-8 or a bare NaN. Raises ValueError."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return _loads_leniently(text)


def dumps(value: Any) -> str:
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        return well_formed(json.dumps(value, ensure_ascii=False, default=str))


def decode(value: Any, *, exact: bool = False) -> Any:
    """The object, array or quoted string that a string spells; anything else is left as it is.

    Integers beyond 64 bits are looked for only in short text, unless `exact` is set.
    """
    if not isinstance(value, str) or not value[:40].lstrip().startswith(("{", "[", '"')):
        return value
    try:
        has_large = (exact or len(value) < 2000) and _has_large_integer(value)
        parsed = _loads_leniently(value) if has_large else loads(value)
    except ValueError:
        return value
    shallow = value.count("{") + value.count("[") <= MAX_DEPTH
    return parsed if shallow or not too_deep(parsed) else value


def _has_large_integer(text: str) -> bool:
    # Looking for twenty digits in a row takes a tenth of the pattern's time.
    digits = text.encode(errors="replace").translate(_DIGITS_AS_ZEROS)
    return b"0" * 20 in digits and _BEYOND_64_BITS.search(text) is not None


def too_deep(value: Any, limit: int = MAX_DEPTH) -> bool:
    level = [value]
    for _ in range(limit + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [v for c in containers for v in (c.values() if isinstance(c, dict) else c)]
    return True


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else dumps(value)


def well_formed(text: str) -> str:
    """Text that can be stored: half of a surrogate pair becomes U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def without_data_uris(text: str) -> str:
    return _DATA_URI.sub(r"[\1 data]", text) if ";base64," in text else text


def split_at_data_uris(text: str) -> list[str]:
    """Text and data URIs by turns."""
    if ";base64," not in text:
        return [text]
    edges = [0, *(edge for uri in _DATA_URI.finditer(text) for edge in uri.span()), len(text)]
    return [text[start:end] for start, end in pairwise(edges)]


def first(mapping: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first key that has one."""
    for key in keys:
        if (value := mapping.get(key)) is not None:
            return value
    return None


def indexed(attributes: Mapping[str, Any], prefix: str, strip: str = "") -> list[dict[str, Any]]:
    """The items of a list that was flattened into keys like `<prefix>.<index>.<strip><key>`."""
    find = _known_places if len(attributes) <= _MOST_KEPT_KEYS else _find_places
    places = find(prefix, strip, tuple(attributes))
    return [{name: attributes[key] for name, key in item} for item in places]


def _find_places(prefix: str, strip: str, keys: tuple[str, ...]) -> list[list[tuple[str, str]]]:
    prefix += "."
    items: dict[str, list[tuple[str, str]]] = {}
    for key in keys:
        if key.startswith(prefix):
            index, _, rest = key[len(prefix) :].partition(".")
            if index.isdecimal():
                items.setdefault(index, []).append((rest.removeprefix(strip), key))
    return [items[index] for index in sorted(items, key=lambda index: (len(index), index))]


# An agent's spans repeat a few sets of keys. A long conversation's are each new, and are not kept.
_known_places = lru_cache(512)(_find_places)


def _loads_leniently(text: str | bytes) -> Any:
    if isinstance(text, bytes):
        text = text.decode("utf-8-sig", "replace")
    try:
        return _repaired(json.loads(text, parse_constant=str, strict=False))
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def _repaired(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, list):
        return [_repaired(item) for item in value]
    if isinstance(value, dict):
        return {well_formed(key): _repaired(item) for key, item in value.items()}
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value
