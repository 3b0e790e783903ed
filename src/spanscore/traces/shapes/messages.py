"""Messages in the shapes of OpenAI chat and Responses, Anthropic, Gemini, Bedrock, GenAI parts,
Vercel and LangChain, alone or inside a whole request or response."""

from dataclasses import replace
from typing import Any

from spanscore.traces.jsontext import decode, first
from spanscore.traces.model import Message, ToolCall
from spanscore.traces.repeats import each_once
from spanscore.traces.shapes.parts import (
    is_part,
    is_wordless,
    keys_of,
    read_call,
    read_parts,
    read_result_part,
    result_in,
    without_class,
)
from spanscore.traces.shapes.printed import CLASS
from spanscore.traces.shapes.reasoning import without_reasoning

_NAMES_OF_ROLES = {
    "system": "system developer systemmessage",
    "user": "user human humanmessage usermessage",
    "assistant": "assistant ai model chatbot tool-call aimessage aimessagechunk assistantmessage",
    "tool": "tool function tool-response toolmessage",
}
ROLES = {name: role for role, names in _NAMES_OF_ROLES.items() for name in names.split()}
_SPEAKERS = ("system", "user", "assistant")
_PLAIN_PART = {"type", "content", "text"}
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
_CALL_LISTS = {"tool_calls", "toolCalls", "function_call"}
_ENVELOPE_KEYS = ("messages", "contents", "message", "input", "output", "prompt", "replies")
_ALTERNATIVES_KEYS = ("choices", "candidates", "generations")
_FINISH_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
_LENGTH_REASONS = {"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"}
# Beside a reply, each names sources that the provider looked up by itself.
_SOURCE_KEYS = ("annotations", "citations", "grounding_metadata", "groundingMetadata")
# Google ADK shows an agent what other agents did as if the user had said it.
_OTHER_AGENTS_TURN = ("For context:\n[", "For context: below is a transcript of what another agent")


def read_messages(value: Any, role: str = "user") -> list[Message]:
    """The messages in `value`. Bare text and parts belong to `role`; other shapes give none."""
    if isinstance(value, str):
        decoded = decode(value)
        found = [] if isinstance(decoded, str) else read_messages(decoded, role)
        text = decoded if isinstance(decoded, str) else value
        return found or [Message(role, text, blank=not text.strip())]
    if isinstance(value, dict):
        return _from_object(value, role)
    if not isinstance(value, list):
        return []
    if all(map(is_part, value)):
        return _from_parts(value, Message(role)) if value else []
    return _from_list(value[:1] if all(map(_is_choice, value)) else value, role)


def read_reply(value: Any) -> Message | None:
    """What a model said in one call, which some APIs spread over several messages."""
    return as_reply(read_messages(value, "assistant"))


def as_reply(messages: list[Message]) -> Message | None:
    said = [message for message in messages if message.role == "assistant"]
    if not said:
        return None
    reply = Message("assistant", cut=said[-1].cut)
    written = "\n".join(message.text for message in said if message.text)
    reply.text = without_reasoning(written)
    reply.tool_calls = [call for message in said for call in message.tool_calls]
    reply.partial = any(message.partial for message in messages)
    reply.blank = not (reply.tool_calls or reply.partial or reply.text.strip()) and (
        bool(written) or any(message.blank for message in said)
    )
    for message in messages:
        if message.role == "tool":
            waiting = (c for c in reply.tool_calls if c.hosted and c.result is None)
            if call := next((c for c in waiting if c.id == message.tool_call_id), None):
                take_result(call, message)
    return reply


def take_result(call: ToolCall, message: Message) -> None:
    call.result = decode(message.text) if message.text else None
    call.error = (message.text or "error") if message.failed else None
    call.cut = message.cut


def is_length_reason(reason: Any) -> bool:
    """Whether a model's reason for finishing is its limit on tokens."""
    reason = reason[0] if isinstance(reason, list) and reason else reason
    return isinstance(reason, str) and reason.rpartition(".")[2].lower() in _LENGTH_REASONS


def _from_list(items: list[Any], role: str) -> list[Message]:
    messages: list[Message] = []
    unread = False
    # Only prompts repeat, and a reply's calls must be its own, to be given their results.
    read = each_once(_from_item, items) if role == "user" else [_from_item(i, role) for i in items]
    for item, found in zip(items, read, strict=True):
        if not found and isinstance(item, dict):
            if _answers_a_call(item, messages):
                found = [read_result_part(item)]
            elif isinstance(item.get("role"), str) and item.get("content"):
                # A speaker of the application's own, such as another agent, gives context.
                found = _from_message(item, "system") if item["role"] != "reasoning" else []
            else:
                unread = True
        messages += found
    if unread and messages:
        messages[0] = replace(messages[0], partial=True)
    return messages


