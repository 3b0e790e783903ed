"""Takes secrets out of text before it is stored."""

import hashlib
import re
from typing import Any

from spanscore.config.file import Redact
from spanscore.evaluators.patterns import REGEX_SECONDS, compile_pattern
from spanscore.traces.jsontext import decode, dumps, split_at_data_uris
from spanscore.util.json_lines import MAX_DEPTH
from spanscore.util.secret_patterns import PRESETS, Finder, matches_of

_SECONDS_PER_MILLION_CHARACTERS = 1.0
_INDEX = re.compile(r"(?<=[a-z])(\.\d{1,4}\.)(?=[a-z])")


class Redactor:
    """Equal secrets get equal marks, so that evaluators can still tell one from another."""

    def __init__(self, settings: Redact, salt: bytes) -> None:
        self._salt = salt
        self._rules: list[tuple[str, Finder]] = [(name, PRESETS[name]) for name in settings.presets]
        self._rules += [("redacted", matches_of(compile_pattern(p))) for p in settings.patterns]

    def __call__(self, value: Any, depth: int = 0) -> Any:
        if isinstance(value, str):
            return self._text(self._inside_json(value, depth) if depth < MAX_DEPTH else value)
        if isinstance(value, list):
            return [self(item, depth + 1) for item in value]
        if isinstance(value, dict) and not (depth < 2 and value.keys() == {"$bytes"}):
            return {self._key(key): self(item, depth + 1) for key, item in value.items()}
        if isinstance(value, int) and (text := self._text(str(value))) != str(value):
            return text
        return value

    def _inside_json(self, text: str, depth: int) -> str:
        """Escapes cannot then hide a secret, and a number that is replaced gets its quotes."""
        parsed = decode(text, exact=True)
        if parsed is text or (redacted := self(parsed, depth + 2)) == parsed:
            return text
        return dumps(redacted)

    def _key(self, key: str) -> str:
        """A pattern for numbers must not take the indices out of `documents.0.id`."""
        if (redacted := self._text(key)) == key:
            return key
        pieces = _INDEX.split(key)
        pieces[::2] = map(self._text, pieces[::2])
        return "".join(pieces) if len(pieces) > 1 else redacted

    def _text(self, text: str) -> str:
        pieces = split_at_data_uris(text)
        try:
            for name, find in self._rules:
                pieces[::2] = [self._marked(piece, name, find) for piece in pieces[::2]]
        except TimeoutError:
            return "[redacted whole: a pattern took too long]"
        return "".join(pieces)

    def _marked(self, text: str, name: str, find: Finder) -> str:
        seconds = REGEX_SECONDS + len(text) / 1e6 * _SECONDS_PER_MILLION_CHARACTERS
        pieces, done = [], 0
        for start, end, secret in find(text, seconds):
            digest = hashlib.blake2b(secret.encode(), key=self._salt, digest_size=6).digest()
            # Letters only, so that no later pattern takes a mark for a number.
            letters = "".join(chr(ord("a") + byte % 26) for byte in digest)
            pieces += [text[done:start], f"[{name}:{letters}]"]
            done = end
        return "".join(pieces) + text[done:]
