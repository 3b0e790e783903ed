"""Expected tool calls and documents, as people write them in a cell."""

import ast
import re
import unicodedata
from typing import Any

from spanscore.evaluators.calls.matchers import check_expected
from spanscore.traces.expected import PARSERS
from spanscore.traces.jsontext import decode, first, too_deep
from spanscore.util.json_lines import MAX_DEPTH

_NONE = ("none", "no tool", "no call")
_TOOL_NAME = re.compile(r"\w[\w .:/-]*")
_NAME_KEYS = ("name", "tool", "tool_name")
_ARGUMENT_KEYS = ("arguments", "args", "parameters", "input", "input_parameters", "tool_input")
_LONGEST_PYTHON = 100_000


def tool_calls(value: Any, arguments: Any = None) -> list[dict[str, Any]]:
    """From whole calls or tools' names, and perhaps the arguments of each. Raises ValueError."""
    calls = [_call(item) for item in _items(value)]
    if arguments is not None:
        each = structured(arguments)
        each = each if isinstance(each, list) else [each]
        if len(each) != len(calls) and (calls or any(each)):
            raise ValueError(f"names {len(calls)} tools, beside arguments for {len(each)}")
        calls = [call | {"arguments": one} for call, one in zip(calls, each, strict=False)]
    parsed: list[dict[str, Any]] = PARSERS["tool_calls"](calls)
    for call in parsed:
        check_expected(call.get("arguments"))
    return parsed


def documents(value: Any) -> list[str]:
    # A data frame turns whole numbers into floats when some are missing.
    ids = [int(i) if isinstance(i, float) and i.is_integer() else i for i in _items(value)]
    parsed: list[str] = PARSERS["documents"](ids)
    return parsed


def structured(value: Any) -> Any:
    """The list or object that a cell spells in JSON, or in Python as pandas writes it."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return value
    if (decoded := decode(value, exact=True)) is not value:
        return decoded
    try:
        decoded = ast.literal_eval(value.strip()) if len(value) <= _LONGEST_PYTHON else None
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        decoded = None
    if not isinstance(decoded, list | dict) or too_deep(decoded):
        raise ValueError(f"has {value[:40]!r}, which is not JSON nested at most {MAX_DEPTH} deep")
    return decoded


def _items(value: Any) -> list[Any]:
    value = structured(value)
    if isinstance(value, str) and value.casefold() in _NONE:
        return []
    if isinstance(value, str):
        return [item.strip() for item in re.split(r"[,;|\n]", value) if item.strip()]
    return value if isinstance(value, list) else [value]


def _call(item: Any) -> dict[str, Any]:
    item = structured(item)
    if isinstance(item, str) and _TOOL_NAME.fullmatch(item):
        # A closing full stop and full-width letters are slips of typing.
        return {"name": unicodedata.normalize("NFKC", item).rstrip(". ")}
    if not isinstance(item, dict):
        raise ValueError(
            'must be tools\' names, or JSON like [{"name": "f", "arguments": {"a": 1}}]'
        )
    name, arguments = first(item, *_NAME_KEYS), first(item, *_ARGUMENT_KEYS)
    others = {
        k: v for k, v in item.items() if v is not None and k not in _NAME_KEYS + _ARGUMENT_KEYS
    }
    return others | {"name": name, "arguments": arguments}
