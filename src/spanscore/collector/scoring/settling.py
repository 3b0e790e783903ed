"""Decides when a trace has stopped growing and should be scored."""

from dataclasses import dataclass
from itertools import islice

from spanscore.collector.limits import Limits
from spanscore.storage.work import Change

# A trace that never falls quiet is scored this often all the same.
_LONGEST_WAIT_SECONDS = 300


@dataclass(slots=True)
class Waiting:
    trace_id: str
    first_seq: int
    last_seq: int
    since: float
    last_heard: float
    rooted: bool
    # Whether the store was asked for a root that came before these spans.
    looked_up: bool = False


class Settling:
    """The traces with input that has not been assembled, oldest first."""

    def __init__(self, limits: Limits, seen: int) -> None:
        self._limits = limits
        self._waiting: dict[str, Waiting] = {}
        # The last `seq` that has been noted.
        self.seen = seen

    def note(self, changes: list[Change], now: float) -> None:
        for trace_id, first_seq, last_seq, rooted in changes:
            self.seen = max(self.seen, last_seq)
            if trace := self._waiting.get(trace_id or ""):
                trace.last_seq, trace.last_heard = last_seq, now
                trace.rooted |= rooted
            elif trace_id:
                self._waiting[trace_id] = Waiting(trace_id, first_seq, last_seq, now, now, rooted)

    def candidates(self, now: float, forced_through: int, most: int) -> list[Waiting]:
        """Traces that are due, or would be if their root had come earlier."""
        quiet = now - self._limits.quiet_seconds
        found = (
            trace
            for trace in self._waiting.values()
            if self.is_due(trace, now, forced_through)
            or (trace.last_heard <= quiet and not trace.looked_up)
        )
        return list(islice(found, most))

    def is_due(self, trace: Waiting, now: float, forced_through: int) -> bool:
        wait = self._limits.quiet_seconds if trace.rooted else self._limits.idle_seconds
        return (
            now - trace.last_heard >= wait
            or trace.first_seq <= forced_through
            or now - trace.since >= max(wait, _LONGEST_WAIT_SECONDS)
        )

    def done_through(self, finished: set[str]) -> int:
        """The `seq` up to which nothing waits, once `finished` are gone."""
        others = (t.first_seq - 1 for t in self._waiting.values() if t.trace_id not in finished)
        return next(others, self.seen)

    def remove(self, finished: set[str]) -> None:
        for trace_id in finished:
            del self._waiting[trace_id]
