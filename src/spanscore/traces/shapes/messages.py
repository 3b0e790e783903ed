"""Messages in the shapes of OpenAI chat and Responses, Anthropic, Gemini, Bedrock, GenAI parts,
Vercel and LangChain, alone or inside a whole request or response."""

from typing import Any

from spanscore.traces.jsontext import as_text, decode, first
from spanscore.traces.model import Message, ToolCall

_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "aimessagechunk": "assistant",
    "model": "assistant",
    "tool-call": "assistant",
    "tool": "tool",
    "function": "tool",
    "tool-response": "tool",
}
_SPEAKERS = ("system", "user", "assistant")
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
_ENVELOPE_KEYS = ("messages", "contents", "message", "input", "output", "prompt")
_ALTERNATIVES_KEYS = ("choices", "candidates", "generations")
_CALL_TYPES = {"tool_call", "tool-call", "tool_use", "function_call", "function", "mcp_call"}
_CALL_KEYS = ("toolUse", "functionCall", "function_call", "tool_call")
_RESULT_TYPES = {"tool_call_response", "tool-result", "tool_result", "function_call_output"}
_RESULT_KEYS = ("toolResult", "functionResponse", "function_response")
_ID_KEYS = ("call_id", "toolCallId", "toolUseId", "tool_use_id", "tool_call_id", "id")
_TEXT_TYPES = {None, "text", "input_text", "output_text", "refusal"}
_THOUGHT_TYPES = {"reasoning", "thinking"}
# As a part's type, or for Gemini and Bedrock as its key.
_MEDIA = {"image", "image_url", "input_image", "audio", "input_audio", "file", "input_file"}
_MEDIA |= {"document", "blob", "uri", "inline_data", "inlineData", "file_data", "fileData"}
# Google ADK shows an agent what other agents did as if the user had said it.
_OTHER_AGENTS_TURN = ("For context:\n[", "For context: below is a transcript of what another agent")


def read_messages(value: Any, role: str = "user") -> list[Message]:
    """The messages in `value`. Bare text and parts belong to `role`; other shapes give none."""
    if isinstance(value, str):
        decoded = decode(value)
        found = [] if isinstance(decoded, str) else read_messages(decoded, role)
        return found or [Message(role, decoded if isinstance(decoded, str) else value)]
    if isinstance(value, dict):
        return _from_object(value, role)
    if not isinstance(value, list):
        return []
    if all(map(_is_part, value)):
        return _from_parts(value, Message(role)) if value else []
    if all(map(_is_choice, value)):
        value = value[:1]
    return [m for item in value if not isinstance(item, str) for m in read_messages(item, role)]


def read_reply(value: Any) -> Message | None:
    """What a model said in one call, which some APIs spread over several messages."""
    said = [m for m in read_messages(value, "assistant") if m.role == "assistant"]
    if not said:
        return None
    text = "\n".join(message.text for message in said if message.text)
    return Message("assistant", text, [call for message in said for call in message.tool_calls])


def read_arguments(value: Any) -> Any:
    """An empty string is how some models write "no arguments"."""
    return {} if value == "" else decode(decode(value))


def read_result(value: Any) -> Any:
    """What a tool returned, without the wrapping that frameworks put around it."""
    value = decode(value)
    if isinstance(value, list) and value and all(map(_is_text_part, value)):
        return decode("\n".join(_text_of(part) for part in value))
    if isinstance(value, list) and len(value) == 1 and _keys(value[0]) == {"json"}:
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
    message = _unwrapped(value)
    if "tool_call_id" in message and "content" in message:
        return read_result(message["content"])
    return value


def _from_object(value: dict[str, Any], role: str) -> list[Message]:
    if plain := _plain_message(value):
        return [plain]
    value = _unwrapped(value)
    if "messages" not in value and _is_part(value):
        return _from_parts([value], Message(role))
    named = _ROLES.get(str(value.get("role") or value.get("type")).lower())
    if "parts" in _keys(value.get("content")) and named != "tool":
        # Gemini's message, inside a log record or a response.
        return _from_object(value["content"], named or role)
    if named or "parts" in value or "tool_calls" in value:
        return _from_message(value, named or role)
    for key in _ALTERNATIVES_KEYS:
        if isinstance(choices := value.get(key), list) and choices:
            return _from_choice(choices[0])
    for key in _ENVELOPE_KEYS:
        inner = value.get(key)
        # Under most keys a string is an application's own data, not a message.
        bare_prompt = key == "prompt" or (key == "input" and "model" in value)
        if (bare_prompt or not isinstance(inner, str)) and (found := read_messages(inner, role)):
            return (_system_prompt(value) if role == "user" else []) + found
    return []


def _plain_message(value: dict[str, Any]) -> Message | None:
    """A shortcut for the commonest shape: a role and text that can be nothing else."""
    role, text = value.get("role"), value.get("content")
    if len(value) != 2 or role not in _SPEAKERS or not isinstance(text, str):
        return None
    return None if text.startswith(("[", "{", *_OTHER_AGENTS_TURN)) else Message(role, text)


def _from_choice(choice: Any) -> list[Message]:
    if isinstance(choice, list) and choice:
        choice = choice[0]
    if not isinstance(choice, dict):
        return []
    return read_messages(first(choice, "message", "content", "delta", "text"), "assistant")