def _from_item(item: Any, role: str = "user") -> list[Message]:
    return [] if isinstance(item, str) else read_messages(item, role)


def _answers_a_call(item: dict[str, Any], before: list[Message]) -> bool:
    """Langfuse's JavaScript handler gives a tool's message the tool's name as its role."""
    asked = next((message for message in reversed(before) if message.role != "tool"), None)
    names = [call.name for call in asked.tool_calls] if asked else []
    return "content" in item and (item.get("role") in names or "tool_call_id" in item)


def _from_object(value: dict[str, Any], role: str) -> list[Message]:
    if plain := _plain_message(value):
        return [plain]
    value = without_class(value)
    found = _inside(value, role)
    if found and found[-1].role == "assistant":
        found[-1] = _with_ending(found[-1], value)
    return found


def _inside(value: dict[str, Any], role: str) -> list[Message]:
    if "messages" not in value and is_part(value):
        return _from_parts([value], Message(role))
    named = ROLES.get(str(value.get("role") or value.get("type") or value.get(CLASS)).lower())
    if not named and "source" in value and "models_usage" in value:
        # AutoGen names the agent that spoke, and lists its events among the messages.
        spoken = isinstance(value.get("content"), str) and "Event" not in str(value.get("type"))
        named = ("user" if value["source"] == "user" else "assistant") if spoken else None
    if "parts" in keys_of(value.get("content")) and named != "tool":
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


def _with_ending(message: Message, around: dict[str, Any]) -> Message:
    details = first(around, "response_metadata", "generation_info", "incomplete_details")
    reason = first(details, *_FINISH_KEYS, "reason") if isinstance(details, dict) else None
    if is_length_reason(reason or first(around, *_FINISH_KEYS)):
        message = replace(message, cut=True)
    return replace(message, partial=True) if any(map(around.get, _SOURCE_KEYS)) else message


def _plain_message(value: dict[str, Any]) -> Message | None:
    """A shortcut for the commonest shape: a role and text that can be nothing else."""
    role, text = value.get("role"), value.get("content")
    if len(value) != 2 or role not in _SPEAKERS:
        return None
    match value.get("parts", text):
        case [{"type": "text", "content": text} as part] | [{"text": text} as part]:
            if not part.keys() <= _PLAIN_PART or part.get("type", "text") != "text":
                return None
    if not isinstance(text, str):
        return None
    is_plain = text and not text.startswith(("[", "{", *_OTHER_AGENTS_TURN))
    return Message(role, text) if is_plain else None


def _from_choice(choice: Any) -> list[Message]:
    if isinstance(choice, list) and choice:
        choice = choice[0]
    if not isinstance(choice, dict):
        return []
    found = read_messages(first(choice, "message", "content", "delta", "text"), "assistant")
    if found:
        # In the provider's own response, what is absent was not said.
        found[-1].blank |= "delta" not in choice and not found[-1].text
        found[-1] = _with_ending(found[-1], choice)
    return found


def _system_prompt(request: dict[str, Any]) -> list[Message]:
    config = request.get("config")
    prompt = first(request, *_SYSTEM_KEYS) or (
        first(config, *_SYSTEM_KEYS) if isinstance(config, dict) else None
    )
    return [Message("system", message.text) for message in read_messages(prompt, "system")]


def _from_message(value: dict[str, Any], role: str) -> list[Message]:
    content = first(value, "parts", "content", "blocks", "refusal", "text")
    if isinstance(content, str):
        # Some tracers put a list of parts into the string.
        decoded = decode(content) if content.startswith("[") else None
        if isinstance(decoded, list) and decoded and all(map(is_part, decoded)):
            content = decoded
    parts = content if isinstance(content, list) else [content]
    if role == "tool" and not any(map(result_in, parts)):
        return [read_result_part({**value, "content": content})]
    return _from_parts(parts, Message(role, tool_calls=_listed_calls(value)))


def _listed_calls(value: dict[str, Any]) -> list[ToolCall]:
    """LangChain may keep the provider's own list only among a message's extras."""
    for holder in (value, value.get("additional_kwargs")):
        if isinstance(holder, dict) and not _CALL_LISTS.isdisjoint(holder):
            listed = decode(first(holder, "tool_calls", "toolCalls")) or [
                holder.get("function_call")
            ]
            items = listed if isinstance(listed, list) else ()
            if calls := [
                call for item in items if isinstance(item, dict) and (call := read_call(item))
            ]:
                return calls
    return []


def _from_parts(parts: list[Any], message: Message) -> list[Message]:
    found = read_parts(parts, message)
    if not (message.text or message.tool_calls):
        message.blank = all(map(is_wordless, parts))
    elif message.role == "user" and message.text.startswith(_OTHER_AGENTS_TURN):
        message.role = "system"
    return found


def _is_choice(item: Any) -> bool:
    return isinstance(item, dict) and "index" in item and "message" in item
