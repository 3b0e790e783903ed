"""Objects that a tracer recorded as Python prints them. They are parsed, and never run."""

import ast
import re
from contextlib import suppress
from typing import Any

from spanscore.traces.jsontext import well_formed
from spanscore.util.json_lines import MAX_DEPTH

# Where a printed object's class goes, beside its fields.
CLASS = "__class__"
_MOST_CHARACTERS = 200_000
_MOST_BITS = 4096
_OPENING = re.compile(r"\[?(?:\{'|[A-Z]\w+\(\w+=)|\['|content=['\"\[]")
_STRING = r"""'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\n]|\\.)*+"?"""
# What Python could not read back: an enum, an opaque object, or Pydantic's fields without commas.
_UNPARSABLE = re.compile(
    rf"{_STRING}|<[\w.]++: (?P<enum>'[^'<>]*')>|(?P<opaque><[^<>]*+>)"
    r"|(?P<field>(?<![,(\s]) (?=\w+=))"
)


def read_printed(text: str) -> Any:
    """The dict or list that `text` spells, with an object as its fields. None for other text."""
    if len(text) > _MOST_CHARACTERS or not _OPENING.match(text):
        return None
    source = _UNPARSABLE.sub(_parsable, text.strip())
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        tree = ast.parse(f"Message({source})" if text[0] == "c" else source, mode="eval")
        return _value(tree.body, 0)
    return None


def _parsable(found: re.Match[str]) -> str:
    return found["enum"] or ("None" if found["opaque"] else "," if found["field"] else found[0])


def _value(node: ast.expr | None, depth: int) -> Any:
    if (depth := depth + 1) > MAX_DEPTH:
        raise ValueError("nested too deeply")
    match node:
        case ast.Constant(str() as text):
            return well_formed(text)
        case ast.Constant(int() as number) if number.bit_length() > _MOST_BITS:
            raise ValueError("too large to write as JSON")
        case ast.Constant(None | int() | float() as plain):
            return plain
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float()) as size):
            return -_value(size, depth)
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [_value(item, depth) for item in items]
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return {str(_value(key, depth)): _value(value, depth) for key, value in pairs}
        case ast.Call(ast.Name(name), [], keywords):
            return {CLASS: name} | {str(k.arg): _value(k.value, depth) for k in keywords}
        case ast.Call(_, [ast.Constant() as only], []):
            # Such as Decimal('9.50') or UUID('…').
            return _value(only, depth)
        case ast.expr() if depth > 1:
            return ast.unparse(node)
    raise ValueError("not a printed value")
