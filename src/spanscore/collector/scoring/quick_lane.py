"""Assembles each settled trace, and gives it every score that needs no model."""

import time
from collections.abc import Callable
from functools import partial

from spanscore.collector.scoring.flood import Flood
from spanscore.collector.scoring.jobs import Job
from spanscore.collector.scoring.lane import LaneThread
from spanscore.collector.scoring.settling import Settling, Waiting
from spanscore.collector.settings import Settings
from spanscore.evaluators.lanes import Lane
from spanscore.fairness import FairLock
from spanscore.machine import usable_cores
from spanscore.storage import work
from spanscore.storage.database import Database
from spanscore.storage.results import save_assembled
from spanscore.storage.rows import Results, StoredTrace
from spanscore.storage.writer import Writer

_BATCH_TRACES = 500
# Each takes about 90 MB, and by then the one thread that writes is the limit.
_MOST_WORKERS = 4
# A commit has a fixed cost, which a small batch waits this long to share.
_GATHER_SECONDS = 0.4
# With more batches than workers, some are saved while others are worked on.
_BATCHES_A_WORKER = 3
# Both share one interpreter and one writer with ingest, and so are done seldom in a flood.
_FLOOD_READ_SECONDS, _FLOOD_ASSEMBLE_SECONDS = 0.4, 4
_READ_SECONDS = 0.1


class QuickLane(LaneThread):
    """New input is found by reading the store, so a restart needs no code of its own."""

    idle_seconds = _READ_SECONDS

    def __init__(
        self, database: Database, writer: Writer, settings: Settings, deferred: Callable[[], None]
    ) -> None:
        workers = settings.limits.workers or min(usable_cores(), _MOST_WORKERS)
        super().__init__(Lane.QUICK, database, writer, settings, workers)
        self._deferred = deferred
        with database.cursor() as cursor:
            self._settling = Settling(settings.limits, work.assembled_through(cursor))
        self._flood = Flood(time.monotonic(), self._settling.seen)
        self._attempts_seen = -1
        self._forced_through = 0
        self._assembled_at = 0.0
        # Held from reading a batch to saving it.
        self.assembling = FairLock()
        # All input up to this `seq` has been assembled.
        self.done_through = self._settling.seen
        self._crew.start()

    @property
    def revision(self) -> int:
        return self._settling.seen

    def unassembled(self) -> tuple[int, float]:
        return self._settling.backlog(time.monotonic())

    def force(self, seq: int) -> None:
        """Stop waiting for the traces that have input up to `seq`."""
        self._forced_through = max(self._forced_through, seq)
        self.wake()

    def step(self) -> bool:
        settling, forced = self._settling, self._forced_through
        self._note_input(forced)
        now = time.monotonic()
        self._flood.note(now, settling.seen, self._writer.seconds_storing)
        making_way = self._flood.is_on and self.done_through >= forced
        self.idle_seconds = _FLOOD_READ_SECONDS if making_way else _READ_SECONDS
        if making_way and now - self._assembled_at < _FLOOD_ASSEMBLE_SECONDS:
            return False
        reading_back = settling.read_back(self._changes)
        batches = 1 if making_way else self._crew.size * _BATCHES_A_WORKER
        candidates = settling.candidates(now, forced, batches * _BATCH_TRACES)
        hurried = len(candidates) >= _BATCH_TRACES or self.done_through < forced
        left_over = False
        if candidates and (hurried or now - self._assembled_at >= _GATHER_SECONDS):
            with self.assembling.held():
                left_over = self._assemble(candidates, now, forced)
            self._assembled_at = now
        self._crew.dismiss_idle()
        self.done_through = settling.done_through()
        return hurried or reading_back or left_over

    def _note_input(self, forced: int) -> None:
        if (
            attempts := self._writer.attempts
        ) != self._attempts_seen or forced > self._settling.seen:
            with self._database.cursor() as cursor:
                last_seq = max(work.last_seq(cursor), forced)
            self._settling.note(self._changes, last_seq, time.monotonic())
            self._attempts_seen = attempts

    def _changes(self, after: int, through: int) -> list[work.Change]:
        with self._database.cursor() as cursor:
            return work.changes_between(cursor, after, through)

    def _assemble(self, candidates: list[Waiting], now: float, forced: int) -> bool:
        """Says whether any that were due did not fit into a batch."""
        settling, due = self._settling, []
        with self._database.cursor() as cursor:
            known = work.assembled(cursor, {trace.trace_id for trace in candidates})
        for trace in candidates:
            before = known.get(trace.trace_id)
            trace.looked_up = True
            trace.rooted |= bool(before and before.complete)
            if before and before.revision >= trace.last_seq:
                settling.remove([trace.trace_id])
            elif settling.is_due(trace, now, forced):
                first_seq = before.first_seq if before else settling.earliest_input(trace)
                due.append(StoredTrace(trace.trace_id, first_seq, trace.last_seq))
        left = len(due)
        for loaded, results in self._crew.each(self._derive, _shared_out(due)):
            left -= len(loaded)
            finished = {trace.trace_id for trace in loaded}
            if results.traces:
                again, through = finished & known.keys(), settling.done_through(finished)
                self._writer.write(partial(save_assembled, results, again, self._names, through))
            settling.remove(finished)
            if results.pending:
                self._deferred()
        return left > 0

    def _derive(self, traces: list[StoredTrace]) -> tuple[list[StoredTrace], Results]:
        with self._database.cursor() as cursor:
            loaded = work.load(cursor, traces)
        for trace in loaded:
            trace.revision = max(trace.revision, min(trace.last_span_seq, self._settling.seen))
        # Logs and ground truth that come before any span are read when one comes.
        return loaded, self._work([Job(trace, self._names) for trace in loaded if trace.spans])


def _shared_out(traces: list[StoredTrace]) -> list[list[StoredTrace]]:
    """Equal runs of neighbours, as few as fit into batches, the newest first."""
    traces = sorted(traces, key=lambda trace: trace.revision)
    count, total = -(-len(traces) // _BATCH_TRACES), len(traces)
    return [traces[n * total // count : (n + 1) * total // count] for n in range(count)][::-1]
