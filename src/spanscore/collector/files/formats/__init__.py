"""Other tools' exports as OTLP. Each format is known by the keys of its objects."""

from collections.abc import Iterator
from typing import Any

from spanscore.collector.files.formats import console, jaeger, langfuse
from spanscore.collector.files.formats.records import Converter

# Where an API or a download puts what it holds.
_ENVELOPE_KEYS = ("data", "session", "trace", "traces", "observations", "scores", "spans")


def converters_for(item: Any) -> Iterator[Converter]:
    """One for each record in `item`, so that a damaged record costs no other."""
    if isinstance(item, list):
        for each in item:
            yield from converters_for(each)
    elif isinstance(item, dict):
        for find in (jaeger.find, console.find, langfuse.find):
            if found := find(item):
                yield from found
                return
        for key in _ENVELOPE_KEYS:
            yield from converters_for(item.get(key))
