"""Assembles each settled trace, and gives it every score that needs no model."""

import time
from collections.abc import Callable
from functools import partial

from spanscore.collector.scoring.jobs import Job
from spanscore.collector.scoring.lane import LaneThread
from spanscore.collector.scoring.settling import Settling, Waiting
from spanscore.collector.settings import Settings
from spanscore.evaluators.lanes import Lane
from spanscore.storage import work
from spanscore.storage.database import Database
from spanscore.storage.results import save_assembled
from spanscore.storage.rows import StoredTrace
from spanscore.storage.writer import Writer

_BATCH_TRACES = 1000


class QuickLane(LaneThread):
    """New input is found by reading the store, so a restart needs no code of its own."""

    idle_seconds = 0.1

    def __init__(
        self, database: Database, writer: Writer, settings: Settings, deferred: Callable[[], None]
    ) -> None:
        super().__init__(Lane.QUICK, database, writer, settings)
        self._deferred = deferred
        with database.cursor() as cursor:
            self._settling = Settling(settings.limits, work.assembled_through(cursor))
        self._attempts_seen = -1
        self._forced_through = 0
        # All input up to this `seq` has been assembled.
        self.done_through = self._settling.seen
        self._supervisor.start()

    @property
    def revision(self) -> int:
        return self._settling.seen

    def force(self, seq: int) -> None:
        """Stop waiting for the traces that have input up to `seq`."""
        self._forced_through = max(self._forced_through, seq)
        self.wake()

    def step(self) -> bool:
        settling = self._settling
        if (attempts := self._writer.attempts) != self._attempts_seen:
            with self._database.cursor() as cursor:
                settling.note(work.changes_after(cursor, settling.seen), time.monotonic())
            self._attempts_seen = attempts
        now = time.monotonic()
        candidates = settling.candidates(now, self._forced_through, _BATCH_TRACES)
        finished = self._assemble(candidates, now) if candidates else set()
        settling.remove(finished)
        self.done_through = settling.done_through(set())
        # Under steady load, a short pause makes for fewer and cheaper commits.
        return len(candidates) == _BATCH_TRACES or self.done_through < self._forced_through

    def _assemble(self, candidates: list[Waiting], now: float) -> set[str]:
        settling = self._settling
        finished, due = set(), []
        with self._database.cursor() as cursor:
            known = work.assembled(cursor, {trace.trace_id for trace in candidates})
            for trace in candidates:
                before = known.get(trace.trace_id)
                trace.looked_up = True
                trace.rooted |= bool(before and before.complete)
                if before and before.revision >= trace.last_seq:
                    finished.add(trace.trace_id)
                elif settling.is_due(trace, now, self._forced_through):
                    first_seq = before.first_seq if before else trace.first_seq
                    due.append(StoredTrace(trace.trace_id, first_seq, settling.seen))
            loaded = work.load(cursor, due) if due else []
        finished |= {trace.trace_id for trace in loaded}
        # Logs and ground truth that come before any span are read when one comes.
        if jobs := [Job(trace, self._names) for trace in loaded if trace.spans]:
            results = self._work(jobs)
            again = {job.trace.trace_id for job in jobs} & known.keys()
            through = settling.done_through(finished)
            self._writer.write(partial(save_assembled, results, again, self._names, through))
            if results.pending:
                self._deferred()
        return finished
