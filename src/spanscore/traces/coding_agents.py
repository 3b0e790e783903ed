"""What the conventions of coding agents share. They report a turn mostly as log events."""

from collections.abc import Iterator, Mapping
from typing import Any

from spanscore.traces.model import Attributes, Message, Span

_HIDDEN = ("<REDACTED>", "[REDACTED]")


def shown(attributes: Mapping[str, Any], key: str) -> Any:
    return None if (value := attributes.get(key)) in _HIDDEN else value


def failure(attributes: Mapping[str, Any], *keys: str) -> str | None:
    """The first of `keys` that has a value, if `success` is false."""
    if attributes.get("success") not in (False, "false"):
        return None
    return str(next(filter(None, map(attributes.get, keys)), "error"))


def events_named(spans: list[Span], name: str) -> Iterator[tuple[int, Attributes]]:
    """Their times and attributes. A log record's own name may be a place in the sender's source."""
    for span in spans:
        for event in span.events:
            if str(event.attributes.get("event.name") or event.name).endswith(name):
                yield event.time_ns, event.attributes


def share_prompt(spans: list[Span]) -> None:
    """The model saw earlier turns and files, of which the events hold only the user's prompt."""
    asked = (span.input for span in spans if span.kind == "agent")
    prompt = next((text for text in asked if isinstance(text, str)), None)
    for span in spans:
        if not span.messages:
            span.saw_more = True
            if prompt and span.kind == "llm":
                span.messages = [Message("user", prompt)]
