"""The conversation before a trace's question."""

from collections.abc import Iterable
from itertools import dropwhile
from typing import Any

from spanscore.traces.expected import question_key
from spanscore.traces.jsontext import as_text
from spanscore.traces.model import Message, Trace
from spanscore.traces.shapes.messages import read_messages

# A guard or a classifier may be called first, with the question alone.
_CALLS_READ = 3


def history(trace: Trace) -> list[Message]:
    """The earlier turns that the trace itself records, without the system prompt."""
    prompts = [call.messages for call in trace.model_calls[:_CALLS_READ] if not call.incidental]
    prompts = prompts or [given_messages(trace)]
    longest: list[Message] = []
    for number, messages in enumerate(prompts):
        asked = [n for n, message in enumerate(messages) if message.role == "user" and message.text]
        # A later prompt may hold this turn's own steps in the form of a chat.
        if len(asked) > 1 and (not number or messages[asked[-1]].text == trace.input):
            longest = max(longest, _whole_turns(messages[: asked[-1]]), key=len)
    return longest


def given_messages(trace: Trace) -> list[Message]:
    """The chat that the run as a whole was given, if it was given one."""
    return read_messages(trace.root.input) if isinstance(trace.root.input, list | dict) else []


def key_of(trace: Trace) -> str | None:
    """What ground truth for the trace's question is posted under."""
    return question_key(trace.input, spoken(history(trace))) if trace.input else None


def spoken(messages: list[Message]) -> list[Message]:
    """What the user said and was told, from their first message on."""
    said = (
        Message(message.role, message.text)
        for message in _whole_turns(messages)
        if message.role != "tool" and message.text and not message.tool_calls
    )
    return list(dropwhile(lambda message: message.role != "user", said))


def read_history(given: Any) -> list[Message]:
    """Raises ValueError unless it is a list of chat messages."""
    is_chat = isinstance(given, list) and all(isinstance(m, dict) and "role" in m for m in given)
    if not is_chat:
        raise ValueError('messages must be a list like [{"role": "user", "content": "Hello"}]')
    return read_messages(given)


def as_openai(messages: Iterable[Message]) -> list[dict[str, Any]]:
    """OpenAI refuses a call without an id, and a call or a result without the other."""
    written: list[dict[str, Any]] = []
    # Each call that awaits its result, with the id that it came with and the message that made it.
    waiting: list[tuple[str | None, dict[str, Any], dict[str, Any]]] = []
    for number, message in enumerate(messages):
        entry: dict[str, Any] = {"role": message.role, "content": message.text}
        if message.role != "tool":
            waiting = []
            for position, call in enumerate(message.tool_calls):
                function = {"name": call.name, "arguments": as_text(call.arguments or {})}
                made = {"id": call.id or f"call_{number}_{position}", "type": "function"}
                waiting.append((call.id, made | {"function": function}, entry))
            written.append(entry)
        elif waiting:
            place = next((n for n, it in enumerate(waiting) if it[0] == message.tool_call_id), 0)
            _, made, caller = waiting.pop(place)
            caller.setdefault("tool_calls", []).append(made)
            written.append(entry | {"tool_call_id": made["id"]})
    return [it for it in written if it["content"] or "tool_calls" in it or "tool_call_id" in it]


def _whole_turns(messages: list[Message]) -> list[Message]:
    """Context that is sent as a user's message just before the question is no earlier turn."""
    kept = [message for message in messages if message.role != "system"]
    while kept and kept[-1].role == "user":
        kept.pop()
    return kept
