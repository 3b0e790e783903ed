"""Providers' built-in tools. A hosted one is run by the provider, inside the model call."""

import re
from typing import Any

from spanscore.traces.jsontext import first
from spanscore.traces.model import Tool, ToolCall

RESULT_ENDINGS = ("_tool_result", "_call_output", "server_tool_call_response")
RESULT_KEYS = ("code_execution_result", "codeExecutionResult")

_HOSTED = {"web_search", "file_search", "code_interpreter", "image_generation", "tool_search"}
_HOSTED |= {"x_search", "mcp"}
# OpenAI defines these, and the application runs them.
_LOCAL = {"computer", "local_shell", "shell", "apply_patch"}
_ITEM_TYPES = {f"{name}_call": name for name in _HOSTED | _LOCAL}
_NAMED_TYPES = ("server_tool_use", "server_tool_call", "mcp_tool_use", "mcp_call")
_REQUEST_KEYS = ("action", "operation", "arguments")
_ID_PREFIXES = ("srvtoolu_", "mcptoolu_")
_VERSION = re.compile(r"(_use)?(_preview)?(_\d{4}_?\d\d_?\d\d)?$")
_ANTHROPIC_TYPES = ("web_search_", "web_fetch_", "code_execution_", "tool_search_tool_")
# Gemini offers each under a key of its own, in either spelling.
_GEMINI = {
    key: name
    for name in ("google_search", "code_execution", "url_context", "google_maps", "file_search")
    for key in (name, re.sub("_(.)", lambda letter: letter[1].upper(), name))
}


def request_in(part: dict[str, Any]) -> tuple[Any, Any] | None:
    """The name and arguments, if `part` calls a built-in tool."""
    kind = part.get("type")
    if kind in _NAMED_TYPES:
        details = part.get("server_tool_call")
        if isinstance(details, dict):
            arguments = {key: value for key, value in details.items() if key != "type"}
            return part.get("name") or details.get("type"), arguments.get("arguments", arguments)
        return part.get("name"), first(part, "arguments", "args", "input")
    if isinstance(kind, str) and kind in _ITEM_TYPES:
        given = {key: part[key] for key in ("queries", "code") if part.get(key)}
        return _ITEM_TYPES[kind], first(part, *_REQUEST_KEYS) or given or None
    code = first(part, "executable_code", "executableCode")
    return ("code_execution", code) if isinstance(code, dict) else None


def mark_call(call: ToolCall, part: dict[str, Any], *, is_built_in: bool) -> None:
    """Tracers that flatten a reply keep only the item's type, as its name, and its id."""
    if is_built_in or call.name in _ITEM_TYPES:
        call.name = _ITEM_TYPES.get(call.name, call.name)
        call.hosted = part.get("type") in _NAMED_TYPES or call.name not in _LOCAL
        call.hosted &= part.get("execution") != "client"
    elif first(part, "providerExecuted", "builtin") or (call.id or "").startswith(_ID_PREFIXES):
        call.hosted = True


def result_within(item: dict[str, Any]) -> dict[str, Any] | None:
    """In OpenAI's Responses API, a hosted call's own item holds what became of it."""
    if str(item.get("type")) not in _ITEM_TYPES:
        return None
    if item.get("error") or item.get("status") == "failed":
        return {"id": item.get("id"), "is_error": True, "result": item.get("error") or "failed"}
    result = first(item, "results", "outputs", "output")
    return None if result is None else {"id": item.get("id"), "result": result}


def without_encrypted(result: Any) -> tuple[Any, bool]:
    """Anthropic records a search's titles, and its pages only as cipher text."""
    key = "encrypted_content"
    hits = first(result, "content", "result") if isinstance(result, dict) else result
    if not (
        isinstance(hits, list) and hits and all(isinstance(h, dict) and key in h for h in hits)
    ):
        return result, False
    return [{name: value for name, value in hit.items() if name != key} for hit in hits], True


def offered_in(definition: dict[str, Any]) -> list[Tool]:
    """The built-in tools in one definition, under the names that their calls get."""
    kind, name = definition.get("type"), definition.get("name")
    if kind == "function" or (kind is None and name):
        return []
    if not isinstance(kind, str):
        given = (key for key in definition if key in _GEMINI and definition[key] is not None)
        return [Tool(_GEMINI[key], hosted=True) for key in given]
    if isinstance(name, str):
        is_hosted = kind.startswith(("provider", *_ANTHROPIC_TYPES)) or kind in _HOSTED
        return [Tool(name, hosted=True)] if is_hosted else []
    if kind in ("mcp", "mcp_toolset"):
        label = first(definition, "server_label", "mcp_server_name") or kind
        return [Tool(str(label), hosted=True)]
    name = _VERSION.sub("", kind, count=1)
    return [Tool(name, hosted=name in _HOSTED)] if name in _HOSTED | _LOCAL else []
