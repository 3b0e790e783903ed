"""Each model span of a run repeats the messages and tools of the last. Those are read only once.

Spans then share the results, so a reader that must change one makes a copy.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from spanscore.traces.jsontext import dumps

# Fewer spans, or fewer items in a list, cost less to read again than to look up.
_FEW = 8
# How far down a request or an agent's state may keep its messages.
_DEPTH = 4

Item = TypeVar("Item")
Result = TypeVar("Result")

# For each reader and each item's key: the item, so that its id is not reused, and the result.
_known: ContextVar[dict[Hashable, dict[Hashable, Any]] | None] = ContextVar("known", default=None)


@contextmanager
def repeats_remembered(spans: int) -> Iterator[None]:
    """Around the reading of one trace."""
    token = _known.set({} if spans >= _FEW else None)
    try:
        yield
    finally:
        _known.reset(token)


def each_once(
    read: Callable[..., Result],
    items: Sequence[Item],
    *context: Hashable,
    key: Callable[[Item], Hashable] = dumps,
) -> list[Result]:
    """`read(item, *context)` for each item."""
    if len(items) < _FEW or (known := _known.get()) is None:
        return [read(item, *context) for item in items]
    earlier, results = known.setdefault((read, context), {}), []
    for item in items:
        if (found := earlier.get(spelling := key(item))) is None:
            found = earlier[spelling] = item, read(item, *context)
        results.append(found[1])
    return results


def with_repeats_shared(value: Any, depth: int = _DEPTH) -> Any:
    """Parsed JSON, whose long lists hold the very items that earlier spans had."""
    if _known.get() is None or not depth:
        return value
    if isinstance(value, dict):
        return {key: with_repeats_shared(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list) and len(value) < _FEW:
        return [with_repeats_shared(item, depth - 1) for item in value]
    is_of_objects = isinstance(value, list) and isinstance(value[0], dict)
    return each_once(_itself, value) if is_of_objects else value


def _itself(item: Item) -> Item:
    return item
