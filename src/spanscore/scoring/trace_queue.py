"""Decides when a trace has stopped growing and should be scored."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from spanscore.config.limits import Limits
from spanscore.storage.scoring.work import Change

# The changes after one `seq`, up to and including another.
Read = Callable[[int, int], list[Change]]

# A trace that never falls quiet is scored this often all the same.
_LONGEST_WAIT_SECONDS = 300
_MOST_WAITING = 60_000
# A shorter trace costs so little that it is scored at each of its pauses.
_LONG_RUN_SPANS = 16
_MOST_LONG_RUNS = 20_000


class _LongRun(NamedTuple):
    """A long trace as it was when it was last assembled."""

    spans: int
    rooted: bool
    first_heard: float
    last_heard: float
    # The longest silence that was taken for its end, and was not.
    longest_pause: float


@dataclass(slots=True)
class QueuedTrace:
    trace_id: str
    first_seq: int
    last_seq: int
    since: float
    last_heard: float
    rooted: bool
    new_spans: int
    is_decisive: bool
    # Whether the store was asked for a root that came before these spans.
    looked_up: bool = False


class TraceQueue:
    """The traces with input that has not been assembled.

    When they are too many to list, the older input is set aside as a range of `seq`, and read back
    a piece at a time. So the backlog stays on disk, and the newest traces can go first.
    """

    def __init__(self, limits: Limits, seen: int, most: int = _MOST_WAITING) -> None:
        self._limits, self._most = limits, most
        self._latest: dict[str, QueuedTrace] = {}
        self._read_back: dict[str, QueuedTrace] = {}
        self._aside, self._set_aside_at = range(0), 0.0
        self._traces_a_record = 1.0
        self._long_runs: dict[str, _LongRun] = {}
        # Traces that another thread is assembling, with the first `seq` of each that waits.
        self._lent: dict[str, int] = {}
        # The last `seq` that has been noted or set aside.
        self.seen = seen

    def __contains__(self, trace_id: str) -> bool:
        return trace_id in self._lent or self._listed(trace_id) is not None

    def note(self, read: Read, last_seq: int, now: float) -> None:
        if last_seq <= self.seen:
            return
        if len(self._latest) + last_seq - self.seen > self._most:
            self._set_aside(last_seq - self._most // 2, now)
        self._add(self._latest, changes := read(self.seen, last_seq), now)
        self._traces_a_record = len(changes) / (last_seq - self.seen)
        self.seen = last_seq

    def read_back(self, read: Read) -> bool:
        """Lists some of what was set aside, if there is room, and says whether it did."""
        size = self._most // 4
        if not self._aside or len(self._read_back) >= size:
            return False
        piece = self._aside[:size]
        self._add(self._read_back, read(piece[0] - 1, piece[-1]), self._set_aside_at)
        self._aside = self._aside[size:]
        return True

    def candidates(self, now: float, forced_through: int, most: int) -> list[QueuedTrace]:
        """Traces that are due, or would be if their root had come earlier."""
        quiet = now - self._limits.quiet_seconds
        # New traffic must not keep a flush waiting.
        order = (
            chain(self._read_back.values(), self._latest.values())
            if self.done_through() < forced_through
            else chain(reversed(self._latest.values()), self._read_back.values())
        )
        found = (
            trace
            for trace in order
            if self.is_due(trace, now, forced_through)
            or (trace.last_heard <= quiet and not trace.looked_up)
            if trace.trace_id not in self._lent
        )
        return list(islice(found, most))

    def is_due(self, trace: QueuedTrace, now: float, forced_through: int) -> bool:
        wait = self._limits.quiet_seconds if trace.rooted else self._limits.idle_seconds
        longest = max(wait, _LONGEST_WAIT_SECONDS)
        if run := self._long_runs.get(trace.trace_id):
            wait = max(wait, self._patience(trace))
            longest = max(longest, (trace.since - run.first_heard) / 2)
        return (
            now - trace.last_heard >= wait
            or trace.first_seq <= forced_through
            or now - trace.since >= longest
        )

    def earliest_input(self, trace: QueuedTrace) -> int:
        """No input that waits for this trace has a lower `seq`."""
        return min([trace.first_seq, *self._aside[:1]])

    def done_through(self, finished: Collection[str] = ()) -> int:
        """The `seq` up to which nothing waits, once `finished` are gone."""
        listed = chain(self._latest.values(), self._read_back.values())
        waiting = [trace.first_seq for trace in listed if trace.trace_id not in finished]
        return min([self.seen + 1, *self._aside[:1], *waiting, *self._lent.values()]) - 1

    def backlog(self, now: float) -> tuple[int, float]:
        """How many traces wait, and the longest that one has been quiet. For any thread.

        The number of traces that were set aside is estimated from the size of the listed ones.
        """
        listed = [*self._latest.values(), *self._read_back.values()]
        heard = [trace.last_heard + self._patience(trace) for trace in listed]
        aside = round(len(self._aside) * self._traces_a_record)
        waiting = len(listed) + aside + len(self._lent)
        return waiting, now - min([*heard, self._set_aside_at if aside else now])

    def note_length(self, trace_id: str, spans: int) -> None:
        """Of a trace that has been read, before it is removed."""
        if spans < _LONG_RUN_SPANS or not (trace := self._listed(trace_id)):
            return
        first_heard, pause = trace.since, 0.0
        if run := self._long_runs.pop(trace_id, None):
            first_heard, pause = (
                run.first_heard,
                max(run.longest_pause, trace.since - run.last_heard),
            )
        elif len(self._long_runs) >= _MOST_LONG_RUNS:
            del self._long_runs[next(iter(self._long_runs))]
        self._long_runs[trace_id] = _LongRun(
            spans, trace.rooted, first_heard, trace.last_heard, pause
        )

    def lend(self, trace_id: str, revision: int) -> None:
        """Until it is taken back, it counts as waiting, and any new input is not due."""
        listed = self._listed(trace_id)
        self._lent[trace_id] = listed.first_seq if listed else revision
        self.remove([trace_id])

    def take_back(self, trace_id: str) -> None:
        del self._lent[trace_id]

    def remove(self, finished: Collection[str]) -> None:
        for trace_id in finished:
            self._latest.pop(trace_id, None)
            self._read_back.pop(trace_id, None)

    def _listed(self, trace_id: str) -> QueuedTrace | None:
        return self._latest.get(trace_id) or self._read_back.get(trace_id)

    def _patience(self, trace: QueuedTrace) -> float:
        """A run is read whole each time, so its usual pauses count only once it has grown."""
        run = self._long_runs.get(trace.trace_id)
        if not run or trace.is_decisive or trace.rooted > run.rooted:
            return 0
        has_grown = trace.new_spans >= run.spans / 2
        return 0 if has_grown else min(2 * run.longest_pause, _LONGEST_WAIT_SECONDS)

    def _add(self, traces: dict[str, QueuedTrace], changes: list[Change], heard: float) -> None:
        for trace_id, first_seq, last_seq, rooted, spans, is_decisive in changes:
            if trace := self._listed(trace_id or ""):
                trace.first_seq = min(trace.first_seq, first_seq)
                trace.last_seq = max(trace.last_seq, last_seq)
                trace.last_heard = max(trace.last_heard, heard)
                trace.rooted |= rooted
                trace.new_spans += spans
                trace.is_decisive |= is_decisive
            elif trace_id:
                traces[trace_id] = QueuedTrace(
                    trace_id, first_seq, last_seq, heard, heard, rooted, spans, is_decisive
                )

    def _set_aside(self, through: int, now: float) -> None:
        dropped = {t.trace_id: t.first_seq for t in self._latest.values() if t.last_seq <= through}
        self.remove(dropped)
        first = min([self.seen + 1, *self._aside[:1], *dropped.values()])
        self._aside, self._set_aside_at = range(first, through + 1), now
        self.seen = max(self.seen, through)
