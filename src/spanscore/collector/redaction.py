"""Takes secrets out of text before it is stored."""

import hashlib
import re
from typing import Any

from spanscore.config.file import Redact
from spanscore.evaluators.patterns import REGEX_SECONDS, compile_pattern
from spanscore.traces.jsontext import decode, dumps, split_at_data_uris, well_formed
from spanscore.util.json_lines import MAX_DEPTH
from spanscore.util.secret_patterns import PRESETS, Finder, matches_of, may_hold_key

_SECONDS_PER_MILLION_CHARACTERS = 1.0
# Each costs one more pass over the text.
_MOST_KEYS = 100
_INDEX = re.compile(r"(?<=[a-z])(\.\d{1,4}\.)(?=[a-z])")


class Redactor:
    """Equal secrets get equal marks, so that evaluators can still tell one from another."""

    def __init__(self, settings: Redact, salt: bytes) -> None:
        self._salt = salt
        names = dict.fromkeys([*settings.presets, *["api_key"] * settings.keys])
        self.rules: list[tuple[str, Finder]] = [(name, PRESETS[name]) for name in names]
        self.rules += [("redacted", matches_of(compile_pattern(p))) for p in settings.patterns]
        self.masks_keys = "api_key" in names
        # Whether most text can be passed after one quick search.
        self.is_quick = all(name == "api_key" for name, _ in self.rules)

    def may_change(self, text: str | bytes) -> bool:
        return not self.is_quick or (self.masks_keys and may_hold_key(text))

    def __call__(self, value: Any) -> Any:
        """A key that its name gives away in one place is masked in the others too."""
        walk = _Walk(self)
        redacted = walk.value(value, 0)
        return _replaced(redacted, walk.keys) if 0 < len(walk.keys) <= _MOST_KEYS else redacted

    def mark(self, name: str, secret: str) -> str:
        digest = hashlib.blake2b(secret.encode(), key=self._salt, digest_size=6).digest()
        # Letters only, so that no later pattern takes a mark for a number.
        return f"[{name}:{''.join(chr(ord('a') + byte % 26) for byte in digest)}]"


class _Walk:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        # The API keys that were found, with their marks.
        self.keys: dict[str, str] = {}

    def value(self, value: Any, depth: int) -> Any:
        if isinstance(value, str):
            if not self._redactor.may_change(well_formed(value)):
                return value
            return self._text(self._inside_json(value, depth) if depth < MAX_DEPTH else value)
        if isinstance(value, list):
            return [self.value(item, depth + 1) for item in value]
        if isinstance(value, dict) and not (depth < 2 and value.keys() == {"$bytes"}):
            return dict(self._entry(key, item, depth + 1) for key, item in value.items())
        if isinstance(value, int) and not self._redactor.is_quick:
            return value if (text := self._text(str(value))) == str(value) else text
        return value

    def _entry(self, key: str, item: Any, depth: int) -> tuple[str, Any]:
        if isinstance(item, str) and not self._redactor.may_change(well_formed(f"{key}={item}")):
            return key, item
        return self._key(key), self.value(self._named(key, item), depth)

    def _named(self, name: str, value: Any) -> Any:
        """A key with no known prefix is recognised by its header's or argument's name."""
        if isinstance(value, list):
            return [self._named(name, item) if isinstance(item, str) else item for item in value]
        if not (self._redactor.masks_keys and isinstance(value, str)):
            return value
        label = f"{name}="
        if not may_hold_key(well_formed(label + value[:40])):
            return value
        marked = self._marked(label + value, "api_key", PRESETS["api_key"])
        return marked.removeprefix(label) if marked.startswith(label) else value

    def _inside_json(self, text: str, depth: int) -> str:
        """Escapes cannot then hide a secret, and a number that is replaced gets its quotes."""
        parsed = decode(text, exact=True)
        if parsed is text or (redacted := self.value(parsed, depth + 2)) == parsed:
            return text
        return dumps(redacted)

    def _key(self, key: str) -> str:
        """A pattern for numbers must not take the indices out of `documents.0.id`."""
        if not self._redactor.may_change(well_formed(key)) or (redacted := self._text(key)) == key:
            return key
        pieces = _INDEX.split(key)
        pieces[::2] = map(self._text, pieces[::2])
        return "".join(pieces) if len(pieces) > 1 else redacted

    def _text(self, text: str) -> str:
        pieces = split_at_data_uris(text)
        try:
            for name, find in self._redactor.rules:
                pieces[::2] = [self._marked(piece, name, find) for piece in pieces[::2]]
        except TimeoutError:
            return "[redacted whole: a pattern took too long]"
        return "".join(pieces)

    def _marked(self, text: str, name: str, find: Finder) -> str:
        seconds = REGEX_SECONDS + len(text) / 1e6 * _SECONDS_PER_MILLION_CHARACTERS
        pieces, done = [], 0
        for start, end, secret in find(text, seconds):
            pieces += [text[done:start], mark := self._redactor.mark(name, secret)]
            if name == "api_key":
                self.keys[text[start:end]] = mark
            done = end
        return "".join(pieces) + text[done:]


def _replaced(value: Any, marks: dict[str, str]) -> Any:
    if isinstance(value, str):
        for key, mark in marks.items():
            value = value.replace(key, mark)
    elif isinstance(value, list):
        return [_replaced(item, marks) for item in value]
    elif isinstance(value, dict):
        return {name: _replaced(item, marks) for name, item in value.items()}
    return value
