"""Checks a value against a JSON Schema that came from a user or a sender."""

import json
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from spanscore.evaluators import patterns
from spanscore.evaluators.calls.dialects import standardise
from spanscore.evaluators.calls.matchers import is_number
from spanscore.evaluators.explanations import listing, shorten, show
from spanscore.util.text_cache import remembered

if TYPE_CHECKING:
    from jsonschema import ValidationError

SCHEMA_SECONDS = 2.0
_MOST_ERRORS = 20
_DEEPEST = 100
_spelled = json.JSONEncoder(default=str).encode

_Errors = Iterator["ValidationError"]
_Keyword = Callable[[Any, Any, Any, Any], _Errors]


@dataclass(slots=True)
class _Check:
    deadline: float
    depth: int = 0
    # Part of the schema could not be applied, and was taken to accept anything.
    partial: bool = False


_current: ContextVar[_Check] = ContextVar("schema check")


def schema_errors(value: Any, schema: Any) -> list[str]:
    """What is wrong with `value`, each fault with its place.

    Parts of the schema that are broken, or behind a `$ref` to another document, accept anything:
    nothing is fetched. Raises TimeoutError after SCHEMA_SECONDS.
    """
    try:
        validator = _validator(_spelled(schema))
    except (RecursionError, ValueError, TypeError):
        return []
    check = _Check(time.thread_time() + SCHEMA_SECONDS)
    _current.set(check)
    errors = list(islice(validator.iter_errors(value), _MOST_ERRORS))
    if check.partial:
        # These fail a value for matching, which a part that accepts anything always does.
        errors = [e for e in errors if not {"not", "oneOf", "then"} & set(e.schema_path)]
    return list(dict.fromkeys(_explain(error) for error in errors))


@remembered(2_000_000)
def _validator(spelling: str) -> Any:
    from referencing import Registry

    schema = json.loads(spelling)
    # An empty registry retrieves nothing; jsonschema's default one would use the network.
    return _validator_class('"patternProperties"' in spelling)(
        standardise(schema), registry=Registry()
    )


@cache
def _validator_class(has_pattern_properties: bool) -> Any:
    from jsonschema import Draft202012Validator, validators

    keywords: dict[str, Any] = {
        **Draft202012Validator.VALIDATORS,
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        "uniqueItems": _unique_items,
        "multipleOf": _multiple_of,
    }
    if has_pattern_properties:
        # The stock keyword would run those patterns with no time limit.
        keywords["unevaluatedProperties"] = lambda *_: iter(())
    guarded = {name: _guarded(keyword) for name, keyword in keywords.items()}
    return validators.extend(Draft202012Validator, guarded)  # type: ignore[no-untyped-call]


def _guarded(keyword: _Keyword) -> _Keyword:
    def apply(validator: Any, setting: Any, value: Any, schema: Any) -> _Errors:
        check = _in_time()
        if value is None and schema.get("nullable"):
            return iter(())
        errors: list[ValidationError] = []
        check.depth += 1
        try:
            if check.depth > _DEEPEST:
                raise RecursionError
            errors += islice(keyword(validator, setting, value, schema) or (), _MOST_ERRORS)
        except TimeoutError:
            raise
        except Exception:
            check.partial = True
        finally:
            check.depth -= 1
        return iter(errors)

    return apply


def _in_time() -> _Check:
    check = _current.get()
    if time.thread_time() > check.deadline:
        raise TimeoutError(f"checking the schema took over {SCHEMA_SECONDS:g} s")
    return check


def _search(pattern: str, text: str) -> bool:
    _in_time()
    return patterns.search(pattern, text)


def _error(message: str, **details: Any) -> "ValidationError":
    from jsonschema import ValidationError

    return ValidationError(message, **details)


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> _Errors:
    if isinstance(value, str) and not _search(pattern, value):
        yield _error(f"expected text matching {show(pattern)}, got {show(value)}")


def _pattern_properties(validator: Any, parts: Any, value: Any, schema: Any) -> _Errors:
    for key in value if isinstance(value, dict) else ():
        for pattern, part in parts.items():
            if _search(pattern, key):
                yield from validator.descend(value[key], part, path=key)


def _additional_properties(validator: Any, part: Any, value: Any, schema: Any) -> _Errors:
    for key in value if isinstance(value, dict) else ():
        if key in schema.get("properties", ()):
            continue
        if any(_search(pattern, key) for pattern in schema.get("patternProperties", ())):
            continue
        if part is False:
            yield _error("the schema has no such property", path=[key])
        else:
            yield from validator.descend(value[key], part, path=key)


def _unique_items(validator: Any, unique: Any, value: Any, schema: Any) -> _Errors:
    # The stock keyword compares every pair of objects.
    if unique and isinstance(value, list) and len(set(map(_hashable, value))) < len(value):
        yield _error(f"expected no repeated items, got {show(value)}")


def _hashable(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return (bool, value) if isinstance(value, bool) else value


def _multiple_of(validator: Any, step: Any, value: Any, schema: Any) -> _Errors:
    # The stock keyword divides in binary, where 19.99 is no multiple of 0.01.
    from fractions import Fraction

    if is_number(value) and Fraction(str(value)) % Fraction(str(step)):
        yield _error(f"expected a multiple of {step}, got {value}")


def _explain(error: "ValidationError") -> str:
    if error.validator in ("anyOf", "oneOf") and error.context:
        # The branch that has the value's type says most.
        fitting = [e for e in error.context if e.validator != "type" or e.relative_path]
        if fitting:
            return _explain(fitting[0])
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.absolute_path)
    path = shorten("".join(steps).removeprefix("."))
    fault = _fault(error)
    return f"{path}: {fault}" if path else fault


def _fault(error: "ValidationError") -> str:
    setting: Any = error.validator_value
    got = show(error.instance)
    match error.validator:
        case "type":
            return f"expected {' or '.join(setting)}, got {got}"
        case "anyOf" | "oneOf" if error.context:
            types: list[Any] = [branch.validator_value for branch in error.context]
            return f"expected {' or '.join(name for names in types for name in names)}, got {got}"
        case "enum":
            return f"expected one of {listing(map(show, setting), 8)}, got {got}"
        case "required":
            return shorten(error.message.replace("is a required property", "is required"), 160)
    return shorten(error.message.replace(repr(error.instance), got, 1), 200)


def properties_of(schema: Any) -> dict[str, dict[str, Any]]:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    if not isinstance(properties, dict):
        return {}
    return {name: part if isinstance(part, dict) else {} for name, part in properties.items()}


def required_of(schema: Any) -> list[str]:
    required = schema.get("required") if isinstance(schema, dict) else None
    return (
        [name for name in required if isinstance(name, str)] if isinstance(required, list) else []
    )
