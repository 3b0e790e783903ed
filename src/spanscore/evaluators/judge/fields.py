"""A case's fields as text that a judge can read."""

import json
import re
from collections.abc import Mapping
from typing import Any

from spanscore.evaluators.case import FIELDS
from spanscore.evaluators.explanations import as_text
from spanscore.evaluators.judge.verdicts import mend
from spanscore.traces.model import Document, Message, Span, Tool, ToolCall, Trace

# Placeholders beyond the fields of a case, with the fields that each is made from.
DERIVED = {
    "document": ("documents",),
    "evidence": ("documents", "tool_calls", "messages"),
    "system_prompt": ("messages",),
}
PLACEHOLDERS = (FIELDS - {"ignored_faults", "is_open"}) | DERIVED.keys()

# RFC 2397. Inside JSON, slashes and line breaks may be escaped.
_DATA_URI = re.compile(
    r"""
    data: (?P<type> (?:image|audio|video|text|application|font|model) \\*/ [\w.+-]{1,100} )?
    (?:
        [^\s,"']{0,200}? ;base64, [\w+/=%-]*
        (?: \\+/ [\w+/=%-]* | (?:\r?\n|\\n) (?: [\w+/]{40,}=* | [\w+/]+=+ ) )*
    |
        (?(type) (?:;[\w.=+-]{1,100}){0,4} , [^\s"']* | (?!) )
    )
    """,
    re.IGNORECASE | re.ASCII | re.VERBOSE,
)


def render(value: Any) -> str:
    text = _DATA_URI.sub(lambda uri: f"[{uri['type'] or 'binary'} data left out]", _text(value))
    return mend(text)


def evidence(fields: Mapping[str, Any]) -> list[str]:
    """What an answer may rest on: documents, tool results, and tool messages of earlier turns."""
    found = [_text(item) for item in fields.get("documents") or () if has_text(item)]
    results = set()
    for call in fields.get("tool_calls") or ():
        if call.error is not None:
            found.append(f"{_text(call)} failed: {call.error}")
        elif call.result is not None:
            found.append(f"{_text(call)} returned: {as_text(call.result)}")
            results.add(_normal(call.result))
    for message in fields.get("messages") or ():
        if message.role == "tool" and message.text and _normal(message.text) not in results:
            found.append(f"A tool returned: {message.text}")
    return list(dict.fromkeys(found))


def with_system_prompt(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Moves it out of `messages`, so that it is shown once, and is not cut with them."""
    if not (messages := fields.get("messages")):
        return dict(fields)
    prompt = "\n\n".join(m.text for m in messages if m.role == "system" and m.text)
    rest = [message for message in messages if message.role != "system"]
    return {**fields, "system_prompt": prompt or None, "messages": rest}


def has_text(document: Document | str) -> bool:
    text = document.content if isinstance(document, Document) else as_text(document)
    return bool(text and text.strip())


class Lines(list[str]):
    """Texts to show one below the other, rather than as JSON."""


def _normal(result: Any) -> str:
    try:
        return as_text(json.loads(result) if isinstance(result, str) else result)
    except (ValueError, RecursionError):
        return str(result)


def _text(value: Any) -> str:
    match value:
        case Message(role, text, calls):
            said = [text] if text else []
            return f"{role}: " + "\n".join(said + [f"calls {_text(call)}" for call in calls])
        case Tool(name, description, parameters):
            schema = f"\n  parameters: {as_text(parameters)}" if parameters else ""
            return f"{name}: {description or '(no description)'}{schema}"
        case ToolCall(name, arguments):
            # Without its result, which the agent had not seen when it chose the arguments.
            return (
                f"{name}({'arguments not recorded' if arguments is None else as_text(arguments)})"
            )
        case Document(identifier, content):
            return (f"[{identifier}] " if identifier else "") + (content or "(text not recorded)")
        case Span():
            return f"{value.name} ({value.kind}, {value.status}): {as_text(value.attributes)}"
        case Trace():
            return "\n".join(
                f"{span.name} ({span.kind}, {span.status}): "
                + as_text({"input": span.input, "output": span.output})
                for span in value.spans
            )
        case Lines() | [Message() | Tool() | ToolCall() | Document(), *_]:
            return "\n\n".join(map(_text, value))
        case []:
            return "(none)"
        case _:
            return as_text(value)
