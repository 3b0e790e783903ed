"""How much scoring waits, and for how long."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import work
from spanscore.storage.monitoring import feed

# A score's name cannot hold a space.
ASSEMBLY = "first reading"


class Queue(NamedTuple):
    traces: int = 0
    seconds: float = 0
    # Traces that wait for a model that could not be had.
    parked: int = 0


class Lag:
    """Waiting work bears a revision but no time, so the time is noted when a revision is seen."""

    def __init__(self, names: list[str], unassembled: Callable[[], tuple[int, float]]) -> None:
        self._names, self._unassembled = names, unassembled
        self._sightings: list[tuple[int, float]] = []
        self._done_through = 0
        self.queues = dict.fromkeys([ASSEMBLY, *names], Queue())

    def measure(self, cursor: Cursor, now: float) -> None:
        assembled = work.assembled_through(cursor)
        waiting = feed.waiting_after(cursor, self._done_through, self._names)
        newest = max((each.newest for each in waiting if each.newest), default=0)
        if newest > (self._sightings[-1][0] if self._sightings else 0):
            self._sightings.append((newest, now))
        oldest = min((each.oldest for each in waiting if each.oldest), default=assembled + 1)
        self._done_through = min(oldest - 1, assembled)
        del self._sightings[: bisect_left(self._sightings, (oldest,))]
        queues = dict.fromkeys(self._names, Queue())
        for name, traces, parked, first, _ in waiting:
            since = self._sightings[bisect_left(self._sightings, (first,))][1] if first else now
            queues[name] = Queue(traces, now - since, parked)
        self.queues = {ASSEMBLY: Queue(*self._unassembled()), **queues}
