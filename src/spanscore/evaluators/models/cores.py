"""The threads that all local models share, so that together they keep to `threads` cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from spanscore.util.machine import usable_cores

# Each thread holds one text's activations, so this bounds memory on a large machine.
MOST_BY_DEFAULT = 8
# Little is queued at a time: another model's texts get their turn, and an exit waits for few.
_QUEUED_A_THREAD = 16

Item = TypeVar("Item")
Result = TypeVar("Result")


class Cores:
    def __init__(self, threads: int | None) -> None:
        self._count = threads or min(usable_cores(), MOST_BY_DEFAULT)
        self._pool = ThreadPoolExecutor(self._count, thread_name_prefix="spanscore-core")

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        results: list[Result] = []
        size = self._count * _QUEUED_A_THREAD
        for first in range(0, len(items), size):
            results += self._pool.map(function, items[first : first + size])
        return results
