"""Text that a length limit cut: the SDK's, a tracer's or a tool's. Most leave no mark."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pydantic_core import from_json

from spanscore.traces.jsontext import too_deep
from spanscore.traces.model import Span

_JSON_OPENING = re.compile(r'\s*(?:\[\s*)*\{\s*"|\[\s*"')
_MARK = re.compile(
    r"(?:[\[(<…]|\.\.\.) ?(?:[\w,:-]+ ){0,4}truncated\b[^\n\])>…]{0,80}(?:[\])>…]|\.\.\.|$)"
    r"|(?:\.\.\.|…) ?[\[(]?\+?[\d,]+ more (?:char|byte|line|token)",
    re.IGNORECASE | re.MULTILINE,
)
_ENDING_MARK = re.compile(rf"\s*(?:\.\.\.|…)?\s*(?:{_MARK.pattern}).{{0,10}}\Z", re.IGNORECASE)
_WHOLE_ENDINGS = (".", "!", "?", "。", "\n", "}", "]", "```")
_SHORTEST_LIMIT = 100
_USUAL_LIMITS = {2**power - less for power in range(8, 21) for less in (0, 1)}
_USUAL_LIMITS |= {n * 10**power for n in (1, 2, 4, 5, 8, 12, 16, 25, 32) for power in (3, 4)} | {
    500
}


def cut_json(text: Any) -> Any:
    """What is left of an object or array that ends too soon. None for anything else.

    Give it only what `decode` left as text.
    """
    if not (isinstance(text, str) and len(text) >= _SHORTEST_LIMIT and _JSON_OPENING.match(text)):
        return None
    if mark := _ENDING_MARK.search(text, len(text) - _SHORTEST_LIMIT):
        text = text[: mark.start()]
    text = text.removesuffix("...")
    try:
        from_json(text)
    except ValueError as error:
        if str(error).startswith("EOF"):
            left = from_json(text, allow_partial="trailing-strings")
            return None if too_deep(left) else left
    return None


def has_cut_mark(text: str) -> bool:
    """Such as "[truncated]", which tools also put in the middle of a long output."""
    for word in ("runcated", "RUNCATED", " more "):
        at = text.rfind(word)
        if at >= 0 and _MARK.search(text, max(at - 60, 0), at + 100):
            return True
    return False


class LengthLimit:
    """Tells whether a text ends where its sender stopped recording."""

    def __init__(self, spans: list[Span]) -> None:
        self._spans = spans

    def reached(self, text: str) -> bool:
        size = len(text)
        if size < _SHORTEST_LIMIT:
            return False
        if text.endswith("...") and {size, size - 3} & _USUAL_LIMITS:
            return True
        if text.endswith(_WHOLE_ENDINGS):
            return False
        return size in _USUAL_LIMITS or size == self._shown

    @cached_property
    def _shown(self) -> int | None:
        """A limit shows as the longest values: several of one length, or JSON that is cut."""
        texts = [text for span in self._spans for text in _texts(span)]
        size = max(map(len, texts), default=0)
        longest = {text for text in texts if len(text) == size}
        return size if len(longest) > 1 or any(map(cut_json, longest)) else None


def _texts(span: Span) -> Iterator[str]:
    return (value for value in span.attributes.values() if isinstance(value, str))
