"""The values of a large trace's attributes, each kept once however many spans repeat it."""

from typing import Any

from spanscore.storage import trace_sizes


class RepeatedValues:
    """Raises `TooLarge` as soon as it holds more than a trace may."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._bytes = 0

    def shared(self, value: Any) -> Any:
        """Of parsed JSON."""
        if isinstance(value, str):
            return self._texts.get(value) or self._new(value)
        if not isinstance(value, dict | list):
            return value
        self._count(len(value) * trace_sizes.ATTRIBUTE_BYTES)
        if isinstance(value, list):
            return list(map(self.shared, value))
        known = self._texts.get
        return {
            known(key) or self._new(key): (type(item) is str and known(item)) or self.shared(item)
            for key, item in value.items()
        }

    def _new(self, text: str) -> str:
        self._count(len(text))
        self._texts[text] = text
        return text

    def _count(self, size: int) -> None:
        self._bytes += size
        if self._bytes > trace_sizes.MAX_DISTINCT_BYTES:
            raise trace_sizes.TooLarge
