"""Takes secrets out of text before it is stored."""

import hashlib
from collections.abc import Callable
from typing import Any

import regex

from spanscore.collector.settings import Redact
from spanscore.evaluators.patterns import REGEX_SECONDS, compile_pattern
from spanscore.traces.jsontext import decode, dumps

# JSON inside a string spells a line break as a backslash and a letter, which is no part of a word.
_START = r"(?:(?<=\\[nrt])|(?<![\w\\]))"
_PRESETS = {
    "email": _START + r"\w[\w.%+-]{0,63}+@(?:[\w-]{1,63}+\.){1,8}\p{L}{2,24}",
    "card": _START + r"(?<!\d[.-])[2-6]\d{3}(?:[ -]?\d){9,15}(?!\w|[.-]\d)",
    "api_key": _START
    + r"""(?:
        (?:sk|pk|rk)[-_][\w-]{20,}+ | (?:gh[pousr]|github_pat|hf|gsk|xai|glpat)[-_][\w-]{20,}+
        | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{35} | xox[abprs]-[\w-]{10,}+
        | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}+ | (?<=[Bb]earer\ )[\w.~+/-]{16,}+=*
    )""",
}
_SECONDS_PER_MILLION_CHARACTERS = 1.0


class Redactor:
    """Equal secrets get equal marks, so that evaluators can still tell one from another."""

    def __init__(self, settings: Redact, salt: bytes) -> None:
        self._salt = salt
        self._rules: list[tuple[str, regex.Pattern[str]]] = [
            (name, regex.compile(_PRESETS[name], regex.VERBOSE)) for name in settings.presets
        ]
        self._rules += [("redacted", compile_pattern(text)) for text in settings.patterns]

    def __call__(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._text(self._inside_json(value))
        if isinstance(value, list):
            return [self(item) for item in value]
        if isinstance(value, dict):
            return {self._text(key): self(item) for key, item in value.items()}
        if isinstance(value, int) and (text := self._text(str(value))) != str(value):
            return text
        return value

    def _inside_json(self, text: str) -> str:
        """Escapes cannot then hide a secret, and a number that is replaced gets its quotes."""
        if (parsed := decode(text)) is text or (redacted := self(parsed)) == parsed:
            return text
        return dumps(redacted)

    def _text(self, text: str) -> str:
        seconds = REGEX_SECONDS + len(text) / 1e6 * _SECONDS_PER_MILLION_CHARACTERS
        try:
            for name, pattern in self._rules:
                text = pattern.sub(self._marker(name), text, timeout=seconds)
        except TimeoutError:
            return "[redacted whole: a pattern took too long]"
        return text

    def _marker(self, name: str) -> Callable[["regex.Match[str]"], str]:
        def mark(match: "regex.Match[str]") -> str:
            secret, rest = _card_in(match[0]) if name == "card" else (match[0], "")
            if not secret:
                return match[0]
            digest = hashlib.blake2b(secret.casefold().encode(), key=self._salt, digest_size=6)
            # Letters only, so that no later pattern takes a mark for a number.
            letters = "".join(chr(ord("a") + byte % 26) for byte in digest.digest())
            return f"[{name}:{letters}]{rest}"

        return mark


def _card_in(text: str) -> tuple[str, str]:
    """A card's digits, and what follows them: an expiry date or a code may run on."""
    ends = [len(text), *(i for i in range(len(text) - 1, 0, -1) if text[i] in " -")]
    for end in ends:
        digits = regex.sub(r"\D", "", text[:end])
        if len(digits) >= 13 and _passes_luhn(digits):
            return digits, text[end:]
    return "", text


def _passes_luhn(digits: str) -> bool:
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(number // 10 + number % 10 for number in weighted) % 10 == 0
