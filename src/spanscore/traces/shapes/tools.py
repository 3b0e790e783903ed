"""Tool definitions, and the arguments that a tool span records."""

from typing import Any

from spanscore.traces.cuts import cut_json
from spanscore.traces.jsontext import decode, first
from spanscore.traces.model import Tool
from spanscore.traces.repeats import each_once
from spanscore.traces.shapes import hosted
from spanscore.util.text_cache import remembered

_LIST_KEYS = (
    "tools",
    "functions",
    "function_tools",
    "function_declarations",
    "functionDeclarations",
)
_WRAPPER_KEYS = ("function", "toolSpec", "toolConfig", "config")
_HOLDER_KEYS = (*_LIST_KEYS, *_WRAPPER_KEYS)
_SCHEMA_KEYS = (
    "parameters",
    "input_schema",
    "inputSchema",
    "parameters_json_schema",
    "parametersJsonSchema",
)


def read_tools(value: Any) -> list[Tool]:
    """The tools in a list of definitions or names, or in a whole request."""
    if isinstance(value, str):
        # Copies, since assembly completes a tool from the rest of its trace.
        return [Tool(t.name, t.description, t.parameters, t.hosted, t.writes) for t in _kept(value)]
    return _tools_in(value)


def _tools_in(value: Any) -> list[Tool]:
    value = decode(value)
    if isinstance(value, str):
        # Of one definition that was cut, the name still holds. A cut list would lack some tools.
        if value.startswith("{") and (left := cut_json(value)):
            return [] if first(left, *_LIST_KEYS) else [Tool(t.name) for t in read_tools(left)]
        return [Tool(value)] if value and not value.startswith(("{", "[")) else []
    if isinstance(value, list):
        return [tool for tools in each_once(read_tools, value) for tool in tools]
    if not isinstance(value, dict):
        return []
    built_in = hosted.offered_in(value)
    for key in _HOLDER_KEYS:
        if key in value and isinstance(value[key], dict | list):
            return read_tools(value[key]) + built_in
    if built_in or not isinstance(name := value.get("name"), str):
        return built_in
    tool = define(name, value.get("description"), first(value, *_SCHEMA_KEYS))
    # MCP's annotations.
    if isinstance(hints := value.get("annotations"), dict):
        read_only = first(hints, "readOnlyHint", "read_only_hint")
        tool.writes = not read_only if isinstance(read_only, bool) else None
    return [tool]


# An agent offers the same definitions in every call of every trace.
_kept = remembered(500_000)(_tools_in)


def offered_in(request: Any) -> list[Tool]:
    if not isinstance(request, dict):
        return []
    return read_tools(first(request, *_LIST_KEYS, "toolConfig", "config"))


def define(name: str, description: Any, schema: Any) -> Tool:
    schema = decode(schema)
    if isinstance(schema, dict) and schema.keys() == {"json"}:
        schema = decode(schema["json"])
    if not isinstance(schema, dict):
        schema = None
    elif schema and "properties" not in schema and all(map(_is_property, schema.values())):
        # A tool span may list the properties alone.
        schema = {"type": "object", "properties": schema}
    return Tool(name, description if isinstance(description, str) else "", schema)


def unwrap_arguments(value: Any, tool: Tool | None = None) -> Any:
    """A decorator's `{args, kwargs}`. Positional values stay a list unless `tool` names them."""
    if not isinstance(value, dict):
        return value
    if "input_str" in value and "kwargs" in value:
        return first(value, "inputs", "input_str")
    named, positional = value.get("kwargs"), value.get("args")
    if not isinstance(named, dict) or (positional is None and len(value) > 1):
        return value
    if isinstance(positional, list) and positional:
        names = (tool.parameters or {}).get("properties") if tool else None
        if isinstance(names, dict) and len(positional) <= len(names):
            whole = isinstance(positional[0], dict) and positional[0].keys() <= names.keys()
            if not whole:
                return dict(zip(names, positional, strict=False)) | named
        if len(positional) == 1 and isinstance(positional[0], dict) and not named:
            return positional[0]
        return [*positional, *named.values()]
    return named


def _is_property(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("type"), str)
