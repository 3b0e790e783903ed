"""The question in a span's input and the answer in its output, as plain text."""

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import Any

from spanscore.traces.jsontext import as_text, decode
from spanscore.traces.model import Message
from spanscore.traces.shapes.messages import ROLES, read_messages
from spanscore.traces.shapes.printed import read_printed
from spanscore.traces.shapes.reasoning import without_reasoning
from spanscore.traces.shapes.tools import unwrap_arguments

_QUESTION_KEYS = (
    *("question", "query", "query_str", "user_input", "user_message", "user_msg", "user_prompt"),
    *("new_message", "message", "task", "prompt", "input", "inputs", "query_bundle", "text"),
)
_ANSWER_KEYS = (
    *("answer", "final_answer", "final_output", "output", "outputs", "response", "reply"),
    *("result", "generation", "text", "content", "output_text", "final_response", "return_values"),
)
# CrewAI's output keeps its text under `raw`, beside these.
_CREW_KEYS = {"tasks_output", "json_dict"}
_RUN_RESULT = re.compile(
    r"RunResult\w*:\n(?>.*?- Final output \(\w+\):\n)(.*?)\n- \d+ new item", re.DOTALL
)
_SPEAKER = re.compile(
    r"(?:^(?=\w+:)|<\|im_start\|>)(system|user|human|assistant|ai|tool)[:\n]",
    re.IGNORECASE | re.MULTILINE,
)
# What a tracer writes for an object that it cannot serialise, such as a stream.
OPAQUE = re.compile(r"<[\w.]+ object\b[^<>]{0,200}>|<\w+\([^<>]{0,200}\)>|<(?:async_)?generator>")
_EVENT_DATA = re.compile(r"^data: (.*)", re.MULTILINE)
_PYTHON_REPR = re.compile(rf"[A-Z]\w+\(\w+=|{OPAQUE.pattern}")


def question_in(value: Any, prompt: str | None = None) -> str | None:
    """`prompt` is what a model was then asked, which helps to choose among unnamed arguments."""
    value = unwrap_arguments(value)
    if isinstance(value, dict) and len(value) == 1 and "messages" not in value:
        # A function's only argument, whatever its name.
        return question_in(*value.values())
    if isinstance(value, list) and (texts := [v for v in value if isinstance(v, str)]):
        # Positional arguments: ids and names tend to be shorter than questions, and unspaced.
        return question_in(max(texts, key=lambda text: (text == prompt, " " in text, len(text))))
    return _text_in(value, "user", _QUESTION_KEYS)


def answer_in(value: Any) -> str | None:
    """Empty where the answer is recorded and blank."""
    text = _text_in(value, "assistant", _ANSWER_KEYS)
    return text and without_reasoning(text)


def split_transcript(prompt: str) -> list[Message]:
    """The messages of a prompt that was joined into one text, such as "user: Hello"."""
    if not _SPEAKER.match(prompt := prompt.lstrip()):
        return []
    _, *pieces = _SPEAKER.split(prompt.replace("<|im_end|>", ""))
    turns = zip(pieces[::2], map(str.strip, pieces[1::2]), strict=True)
    return [Message(ROLES[speaker.lower()], text) for speaker, text in turns if text]


def is_stream_of(output: Any, text: str) -> bool:
    """Whether a generator yielded `text` in pieces: bare, inside objects, or as server events."""
    if not (isinstance(output, list) or (isinstance(output, str) and _EVENT_DATA.search(output))):
        return False
    matched = 0
    for piece in _pieces(output):
        if text.startswith(piece, matched):
            matched += len(piece)
    return matched == len(text)


def _pieces(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _pieces(item)
    elif isinstance(value, str) and (events := _EVENT_DATA.findall(value)):
        yield from _pieces([decode(data) for data in events])
    elif isinstance(value, str):
        yield value


def structured_answer(state: Any) -> Any:
    """What a LangChain agent with a response format returned."""
    state = state.get("outputs", state) if isinstance(state, dict) else None
    return state.get("structured_response") if isinstance(state, dict) else None


def last_said(messages: list[Message], role: str) -> str | None:
    return next((m.text for m in reversed(messages) if m.role == role and m.text), None)


def _text_in(value: Any, role: str, keys: tuple[str, ...]) -> str | None:
    if isinstance(value, str):
        # A response that was serialised twice.
        inner = decode(value)
        said = last_said(read_messages(inner, role), role) if isinstance(inner, dict) else None
        return said or _unprinted(value, role, keys)
    if isinstance(value, dict) and isinstance(value.get("raw"), str) and _CREW_KEYS & value.keys():
        return str(value["raw"])
    if role == "assistant" and (answer := structured_answer(value)) is not None:
        return as_text(answer)
    messages = read_messages(value, role)
    # An agent's state also holds the answers of earlier turns.
    asked = max((i for i, message in enumerate(messages) if message.role == "user"), default=0)
    if role == "assistant" and messages and messages[-1].role == role and messages[-1].blank:
        return ""
    if text := last_said(messages[asked:] if role == "assistant" else messages, role):
        return text
    blank = None
    for key in keys if isinstance(value, dict) else ():
        if text := _text_in(decode(value.get(key)), role, keys):
            return text
        blank = text if text is not None and len(value) == 1 else blank
    return blank


def _unprinted(text: str, role: str, keys: tuple[str, ...]) -> str | None:
    """The text inside an object that Python printed; or else `text`, if it is no object."""
    if result := _RUN_RESULT.match(text):
        return dedent(result[1])
    printed = read_printed(text)
    if printed and (inside := _text_in(printed, role, keys)) is not None:
        return inside
    return None if _PYTHON_REPR.match(text) or (printed and read_messages(printed)) else text
