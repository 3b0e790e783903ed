"""Gathers concurrent calls into one batch for a worker thread, and remembers the results."""

import asyncio
import hashlib
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

import numpy as np

CACHE_BYTES = 32 * 2**20
_ENTRY_OVERHEAD = 300
# Calls are answered in rounds of about so many items, so that results do not pile up.
ROUND_ITEMS = 256

Item = TypeVar("Item", str, tuple[str, str])
# An exception in place of a result fails the calls that hold that item, and no others.
Results = Sequence[np.ndarray | Exception]


class Batcher(Generic[Item]):
    """Holds nothing that belongs to an event loop, so any number of loops may share it."""

    def __init__(self, compute: Callable[[list[Item]], Results]) -> None:
        self._compute: Callable[[list[Item]], Results] = compute
        self._lock = threading.Lock()
        self._waiting: deque[tuple[Sequence[Item], Future[list[np.ndarray]]]] = deque()
        self._working = False
        self._cache: OrderedDict[bytes, np.ndarray] = OrderedDict()
        self._cached_bytes = 0

    async def __call__(self, items: Sequence[Item]) -> list[np.ndarray]:
        future: Future[list[np.ndarray]] = Future()
        with self._lock:
            self._waiting.append((items, future))
        # Starting on the loop's next turn lets the calls that were gathered with this one join it.
        asyncio.get_running_loop().call_soon(self._start)
        return await asyncio.wrap_future(future)

    def _start(self) -> None:
        with self._lock:
            if self._working or not self._waiting:
                return
            self._working = True
        # A daemon, so that a download in progress does not hold up the exit.
        threading.Thread(target=self._work, name="spanscore-model", daemon=True).start()

    def _work(self) -> None:
        while True:
            with self._lock:
                calls, size = [], 0
                while self._waiting and size < ROUND_ITEMS:
                    calls.append(self._waiting.popleft())
                    size += len(calls[-1][0])
                if not calls:
                    self._working = False
                    return
            calls = [call for call in calls if call[1].set_running_or_notify_cancel()]
            results = self._results({item: _key(item) for items, _ in calls for item in items})
            for items, future in calls:
                found = [results[item] for item in items]
                if errors := [each for each in found if isinstance(each, Exception)]:
                    future.set_exception(errors[0])
                else:
                    future.set_result([each for each in found if isinstance(each, np.ndarray)])

    def _results(self, keys: dict[Item, bytes]) -> dict[Item, np.ndarray | Exception]:
        results: dict[Item, np.ndarray | Exception] = {}
        for item, key in keys.items():
            if key in self._cache:
                self._cache.move_to_end(key)
                results[item] = self._cache[key]
        new = [item for item in keys if item not in results]
        try:
            results.update(zip(new, self._compute(new) if new else [], strict=True))
        except Exception as error:
            results.update(dict.fromkeys(new, error))
        for item in new:
            if isinstance(result := results[item], np.ndarray):
                self._remember(keys[item], result)
        return results

    def _remember(self, key: bytes, result: np.ndarray) -> None:
        self._cache[key] = result
        self._cached_bytes += result.nbytes + _ENTRY_OVERHEAD
        while self._cached_bytes > CACHE_BYTES:
            self._cached_bytes -= self._cache.popitem(last=False)[1].nbytes + _ENTRY_OVERHEAD


def _key(item: str | tuple[str, str]) -> bytes:
    """A digest, so that the cache's size does not depend on the length of the texts."""
    return hashlib.blake2b(ascii(item).encode(), digest_size=16).digest()
