"""Reads a chat server's reply or error. The library passes on whatever shape a server sends."""

import json
import re
from typing import Any, NamedTuple

from spanscore.evaluators.explanations import shorten
from spanscore.evaluators.judge.errors import NoVerdict
from spanscore.traces.model import Counts
from spanscore.traces.shapes.usage import read_usage, tokens

# Optional parameters, each with the words by which a server's refusal names it.
_OPTIONAL = {
    "temperature": ("temperature",),
    "max_completion_tokens": ("max_completion_tokens",),
    "max_tokens": ("max_tokens",),
    "response_format": ("response_format", "json_schema", "structured output", "grammar"),
}
_UNSUPPORTED = re.compile(
    r"unsupported|unknown|unrecogni[sz]ed|unexpected|unavailable|deprecated|extra[ _]|only "
    r"|(?:not|n't|no longer) (?:\w+ )?(?:support|permit|allow|implement|enabled|available)"
    r"|must be (?:one of|'|\")|input should be '"
)
_ABOUT_LENGTH = re.compile(r"context[ _](?:length|size|window)|max_model_len|too (?:long|large)")
# Ollama cuts a prompt to its context without a word. Only the count of tokens shows it.
_CONTEXTS = [2**power for power in range(11, 16)]


class Reply(NamedTuple):
    text: str
    finish_reason: str | None
    refusal: str | None
    input_tokens: int | None
    output_tokens: int | None
    # The server seems to have stopped reading the prompt at the end of its context.
    filled_context: bool
    usage: Counts


class ServerError(Exception):
    """`status` is None if no answer came."""

    def __init__(self, status: int | None, body: object, retry_after: float = 0) -> None:
        self.status, self.retry_after = status, retry_after
        self.said = str(body.get("message", body) if isinstance(body, dict) else body or "")
        self._whole = str(body).lower()

    @property
    def is_about_length(self) -> bool:
        return self.status == 413 or bool(self.status != 429 and _ABOUT_LENGTH.search(self._whole))

    @property
    def is_out_of_quota(self) -> bool:
        return "insufficient_quota" in self._whole

    @property
    def is_passing(self) -> bool:
        if self.status is None or self.status in (408, 409, 429):
            return True
        return self.status >= 500 and self.status != 501 and not self.is_about_length

    def unsupported(self, sent: set[str]) -> set[str]:
        """The parameters that the server says it does not take, whatever the prompt."""
        if self.status not in (400, 403, 422, 500, 501) or self.is_about_length:
            return set()
        named = {name for name in sent if any(word in self._whole for word in _OPTIONAL[name])}
        return named if _UNSUPPORTED.search(self._whole) else set()


def read_reply(body: bytes) -> Reply:
    text = body.decode(errors="replace")
    try:
        completion = json.loads(text)
        _raise_error_in(completion)
        choice = completion["choices"][0]
        _raise_error_in(choice)
        content = choice["message"].get("content") or ""
        if not isinstance(content, str):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        refusal = choice["message"].get("refusal")
        usage = read_usage(completion.get("usage"))
        sent, made = map(_count, tokens(usage, None))
        is_ollama = completion.get("system_fingerprint") == "fp_ollama"
        filled = is_ollama and any(abs((sent or 0) - size) <= 4 for size in _CONTEXTS)
        return Reply(content, choice.get("finish_reason"), refusal, sent, made, filled, usage)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise NoVerdict(
            f"The judge's server did not send a chat completion, but: {shorten(text, 200)}"
        ) from None


def _raise_error_in(part: dict[str, Any]) -> None:
    """A gateway that has already answered 200 puts its provider's error in the body."""
    if error := part.get("error") or (part.get("finish_reason") == "error" and "no reason"):
        code = str(error.get("code")) if isinstance(error, dict) else ""
        raise ServerError(int(code) if re.fullmatch(r"[45]\d\d", code) else 502, error)


def _count(value: Any) -> int | None:
    return value if isinstance(value, int) and 0 < value < 2**31 else None
