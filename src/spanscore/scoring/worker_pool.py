"""A lane's worker processes. All but one start when there is work for them, and end when idle."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from spanscore.scoring.jobs import Job
from spanscore.scoring.supervisor import Supervisor

Share = TypeVar("Share")
Done = TypeVar("Done")

_IDLE_SECONDS = 10
_UNUSED_SECONDS = 2


class WorkerPool:
    def __init__(self, size: int, start_worker: Callable[[], Supervisor]) -> None:
        self.size = size
        self._all = [start_worker() for _ in range(size)]
        # The last of these takes the next batch, so that the others can stay idle.
        self._free = list(self._all)
        self._places = threading.Semaphore(size)
        self._shared_at = self._used_at = 0.0

    def start(self) -> None:
        self._free[-1].start()

    def each(self, work: Callable[[Share], Done], shares: Sequence[Share]) -> Iterator[Done]:
        """Works on up to `size` shares at once, and yields the results as they come."""
        if len(shares) <= 1:
            yield from map(work, shares)
            return
        # The extra thread has the next share ready for whichever worker finishes first.
        with ThreadPoolExecutor(self.size + 1, "worker-pool") as threads:
            for done in as_completed(threads.submit(work, share) for share in shares):
                yield done.result()
        self._shared_at = time.monotonic()

    def run(self, work: Callable[[Supervisor], Done]) -> Done:
        with self._places:
            supervisor = self._free.pop()
            try:
                return work(supervisor)
            finally:
                self._free.append(supervisor)
                self._used_at = time.monotonic()

    def in_hand(self) -> list[Job]:
        """Of a slow lane's one worker."""
        return self._all[0].in_hand

    def end_unused(self) -> None:
        """For a lane that is seldom needed, and whose worker holds much memory."""
        if time.monotonic() - self._used_at > _UNUSED_SECONDS:
            self._all[0].end_worker()

    def end_idle(self) -> None:
        """Only between batches."""
        if time.monotonic() - self._shared_at > _IDLE_SECONDS:
            for supervisor in self._free[:-1]:
                supervisor.end_worker()

    def close(self) -> None:
        for supervisor in self._all:
            supervisor.close()