def _system_prompt(request: dict[str, Any]) -> list[Message]:
    config = request.get("config")
    prompt = first(request, *_SYSTEM_KEYS) or (
        first(config, *_SYSTEM_KEYS) if isinstance(config, dict) else None
    )
    return [Message("system", message.text) for message in read_messages(prompt, "system")]


def _unwrapped(value: dict[str, Any]) -> dict[str, Any]:
    """LangChain serialises a message as `{lc, kwargs}` or as `{type, data}`."""
    inner = value.get("kwargs") if "lc" in value else None
    if value.keys() == {"type", "data"}:
        inner = {"type": value["type"], **value["data"]} if _keys(value["data"]) else None
    return inner if isinstance(inner, dict) else value


def _from_message(value: dict[str, Any], role: str) -> list[Message]:
    content = first(value, "parts", "content", "blocks", "refusal")
    if isinstance(content, str):
        # Some tracers put a list of parts into the string.
        decoded = decode(content) if content.startswith("[") else None
        if isinstance(decoded, list) and decoded and all(map(_is_part, decoded)):
            content = decoded
    parts = content if isinstance(content, list) else [content]
    if role == "tool" and not any(map(_result_in, parts)):
        return [_result({**value, "content": content})]
    message = Message(role)
    listed = decode(value.get("tool_calls")) or [value.get("function_call")]
    if isinstance(listed, list):
        message.tool_calls = [c for item in listed if _keys(item) and (c := _call(item))]
    return _from_parts(parts, message)


def _from_parts(parts: list[Any], message: Message) -> list[Message]:
    """Tool results become messages of their own, whichever role the API files them under."""
    results, texts = [], []
    # A call may be listed beside the content and again inside it.
    listed = bool(message.tool_calls)
    for part in parts:
        if isinstance(part, str):
            texts.append(part)
        elif result := _result_in(part):
            results.append(_result(result))
        elif request := _call_in(part):
            if not listed and (call := _call(request)):
                message.tool_calls.append(call)
        elif _is_text_part(part):
            texts.append(_text_of(part))
        elif isinstance(part, dict) and (_type(part) in _MEDIA or first(part, *_MEDIA)):
            message.has_media = True
    message.text = "\n".join(text for text in texts if text and not _spells_part(text))
    if message.role == "user" and message.text.startswith(_OTHER_AGENTS_TURN):
        message.role = "system"
    if message.tool_calls:
        message.role = "assistant"
        return [message, *results]
    return results if results and not message.text else [*results, message]


def _spells_part(text: str) -> bool:
    """OpenLLMetry writes the parts that it does not know as JSON text."""
    part = decode(text) if text.startswith("{") else None
    unknown = {*_THOUGHT_TYPES, "function_call", "tool_use"}
    return isinstance(part, dict) and "id" in part and _type(part) in unknown


def _call(part: dict[str, Any]) -> ToolCall | None:
    function = part["function"] if _keys(part.get("function")) else part
    name = first(function, "name", "toolName")
    if not isinstance(name, str) or not name:
        return None
    # A block that was streamed keeps its empty `input`.
    arguments = read_arguments(first(function, "partial_json", "arguments", "args", "input"))
    return ToolCall(name, arguments, _id(part))


def _result(part: dict[str, Any]) -> Message:
    result = read_result(first(part, "response", "result", "output", "content"))
    failed = bool(first(part, "is_error", "isError")) or part.get("status") == "error"
    return Message("tool", "" if result is None else as_text(result), [], _id(part), failed)


def _id(part: dict[str, Any]) -> str | None:
    found = first(part, *_ID_KEYS)
    return found if isinstance(found, str) and found else None


def _call_in(part: Any) -> dict[str, Any] | None:
    if not isinstance(part, dict) or "role" in part:
        return None
    if _type(part) in _CALL_TYPES or "toolName" in part:
        return part
    inner = first(part, *_CALL_KEYS)
    return inner if isinstance(inner, dict) else None


def _result_in(part: Any) -> dict[str, Any] | None:
    if not isinstance(part, dict):
        return None
    inner = part if _type(part) in _RESULT_TYPES else first(part, *_RESULT_KEYS)
    return inner if isinstance(inner, dict) else None


def _is_choice(item: Any) -> bool:
    return isinstance(item, dict) and "index" in item and "message" in item


def _is_part(part: Any) -> bool:
    if not isinstance(part, dict) or "role" in part:
        return False
    unspoken = _type(part) in _THOUGHT_TYPES or _type(part) in _MEDIA or "thought" in part
    return unspoken or bool(_is_text_part(part) or _call_in(part) or _result_in(part))


def _is_text_part(part: Any) -> bool:
    if not isinstance(part, dict) or part.get("thought") or _type(part) not in _TEXT_TYPES:
        return False
    if _type(part) is None:
        # Without a type, only Bedrock's and Gemini's lone `text` is a part.
        given = {key for key, value in part.items() if value is not None}
        return given - {"thought_signature", "thoughtSignature"} == {"text"}
    return isinstance(first(part, "text", "content", "refusal"), str)


def _text_of(part: dict[str, Any]) -> str:
    return as_text(first(part, "text", "content", "refusal"))


def _type(part: dict[str, Any]) -> str | None:
    if (kind := part.get("type")) is None:
        kind = part.get("block_type")
    return None if kind is None else str(kind)


def _keys(value: Any) -> set[str]:
    return set(value) if isinstance(value, dict) else set()
