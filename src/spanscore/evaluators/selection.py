"""Which traces a rule scores: those that match its filter and fall in its sample."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from spanscore.traces.jsontext import as_text
from spanscore.traces.model import Attributes, Trace
from spanscore.util.config_types import Filter

Resources = Callable[[], Iterable[Attributes]]


@dataclass(frozen=True)
class Selection:
    filter: Filter = field(default_factory=dict)
    sample: float = 1

    def takes(self, trace: Trace, resources: Resources, *, by_session: bool = False) -> bool:
        sampled = (by_session and trace.session_id) or trace.trace_id
        if self.sample < 1 and _place(sampled) >= self.sample:
            return False
        return all(
            not _texts(wanted).isdisjoint(_found(key, trace, resources))
            for key, wanted in self.filter.items()
        )


def _place(trace_id: str) -> float:
    """From 0 to 1. Hashed, since some ids hold a time and others were already sampled by value."""
    return int.from_bytes(hashlib.sha256(trace_id.encode()).digest()[:8]) / 2**64


def _found(key: str, trace: Trace, resources: Resources) -> Iterator[str]:
    if key == "service":
        yield from _texts(trace.root.service)
    elif key == "model":
        yield from _texts([span.model for span in trace.spans])
    else:
        for attributes in (*(span.attributes for span in trace.spans), *resources()):
            yield from _texts(attributes.get(key))


def _texts(value: Any) -> set[str]:
    values = value if isinstance(value, list) else [value]
    return {as_text(each) for each in values if each is not None}
