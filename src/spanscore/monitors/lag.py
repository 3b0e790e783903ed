"""How much scoring waits, and for how long."""

import time
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.monitors import backlog
from spanscore.storage.scoring import work

# A score's name cannot hold a space.
ASSEMBLY = "first reading"
_LIVE_SECONDS = 3600
_MOST_SIGHTINGS = 10_000
# A long backlog is slow to count, so it is counted less often.
_PAUSE_FACTOR = 50
_LONGEST_PAUSE_SECONDS = 8


class QueueLag(NamedTuple):
    traces: int = 0
    seconds: float = 0
    # Traces that wait for a model that could not be had.
    parked: int = 0


class Lag:
    """Waiting work bears a `seq` but no time, so the time is noted at which each `seq` is seen."""

    def __init__(
        self, names: list[str], unassembled: Callable[[], tuple[int, float]], longest: float
    ) -> None:
        self._names, self._unassembled, self.longest = names, unassembled, longest
        self._sightings: list[tuple[int, float]] = []
        self._not_before = 0.0
        # The most seconds by which a sender's clock is slow.
        self.slowest_clock = 0.0
        self.queues = dict.fromkeys([ASSEMBLY, *names], QueueLag())
        # The queues in which a live trace, not an imported one, has waited over `longest` seconds.
        self.overdue: dict[str, float] = {}

    def measure(self, cursor: Cursor, now: float) -> None:
        if (began := time.monotonic()) < self._not_before:
            return
        assembled = work.assembled_through(cursor)
        waiting = [each for each in backlog.waiting(cursor) if each.name in self._names]
        oldest = min([assembled + 1, *(each.oldest for each in waiting if each.oldest)])
        self._note(work.last_seq(cursor), oldest, now)
        queues = {ASSEMBLY: QueueLag(*self._unassembled())} | dict.fromkeys(self._names, QueueLag())
        for name, traces, parked, first in waiting:
            queues[name] = QueueLag(traces, self._age(first, now), parked)
        self.queues, self.overdue = queues, self._overdue(cursor, queues, now)
        pause = _PAUSE_FACTOR * (time.monotonic() - began)
        self._not_before = began + min(pause, _LONGEST_PAUSE_SECONDS)

    def _note(self, newest: int, oldest: int, now: float) -> None:
        sightings = self._sightings
        if not sightings or newest > sightings[-1][0]:
            sightings.append((newest, now))
        del sightings[: bisect_left(sightings, (oldest,))]
        if len(sightings) > _MOST_SIGHTINGS:
            del sightings[1:-1:2]

    def _age(self, seq: int | None, now: float) -> float:
        place = bisect_left(self._sightings, (seq or 0,))
        return now - self._sightings[place][1] if seq and place < len(self._sightings) else 0

    def _overdue(self, cursor: Cursor, queues: dict[str, QueueLag], now: float) -> dict[str, float]:
        late = [name for name, queue in queues.items() if queue.seconds > self.longest]
        if not late:
            return {}
        since = now - _LIVE_SECONDS - self.longest - self.slowest_clock
        oldest = {
            ASSEMBLY: backlog.oldest_unassembled(cursor, since) if ASSEMBLY in late else None,
            **backlog.oldest_unscored(cursor, since),
        }
        ages = {name: self._age(oldest.get(name), now) for name in late}
        return {name: age for name, age in ages.items() if age > self.longest}
