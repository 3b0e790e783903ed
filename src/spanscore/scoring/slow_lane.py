"""Works off the scores that were deferred to one lane, newest trace first."""

import time
from collections.abc import Callable
from functools import partial

from spanscore.config.file import Settings
from spanscore.evaluators.lanes import Lane
from spanscore.scoring.jobs import Job
from spanscore.scoring.lane import LaneThread
from spanscore.storage.database import Database
from spanscore.storage.read_back import StoredTrace
from spanscore.storage.rows import PendingRow
from spanscore.storage.scoring import next_turns, sessions, work
from spanscore.storage.scoring.results import save_scored
from spanscore.storage.writer import Writer

_BATCH_TRACES = 32
_FIRST_PROBE_SECONDS, _LONGEST_PROBE_SECONDS = 2, 60


class SlowLane(LaneThread):
    """Work that waits for a model or the judge is parked. One batch of it is tried at growing
    intervals, and if that succeeds, the rest."""

    def __init__(
        self,
        lane: Lane,
        database: Database,
        writer: Writer,
        settings: Settings,
        deferred: Callable[[], None],
        on_sessions: set[str],
    ) -> None:
        """`on_sessions` are the names of the rules that score whole conversations."""
        super().__init__(lane, database, writer, settings)
        self._deferred, self._on_sessions = deferred, on_sessions
        self._unparked_at = self._probed_at = time.time()
        self._urgent_through = 0
        self._has_parked = False
        self.idle_seconds = _LONGEST_PROBE_SECONDS

    def hurry(self, revision: int, unpark_at: float) -> None:
        """Put work up to `revision` first, parked work included."""
        self._urgent_through = max(self._urgent_through, revision)
        self._unparked_at = max(self._unparked_at, unpark_at)
        self.wake()

    def step(self) -> bool:
        if not self._names:
            return False
        now = time.time()
        probing = now - self._probed_at >= self.idle_seconds
        backlog = work.Backlog(self._lane, self._names, now if probing else self._unparked_at)
        if probing:
            self._probed_at = now
            self.idle_seconds = min(2 * self.idle_seconds, _LONGEST_PROBE_SECONDS)
        with self._database.cursor() as cursor:
            rows = work.next_pending(cursor, backlog, _BATCH_TRACES, self._urgent_through)
            jobs = _jobs(rows)
            loaded = work.load(cursor, [job.trace for job in jobs.values()]) if jobs else []
            next_turns.fill_in(cursor, loaded)
            whole = {row.trace_id for row in rows if row.name in self._on_sessions}
            sessions.fill_in(cursor, [t for t in loaded if t.trace_id in whole], latest_only=True)
            if rootless := {t.trace_id: t for t in loaded if not t.has_root}:
                for trace_id, assembled in work.assembled(cursor, rootless).items():
                    rootless[trace_id].is_open = assembled.is_open
        if not loaded:
            self._has_parked &= not probing
            return False
        results = self._work([jobs[trace.trace_id] for trace in loaded])
        taken = {trace.trace_id for trace in loaded}
        done = [row for row in rows if row.trace_id in taken]
        self._writer.write(partial(save_scored, results, done))
        parked = {(row.trace_id, row.name) for row in results.pending if row.parked_at}
        if any(row.parked_at and (row.trace_id, row.name) not in parked for row in done):
            self._unparked_at = max(self._unparked_at, now)
        if parked and not self._has_parked:
            self._probed_at, self.idle_seconds = time.time(), _FIRST_PROBE_SECONDS
        self._has_parked |= bool(parked)
        if any(row.lane != self._lane for row in results.pending):
            self._deferred()
        return True


def _jobs(rows: list[PendingRow]) -> dict[str, Job]:
    jobs: dict[str, Job] = {}
    for row in rows:
        stored = StoredTrace(row.trace_id, row.first_seq, row.revision)
        jobs.setdefault(row.trace_id, Job(stored, [])).names.append(row.name)
    return jobs
