"""Assembles each settled trace, and gives it every score that needs no model."""

import time
from collections.abc import Callable
from functools import partial

from spanscore.config.file import Settings
from spanscore.evaluators.lanes import Lane
from spanscore.scoring.backpressure import Backpressure
from spanscore.scoring.jobs import Job
from spanscore.scoring.lane import LaneThread
from spanscore.scoring.large_assembly import LargeAssembly
from spanscore.scoring.trace_queue import QueuedTrace, TraceQueue
from spanscore.storage.database import Database
from spanscore.storage.read_back import StoredTrace
from spanscore.storage.rows import Results
from spanscore.storage.scoring import older_traces, sessions, work
from spanscore.storage.scoring.results import save_assembled
from spanscore.storage.writer import Writer
from spanscore.util.fair_lock import FairLock
from spanscore.util.machine import usable_cores

_BATCH_TRACES = 500
# Each takes about 90 MB, and by then the one thread that writes is the limit.
_MOST_WORKERS = 4
# A commit has a fixed cost, which a small batch waits this long to share.
_GATHER_SECONDS = 0.4
# With more batches than workers, some are saved while others are worked on.
_BATCHES_A_WORKER = 3
# Polling and assembly compete with ingest for the GIL and the writer, so they slow under load.
_BUSY_READ_SECONDS, _BUSY_ASSEMBLE_SECONDS = 0.4, 4
_READ_SECONDS = 0.1
_CLOSE_SECONDS = 5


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
            self._queue = TraceQueue(settings.limits, work.assembled_through(cursor))
        self._backpressure = Backpressure(time.monotonic(), self._queue.seen)
        self._attempts_seen = -1
        self._forced_through = 0
        self._assembled_at = 0.0
        # Held from reading a batch to saving it.
        self.assembling = FairLock()
        # All input up to this `seq` has been assembled.
        self.done_through = self._queue.seen
        self._open_seconds = settings.limits.open_seconds
        self._session_seconds = settings.limits.session_seconds
        self._closing_through, self._looked_for_open_at = 0, 0.0
        # No trace whose input ends by this `seq` is open.
        self.closed_through = 0
        self._has_older_traces = True
        self.large = LargeAssembly(database, writer, settings, self._prepare, deferred)
        self._pool.start()

    @property
    def revision(self) -> int:
        return self._queue.seen

    def unassembled(self) -> tuple[int, float]:
        return self._queue.backlog(time.monotonic())

    def force(self, seq: int, *, close: bool) -> None:
        """Stop waiting for the traces that have input up to `seq`, and perhaps for their roots."""
        if close:
            self._closing_through = max(self._closing_through, seq)
        self._forced_through = max(self._forced_through, seq)
        self.wake()

    def step(self) -> bool:
        queue, forced = self._queue, self._forced_through
        self._note_input(forced)
        self._take_back_large()
        now = time.monotonic()
        self._backpressure.note(now, queue.seen, self._writer.seconds_storing)
        is_busy = self._backpressure.is_on and self.done_through >= forced
        self.idle_seconds = _BUSY_READ_SECONDS if is_busy else _READ_SECONDS
        if is_busy and now - self._assembled_at < _BUSY_ASSEMBLE_SECONDS:
            return False
        reading_back = queue.read_back(self._changes)
        batches = 1 if is_busy else self._pool.size * _BATCHES_A_WORKER
        candidates = queue.candidates(now, forced, batches * _BATCH_TRACES)
        hurried = len(candidates) >= _BATCH_TRACES or self.done_through < forced
        left_over = False
        if candidates and (hurried or now - self._assembled_at >= _GATHER_SECONDS):
            with self.assembling.held():
                left_over = self._assemble(candidates, now, forced)
            self._assembled_at = now
        if self._has_older_traces and not (is_busy or left_over):
            left_over = self._has_older_traces = self._upgrade_older_traces()
        left_over |= self._close_open_traces(now)
        self._pool.end_idle()
        self.done_through = queue.done_through()
        return (hurried and bool(candidates)) or reading_back or left_over

    def _note_input(self, forced: int) -> None:
        if (attempts := self._writer.attempts) != self._attempts_seen or forced > self._queue.seen:
            with self._database.cursor() as cursor:
                last_seq = max(work.last_seq(cursor), forced)
            self._queue.note(self._changes, last_seq, time.monotonic())
            self._attempts_seen = attempts

    def _take_back_large(self) -> None:
        while self.large.finished:
            self._queue.take_back(self.large.finished.popleft())
            self._writer.write(partial(work.note_progress, self._queue.done_through()))

    def _changes(self, after: int, through: int) -> list[work.Change]:
        with self._database.cursor() as cursor:
            return work.changes_between(cursor, after, through)

    def _assemble(self, candidates: list[QueuedTrace], now: float, forced: int) -> bool:
        """Says whether any traces that were due did not fit into a batch."""
        queue, due = self._queue, []
        with self._database.cursor() as cursor:
            known = work.assembled(cursor, {trace.trace_id for trace in candidates})
        for trace in candidates:
            before = known.get(trace.trace_id)
            trace.looked_up = True
            trace.rooted |= bool(before and before.complete)
            if before and before.revision >= trace.last_seq:
                queue.remove([trace.trace_id])
            elif queue.is_due(trace, now, forced):
                first_seq = before.first_seq if before else queue.earliest_input(trace)
                due.append(StoredTrace(trace.trace_id, first_seq, trace.last_seq))
        return self._save_derived(due, known)

    def _close_open_traces(self, now: float) -> bool:
        """Gives the withheld verdicts to traces whose root is no longer awaited.

        When none is left, the sessions that have gone quiet are queued.
        """
        through = min(self._closing_through, self.done_through)
        if through <= self.closed_through and now - self._looked_for_open_at < _CLOSE_SECONDS:
            return False
        with self.assembling.held():
            with self._database.cursor() as cursor:
                found = work.to_close(cursor, time.time() - self._open_seconds, through)
                # One that has new input is dealt with when that is due.
                due = [t for t in found if t.trace_id not in self._queue][:_BATCH_TRACES]
                known = work.assembled(cursor, {t.trace_id for t in due}) if due else {}
            if due:
                self._save_derived(due, {t: a._replace(is_open=False) for t, a in known.items()})
                return True
        self._queue_quiet_sessions(through)
        self.closed_through, self._looked_for_open_at = through, now
        return False

    def _queue_quiet_sessions(self, through: int) -> None:
        quiet_since = time.time() - self._session_seconds
        with self._database.cursor() as cursor:
            if not sessions.any_due(cursor, quiet_since, through):
                return
        self._writer.write(partial(sessions.enqueue_due, quiet_since, through))
        self._deferred()

    def _upgrade_older_traces(self) -> bool:
        """Does one batch, and says whether there was one."""
        with self.assembling.held():
            with self._database.cursor() as cursor:
                older = older_traces.newest(cursor, _BATCH_TRACES)
                loaded = work.load(cursor, older) if older else []
            if not (jobs := [Job(trace, []) for trace in loaded if trace.spans]):
                return False
            trace_ids = [trace.trace_id for trace in loaded]
            self._writer.write(partial(older_traces.save, trace_ids, self._work(jobs)))
        return True

    def _save_derived(self, due: list[StoredTrace], known: dict[str, work.Assembled]) -> bool:
        queue, left = self._queue, len(due)
        for loaded, results in self._pool.each(partial(self._derive, known), _shared_out(due)):
            left -= len(loaded)
            for trace in loaded:
                queue.note_length(trace.trace_id, trace.span_count)
                if trace.is_large and trace.span_count:
                    queue.lend(trace.trace_id, trace.revision)
                    self.large.add(trace, known.get(trace.trace_id))
            finished = {trace.trace_id for trace in loaded}
            if results.traces:
                again = {row.trace_id for row in results.traces} & known.keys()
                through = queue.done_through(finished)
                self._writer.write(partial(save_assembled, results, again, self._names, through))
            queue.remove(finished)
            if results.pending or any(row.session_id for row in results.traces):
                self._deferred()
        return left > 0

    def _derive(
        self, known: dict[str, work.Assembled], traces: list[StoredTrace]
    ) -> tuple[list[StoredTrace], Results]:
        with self._database.cursor() as cursor:
            loaded = work.load(cursor, traces, large="leave")
        for trace in loaded:
            self._prepare(trace, known.get(trace.trace_id))
        # Logs and ground truth that come before any span are read when one comes.
        return loaded, self._work([Job(trace, self._names) for trace in loaded if trace.spans])

    def _prepare(self, trace: StoredTrace, before: work.Assembled | None) -> None:
        trace.revision = max(trace.revision, min(trace.last_span_seq, self._queue.seen))
        closed = before.revision if before and not before.is_open else 0
        trace.is_open = (
            not trace.has_root
            and trace.last_span_seq > max(closed, self._closing_through)
            and time.time() - (trace.arrived_at or time.time()) < self._open_seconds
        )


def _shared_out(traces: list[StoredTrace]) -> list[list[StoredTrace]]:
    """Equal runs of neighbours, as few as fit into batches, the newest first."""
    traces = sorted(traces, key=lambda trace: trace.revision)
    count, total = -(-len(traces) // _BATCH_TRACES), len(traces)
    return [traces[n * total // count : (n + 1) * total // count] for n in range(count)][::-1]
