"""The parts of a message: text, calls and results, and those that are not read."""

from typing import Any

from spanscore.traces.jsontext import as_text, decode, first
from spanscore.traces.model import Message, ToolCall
from spanscore.traces.shapes import hosted
from spanscore.traces.shapes.printed import read_printed

_CALL_TYPES = {"tool_call", "tool-call", "tool_use", "function_call", "function"}
_CALL_TYPES |= {"custom_tool_call", "invalid_tool_call"}
_CALL_KEYS = ("toolUse", "functionCall", "function_call", "tool_call")
_RESULT_TYPES = {"tool_call_response", "tool-result", "tool_result", "tool-error"}
_RESULT_KEYS = ("toolResult", "functionResponse", "function_response")
_ID_KEYS = ("call_id", "toolCallId", "toolUseId", "tool_use_id", "tool_call_id", "id")
_TEXT_TYPES = {None, "text", "input_text", "output_text", "refusal"}
_BESIDE_TEXT = {"thought", "thought_signature", "thoughtSignature"}
# Each is a part's type, or for Gemini and Bedrock its key.
_THOUGHTS = {"reasoning", "thinking", "redacted_thinking", "reasoning_content", "reasoningContent"}
_THOUGHTS |= {"thought", "thought_signature", "thoughtSignature"}
_MARKERS = {"cachePoint", "cache_point", "step-start", "mcp_list_tools"}
_MEDIA = {"image", "image_url", "input_image", "audio", "input_audio", "file", "input_file"}
_MEDIA |= {"document", "blob", "uri", "inline_data", "inlineData", "file_data", "fileData"}
_SILENT = _THOUGHTS | _MARKERS
_UNSPOKEN = _SILENT | _MEDIA | {"compaction", "item_reference"}


def read_parts(parts: list[Any], message: Message) -> list[Message]:
    """Tool results become messages of their own, whichever role the API files them under."""
    results, text, joint = [], "", "\n"
    # A call may be listed beside the content and again inside it.
    listed = bool(message.tool_calls)
    for part in parts:
        if isinstance(part, str) or is_text_part(part):
            piece = part if isinstance(part, str) else _text_of(part)
            # Anthropic breaks a sentence into parts where a citation begins and ends.
            cited = isinstance(part, dict) and part.get("citations")
            if piece and not _spells_part(piece):
                text += piece if cited or not text else joint + piece
                joint = "" if cited else "\n"
        elif not isinstance(part, dict):
            continue
        elif result := result_in(part):
            results.append(read_result_part(result))
        elif request := _call_in(part):
            if (call := read_call(request)) and (not listed or _is_new(call, message)):
                message.tool_calls.append(call)
                if outcome := hosted.result_within(request):
                    results.append(read_result_part(outcome))
        elif _type(part) == "compaction":
            # Its summary, where that is not encrypted, stands for the turns that it replaced.
            results.append(Message("system", as_text(part.get("content") or ""), partial=True))
        elif not _is_silent(part):
            message.partial = True
    message.text = text
    if message.tool_calls:
        message.role = "assistant"
        return [message, *results]
    return results if results and not (text or message.partial) else [*results, message]


def read_call(part: dict[str, Any]) -> ToolCall | None:
    inner = first(part, "function", "custom")
    function = inner if inner and isinstance(inner, dict) else part
    built_in = hosted.request_in(part)
    name, arguments = built_in or (
        first(function, "name", "toolName"),
        # A block that was streamed keeps its empty `input`.
        first(function, "partial_json", "arguments", "args", "input"),
    )
    if not isinstance(name, str) or not name:
        return None
    call = ToolCall(name, read_arguments(arguments), _id(part))
    hosted.mark_call(call, part, is_built_in=bool(built_in))
    return call


def read_arguments(value: Any) -> Any:
    """An empty string is how some models write "no arguments"."""
    return {} if value == "" else decode(decode(value))


def read_result_part(part: dict[str, Any]) -> Message:
    keys = ("response", "result", "output", "content", "server_tool_call_response", "error")
    given = first(part, *keys)
    failed = (
        bool(first(part, "is_error", "isError"))
        or part.get("status") == "error"
        or _type(part) == "tool-error"
        or (
            isinstance(given, dict) and "error" in (_type(given) or "").replace("-", "_").split("_")
        )
    )
    result, encrypted = hosted.without_encrypted(read_result(given))
    text = "" if result is None else as_text(result)
    return Message("tool", text, [], _id(part), failed, encrypted or _holds_media(result))


