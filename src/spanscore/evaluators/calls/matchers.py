"""Compares a call's arguments with expected ones, which are plain values or matchers."""

import math
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple, TypeGuard

from spanscore.evaluators import patterns
from spanscore.evaluators.explanations import listing, show

_MATCHERS = ("$any_of", "$regex", "$approx", "$any")
_KEYS = frozenset((*_MATCHERS, "$optional", "$tolerance"))
_DEFAULT_TOLERANCE = 1e-6
_DEEPEST = 64


class Mismatch(NamedTuple):
    """Worded only when shown, since pairing makes many that nobody reads."""

    path: str
    expected: Any
    got: Any

    def __str__(self) -> str:
        if self.expected is _ABSENT:
            return f"{self.path}: not expected, got {show(self.got)}"
        got = "nothing" if self.got is _ABSENT else show(self.got)
        return f"{self.path or 'arguments'}: expected {_describe(self.expected)}, got {got}"


class Comparison(NamedTuple):
    """`credit` is the share of arguments that are right."""

    credit: float
    mismatches: list[Mismatch]


_ABSENT: Any = object()


def compare(arguments: Any, expected: Any, schema: Any = None) -> Comparison:
    """`schema` supplies defaults. Raises TimeoutError if a `$regex` runs too long."""
    mismatches: list[Mismatch] = []
    if not isinstance(arguments, Mapping) or not _is_plain_object(expected):
        mismatches += _mismatches(arguments, expected, schema, "")
        return Comparison(0.0 if mismatches else 1.0, mismatches)
    counted = right = 0
    for key in {**expected, **arguments}:
        found = list(_property_mismatches(key, arguments, expected, schema, ""))
        if found or (key in arguments and key in expected):
            counted += 1
            right += not found
        mismatches += found
    return Comparison(right / counted if counted else 1.0, mismatches)


def check_expected(arguments: Any) -> None:
    """Raise ValueError, naming the place, if expected arguments hold a malformed matcher."""
    if arguments is not None and not isinstance(arguments, Mapping):
        raise ValueError(f"expected arguments must be an object, not {show(arguments)}")
    _check(arguments, "", 0)


