"""The output is JSON, and of the right shape."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from spanscore.evaluators.calls.schema import schema_errors
from spanscore.evaluators.checks.common import code_blocks, verdict
from spanscore.evaluators.explanations import listing, shorten
from spanscore.evaluators.runner import Evaluator
from spanscore.traces.outcomes import Failed, Outcome, Skipped


def valid_json(*, schema: dict[str, Any] | str | None = None) -> Evaluator:
    """`schema` is a JSON Schema: a table, its JSON text, or the path of a file that holds it."""
    shape = _load(schema) if isinstance(schema, str) else schema
    schema_fault = cache(lambda: None if shape is None else _fault_in(shape))
    own = tuple(name.rpartition("/")[2] for name in _values_of("$id", shape))
    documents = (reference.partition("#")[0] for reference in _values_of("$ref", shape))
    unread = [document for document in documents if document and not document.endswith(own)]

    def evaluate(output: Any) -> Outcome:
        if fault := schema_fault():
            return Failed(f"The schema is not valid: {fault}")
        try:
            text = (
                code_blocks(output, "json")[-1] if isinstance(output, str) else json.dumps(output)
            )
            value = json.loads(text, parse_constant=_refuse)
        except (ValueError, TypeError) as error:
            return verdict(False, f"The output is not JSON: {shorten(str(error), 160)}.")
        if shape is None:
            return verdict(True, "The output is JSON.")
        if errors := schema_errors(value, shape):
            return verdict(False, f"The JSON breaks the schema: {listing(errors, separator='; ')}.")
        if unread:
            return Skipped(f"The schema refers to {shorten(unread[0])}, which is never fetched.")
        return verdict(True, "The output is JSON that fits the schema.")

    return evaluate


def _values_of(keyword: str, schema: Any) -> Iterator[str]:
    if isinstance(schema, dict) and isinstance(schema.get(keyword), str):
        yield schema[keyword]
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from _values_of(keyword, part)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")


def _load(schema: str) -> Any:
    try:
        inline = schema.lstrip().startswith("{")
        loaded = json.loads(schema if inline else Path(schema).expanduser().read_bytes())
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read the schema {shorten(schema)!r}: {error}") from None
    if not isinstance(loaded, dict):
        raise ValueError(f"the schema {shorten(schema)!r} is not a JSON object")
    return loaded


def _fault_in(schema: dict[str, Any]) -> str | None:
    """A misspelt type would otherwise accept every output."""
    from jsonschema import SchemaError, validators

    try:
        validators.validator_for(schema).check_schema(schema)
    except SchemaError as error:
        return f"{shorten(error.message, 160)}, at {error.json_path}."
    return None
