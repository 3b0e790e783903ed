"""A cache for functions of a sender's text, bounded by the text's size and not only by count."""

from collections.abc import Callable
from typing import TypeVar

# What an entry costs beside its key, in characters' worth.
_ENTRY = 40

Result = TypeVar("Result")


class _Results(dict[str, Result]):
    def __init__(self, function: Callable[[str], Result], characters: int) -> None:
        self._function, self._most, self._held = function, characters, 0

    def __missing__(self, text: str) -> Result:
        result, size = self._function(text), len(text) + _ENTRY
        if size <= self._most:
            if self._held + size > self._most:
                self.clear()
                self._held = 0
            self[text] = result
            self._held += size
        return result


def remembered(characters: int) -> Callable[[Callable[[str], Result]], Callable[[str], Result]]:
    """Keeps results until their texts come to so many characters, and then starts afresh."""
    return lambda function: _Results(function, characters).__getitem__
