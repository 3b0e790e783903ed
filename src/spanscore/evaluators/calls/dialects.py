"""Rewrites the schemas that tools really carry as JSON Schema 2020-12.

Drafts 4 to 7, OpenAPI's `nullable`, Gemini's upper-case types and Python's type names are
translated. A keyword that is malformed is dropped, so that it cannot fail a good value.
"""

from typing import Any

from spanscore.evaluators.calls.matchers import is_number

_TYPES = {
    **{
        name: name for name in ("string", "number", "integer", "boolean", "array", "object", "null")
    },
    **{"str": "string", "float": "number", "double": "number", "int": "integer"},
    **{"bool": "boolean", "list": "array", "tuple": "array", "dict": "object"},
}
_HOLDS_SCHEMA = {
    *("items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"),
    *("unevaluatedItems", "unevaluatedProperties"),
}
_HOLDS_LIST = {"allOf", "anyOf", "oneOf", "prefixItems"}
_HOLDS_MAP = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_HOLDS_NUMBER = {
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength"),
    *("maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
}
_RENAMED = {"any_of": "anyOf", "additional_properties": "additionalProperties"}


def standardise(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema if isinstance(schema, bool) else True
    schema = _modernise(schema)
    standard: dict[str, Any] = {}
    for key, value in schema.items():
        if key in _HOLDS_SCHEMA:
            standard[key] = standardise(value)
        elif key in _HOLDS_LIST:
            if isinstance(value, list) and value:
                standard[key] = [standardise(part) for part in value]
        elif key in _HOLDS_MAP:
            if isinstance(value, dict):
                standard[key] = {name: standardise(part) for name, part in value.items()}
        elif key == "type":
            given = value if isinstance(value, list) else [value]
            names = [_TYPES.get(str(name).lower()) for name in given]
            if names and all(names):
                standard[key] = names
        elif _is_well_formed(key, value):
            standard[key] = value
    # Gemini spells the members of a numeric enum as strings.
    if "enum" in standard and {"integer", "number"} & set(standard.get("type", ())):
        standard["enum"] = [*standard["enum"], *_numbers(standard["enum"])]
    if schema.get("nullable") is True or schema.get("default", ...) is None:
        standard["nullable"] = True
    return standard


def _modernise(schema: dict[str, Any]) -> dict[str, Any]:
    schema = {_RENAMED.get(key, key): value for key, value in schema.items()}
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema["items"]
        schema["items"] = schema.pop("additionalItems", True)
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if schema.get(exclusive) is True:
            schema[exclusive] = schema.pop(bound, None)
    if isinstance(dependencies := schema.pop("dependencies", None), dict):
        for keyword, kind in (("dependentRequired", list), ("dependentSchemas", dict)):
            schema[keyword] = {k: v for k, v in dependencies.items() if isinstance(v, kind)}
    return schema


def _is_well_formed(key: str, value: Any) -> bool:
    if key in _HOLDS_NUMBER:
        return is_number(value)
    if key == "required":
        return isinstance(value, list) and all(isinstance(name, str) for name in value)
    if key == "enum":
        return isinstance(value, list) and bool(value)
    if key in ("pattern", "$ref", "$dynamicRef", "$id", "$anchor"):
        return isinstance(value, str)
    # With $schema, jsonschema would switch to a stock validator that has no time limit.
    return key not in ("$schema", "nullable")


def _numbers(members: list[Any]) -> list[int]:
    return [int(m) for m in members if isinstance(m, str) and m.removeprefix("-").isdecimal()]
