"""A lock that a busy loop cannot keep to itself."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class FairLock:
    """Whoever waits gets it before the thread that has just let it go."""

    def __init__(self) -> None:
        self._lock, self._next_in_line = threading.Lock(), threading.Lock()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._next_in_line:
            self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()