def is_number(value: Any) -> TypeGuard[int | float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _mismatches(value: Any, expected: Any, schema: Any, path: str) -> Iterator[Mismatch]:
    if isinstance(expected, str):
        right = isinstance(value, str) and _same_text(value, expected)
    elif _is_plain_object(expected) and isinstance(value, Mapping):
        for key in {**expected, **value}:
            yield from _property_mismatches(key, value, expected, schema, path)
        return
    elif isinstance(expected, Mapping):
        right = not _is_plain_object(expected) and _satisfies(value, expected, schema)
        if not right and len(expected.get("$any_of", ())) == 1:
            yield from _mismatches(value, expected["$any_of"][0], schema, path)
            return
    elif isinstance(expected, list | tuple):
        right = False
        if isinstance(value, list | tuple) and len(value) == len(expected):
            for i, (item, wanted) in enumerate(zip(value, expected, strict=True)):
                yield from _mismatches(item, wanted, _part(schema, "items"), f"{path}[{i}]")
            return
    else:
        right = value == expected and isinstance(value, bool) == isinstance(expected, bool)
    if not right:
        yield Mismatch(path, expected, value)


def _property_mismatches(
    key: str, value: Mapping[str, Any], expected: Mapping[str, Any], schema: Any, path: str
) -> Iterator[Mismatch]:
    path = f"{path}.{key}" if path else str(key)
    schema = _part(_part(schema, "properties"), key)
    if key not in value:
        if not (isinstance(expected[key], Mapping) and expected[key].get("$optional")):
            yield Mismatch(path, expected[key], _ABSENT)
    elif key in expected:
        yield from _mismatches(value[key], expected[key], schema, path)
    elif not _is_default(value[key], schema):
        yield Mismatch(path, _ABSENT, value[key])


def _is_default(value: Any, schema: Any) -> bool:
    if not isinstance(schema, Mapping) or "default" not in schema:
        return False
    default = schema["default"]
    if isinstance(default, Mapping | list):
        # A default is data, even where it looks like a matcher.
        return bool(value == default)
    return _matches(value, default, None)


def _matches(value: Any, expected: Any, schema: Any) -> bool:
    return next(_mismatches(value, expected, schema, ""), None) is None


def _satisfies(value: Any, matcher: Mapping[str, Any], schema: Any) -> bool:
    if "$any_of" in matcher:
        return any(_matches(value, option, schema) for option in matcher["$any_of"])
    if "$regex" in matcher:
        return isinstance(value, str) and patterns.search(matcher["$regex"], value)
    if "$approx" in matcher:
        centre, tolerance = matcher["$approx"], matcher.get("$tolerance", _DEFAULT_TOLERANCE)
        # The slack keeps 3.15 within 0.01 of 3.14 in binary floating point.
        reach = tolerance + 1e-12 * abs(centre)
        return is_number(value) and bool(centre - reach <= value <= centre + reach)
    return "$any" in matcher


def _same_text(one: str, other: str) -> bool:
    return one == other or one.strip().casefold() == other.strip().casefold()


def _is_plain_object(expected: Any) -> bool:
    return isinstance(expected, Mapping) and _KEYS.isdisjoint(expected)


def _part(schema: Any, key: str) -> Any:
    return schema.get(key) if isinstance(schema, Mapping) else None


def _describe(expected: Any) -> str:
    if not isinstance(expected, Mapping) or _is_plain_object(expected):
        return show(expected)
    if "$any_of" in expected:
        return listing(map(_describe, expected["$any_of"]), 4, " or ") or "it to be left out"
    if "$regex" in expected:
        return f"text matching {show(expected['$regex'])}"
    if "$approx" in expected:
        return f"{expected['$approx']} ± {expected.get('$tolerance', _DEFAULT_TOLERANCE)}"
    return "any value"


def _check(expected: Any, path: str, depth: int) -> None:
    if depth > _DEEPEST:
        raise ValueError(f"expected arguments are nested more than {_DEEPEST} deep")
    if isinstance(expected, list | tuple):
        for i, item in enumerate(expected):
            _check(item, f"{path}[{i}]", depth + 1)
    elif isinstance(expected, Mapping):
        if fault := _fault(expected):
            raise ValueError(f"{path or 'arguments'}: {fault}")
        for key, item in expected.items():
            _check(item, f"{path}.{key}" if path else str(key), depth + 1)


def _fault(matcher: Mapping[str, Any]) -> str | None:
    if _is_plain_object(matcher):
        # Other keys with a dollar sign are data, such as a MongoDB filter's $gt.
        for key in matcher:
            if str(key)[:1] == "$" and (near := get_close_matches(key.lower(), _KEYS, 1, 0.8)):
                return f"{key} is not a matcher; did you mean {near[0]}?"
        return None
    kinds = [kind for kind in _MATCHERS if kind in matcher]
    if len(kinds) != 1:
        return f"a matcher takes exactly one of {', '.join(_MATCHERS)}"
    kind, value = kinds[0], matcher[kinds[0]]
    allowed = {kind, "$optional", "$tolerance"} if kind == "$approx" else {kind, "$optional"}
    if strays := [str(key) for key in matcher if key not in allowed]:
        return f"{kind} does not take {listing(strays)}"
    if not isinstance(matcher.get("$optional", False), bool):
        return "$optional must be true or false"
    if kind == "$any_of" and not isinstance(value, list | tuple):
        return f"$any_of must be a list, not {show(value)}"
    if kind == "$any" and value is not True:
        return f"$any must be true, not {show(value)}"
    if kind == "$approx":
        tolerance = matcher.get("$tolerance", 0)
        if not _is_finite(value):
            return f"$approx must be a number, not {show(value)}"
        if not _is_finite(tolerance) or tolerance < 0:
            return f"$tolerance must be a number that is not negative, not {show(tolerance)}"
    if kind == "$regex":
        if not isinstance(value, str):
            return f"$regex must be a string, not {show(value)}"
        try:
            patterns.compile_pattern(value)
        except ValueError as error:
            return f"$regex {error}"
    return None


def _is_finite(value: Any) -> bool:
    try:
        return is_number(value) and math.isfinite(value)
    except OverflowError:
        return False