def read_result(value: Any) -> Any:
    """What a tool returned, without the wrapping that frameworks put around it."""
    value = decode(value)
    if isinstance(value, str):
        printed = read_printed(value)
        is_message = isinstance(printed, dict) and "tool_call_id" in printed
        value = printed if printed and (is_message or value[0] in "[{") else value
    if isinstance(value, list) and value and all(map(is_text_part, value)):
        return decode("\n".join(_text_of(part) for part in value))
    if isinstance(value, list) and len(value) == 1 and keys_of(value[0]) == {"json"}:
        return value[0]["json"]
    if not isinstance(value, dict):
        return value
    if "raw_output" in value:
        return read_result(value["raw_output"])
    if value.keys() == {"type", "value"}:
        return decode(value["value"])
    if {key for key, item in value.items() if item is not None} == {"id", "name", "response"}:
        return read_result(value["response"])
    if value.keys() == {"output", "kwargs"}:
        return read_result(value["output"])
    message = without_class(value)
    if "tool_call_id" in message and "content" in message:
        return read_result(message["content"])
    return value


def without_class(value: dict[str, Any]) -> dict[str, Any]:
    """LangChain serialises a message as `{lc, kwargs}` or as `{type, data}`."""
    inner = value.get("kwargs") if "lc" in value else None
    if isinstance(inner, dict) and isinstance(path := value.get("id"), list) and path:
        # In JavaScript, only the class's name gives the role.
        inner = {"type": path[-1], **inner}
    if value.keys() == {"type", "data"}:
        inner = {"type": value["type"], **value["data"]} if keys_of(value["data"]) else None
    return inner if isinstance(inner, dict) else value


def result_in(part: Any) -> dict[str, Any] | None:
    if not isinstance(part, dict):
        return None
    kind = _type(part)
    if kind and (kind in _RESULT_TYPES or kind.endswith(hosted.RESULT_ENDINGS)):
        return part
    inner = first(part, *_RESULT_KEYS, *hosted.RESULT_KEYS)
    return inner if isinstance(inner, dict) else None


def is_part(part: Any) -> bool:
    if not isinstance(part, dict) or "role" in part:
        return False
    unspoken = _type(part) in _UNSPOKEN or "thought" in part
    return unspoken or bool(is_text_part(part) or _call_in(part) or result_in(part))


def is_text_part(part: Any) -> bool:
    if not isinstance(part, dict) or part.get("thought") or _type(part) not in _TEXT_TYPES:
        return False
    if _type(part) is None:
        # Without a type, only Bedrock's and Gemini's lone `text` is a part.
        return {key for key, value in part.items() if value is not None} - _BESIDE_TEXT == {"text"}
    return isinstance(first(part, "text", "content", "refusal"), str)


def is_wordless(part: Any) -> bool:
    """Whether a part was recorded, and says nothing to the user."""
    if isinstance(part, str):
        return not part.strip()
    if is_text_part(part):
        return not _text_of(part).strip()
    return isinstance(part, dict) and _is_silent(part)


def keys_of(value: Any) -> set[str]:
    return set(value) if isinstance(value, dict) else set()


def _is_silent(part: dict[str, Any]) -> bool:
    return _type(part) in _SILENT or (_type(part) is None and any(map(part.get, _SILENT)))


def _is_new(call: ToolCall, message: Message) -> bool:
    return call.hosted and all(call.id != listed.id for listed in message.tool_calls)


def _holds_media(result: Any) -> bool:
    return isinstance(result, list) and any(
        isinstance(part, dict) and _type(part) in _MEDIA for part in result
    )


def _spells_part(text: str) -> bool:
    """OpenLLMetry writes the parts that it does not know as JSON text."""
    part = decode(text) if text.startswith("{") else None
    unknown = {*_THOUGHTS, "function_call", "tool_use"}
    return isinstance(part, dict) and "id" in part and _type(part) in unknown


def _call_in(part: dict[str, Any]) -> dict[str, Any] | None:
    if "role" in part:
        return None
    if _type(part) in _CALL_TYPES or "toolName" in part or hosted.request_in(part):
        return part
    inner = first(part, *_CALL_KEYS)
    return inner if isinstance(inner, dict) else None


def _id(part: dict[str, Any]) -> str | None:
    found = first(part, *_ID_KEYS)
    return found if isinstance(found, str) and found else None


def _text_of(part: dict[str, Any]) -> str:
    return as_text(first(part, "text", "content", "refusal"))


def _type(part: dict[str, Any]) -> str | None:
    if (kind := part.get("type")) is None:
        kind = part.get("block_type")
    return None if kind is None else str(kind)
