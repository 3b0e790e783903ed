"""Works off the scores that were deferred to one lane, newest trace first."""

import time
from collections.abc import Callable
from functools import partial
from itertools import takewhile

from duckdb import DuckDBPyConnection as Cursor

from spanscore.config.file import Settings
from spanscore.evaluators.lanes import Lane
from spanscore.evaluators.registry import LEARNED
from spanscore.scoring.jobs import Job, ModelTask, Result
from spanscore.scoring.lane import LaneThread
from spanscore.scoring.learned_models import LearnedModels
from spanscore.scoring.reasons import ReasonGrouper
from spanscore.storage.database import Database
from spanscore.storage.read_back import StoredTrace
from spanscore.storage.rows import PendingRow, Results
from spanscore.storage.scoring import next_turns, sessions, work
from spanscore.storage.scoring.results import save_scored, stored_scores
from spanscore.storage.writer import Writer

# A backlog may fill a worker's hands this far, beside a large trace.
_TRACES_IN_HAND, _BYTES_IN_HAND = 32, 32 * 2**20
# Traces that are newer than any taken so far have half as much again.
_ROOM_FOR_NEWER = 1.5
_FIRST_PROBE_SECONDS, _LONGEST_PROBE_SECONDS = 2, 60


class SlowLane(LaneThread):
    """Each step hands the worker more traces, and saves those that it has finished meanwhile.

    Work that waits for a model or the judge is parked. One batch of it is tried at growing
    intervals, and if that succeeds, the rest.
    """

    def __init__(
        self,
        lane: Lane,
        database: Database,
        writer: Writer,
        settings: Settings,
        deferred: Callable[[], None],
        on_sessions: set[str],
        reasons: ReasonGrouper,
    ) -> None:
        """`on_sessions` are the names of the rules that score whole conversations."""
        super().__init__(lane, database, writer, settings)
        self._deferred, self._on_sessions, self._reasons = deferred, on_sessions, reasons
        self._unparked_at = self._probed_at = time.time()
        self._urgent_through = self._newest = 0
        self._has_parked = False
        # These wait for the large trace that is in hand, so that memory stays bounded.
        self._other_large: list[str] = []
        self._models = LearnedModels({s.name for s in settings.score if s.evaluator == LEARNED})
        # A review waits for this lane to finish with its trace.
        self._is_awaited = lane is Lane.MODEL and settings.judge is not None
        self.idle_seconds = _LONGEST_PROBE_SECONDS

    def hurry(self, revision: int, unpark_at: float) -> None:
        """Put work up to `revision` first, parked work included."""
        self._urgent_through = max(self._urgent_through, revision)
        self._unparked_at = max(self._unparked_at, unpark_at)
        self.wake()

    def call(self, task: ModelTask[Result]) -> Result:
        return self._pool.run(lambda worker: worker.call(task))

    def step(self) -> bool:
        if not self._names:
            return False
        now = time.time()
        probing = now - self._probed_at >= self.idle_seconds
        backlog = work.Backlog(self._lane, self._names, now if probing else self._unparked_at)
        if probing:
            self._probed_at = now
            self.idle_seconds = min(2 * self.idle_seconds, _LONGEST_PROBE_SECONDS)
        held = self._pool.in_hand()
        if not (has_large := any(job.trace.is_large for job in held)):
            self._other_large.clear()
        with self._database.cursor() as cursor:
            jobs = held + self._load(cursor, self._next_rows(cursor, backlog, held), has_large)
        if not jobs:
            self._has_parked &= not probing
            return False
        results = self._work(jobs)
        if finished := [job for job in jobs if job not in self._pool.in_hand()]:
            self._save(results, finished, now)
        return True

    def _next_rows(
        self, cursor: Cursor, backlog: work.Backlog, held: list[Job]
    ) -> list[PendingRow]:
        size = sum(job.trace.size for job in held if not job.trace.is_large)
        fullness = max(len(held) / _TRACES_IN_HAND, size / _BYTES_IN_HAND)
        if fullness >= _ROOM_FOR_NEWER:
            return []
        places = _TRACES_IN_HAND * (1 if fullness < 1 else _ROOM_FOR_NEWER) - len(held)
        passed_over = [job.trace.trace_id for job in held] + self._other_large
        rows = work.next_pending(cursor, backlog, int(places), self._urgent_through, passed_over)
        if fullness >= 1:
            rows = list(takewhile(lambda row: row.revision > self._newest, rows))
        self._newest = max([self._newest, *(row.revision for row in rows)])
        return rows

    def _load(self, cursor: Cursor, rows: list[PendingRow], has_large: bool) -> list[Job]:
        jobs: dict[str, Job] = {}
        for row in rows:
            stored = StoredTrace(row.trace_id, row.first_seq, row.revision)
            job = jobs.setdefault(row.trace_id, Job(stored, []))
            job.names.append(row.name)
            job.pending.append(row)
        if not jobs:
            return []
        traces = [job.trace for job in jobs.values()]
        loaded = work.load(cursor, traces, large="leave" if has_large else "pack")
        self._other_large += [trace.trace_id for trace in loaded if trace.is_large and has_large]
        # One that was deleted meanwhile has no spans either.
        loaded = [trace for trace in loaded if trace.spans]
        next_turns.fill_in(cursor, loaded)
        whole = {row.trace_id for row in rows if row.name in self._on_sessions}
        sessions.fill_in(cursor, [t for t in loaded if t.trace_id in whole], latest_only=True)
        self._models.fill_in(cursor, jobs.values())
        for score in stored_scores(cursor, {row.trace_id for row in rows if row.stage}):
            jobs[score.trace_id].scores.append(score)
        if rootless := {t.trace_id: t for t in loaded if not t.has_root}:
            for trace_id, assembled in work.assembled(cursor, rootless).items():
                rootless[trace_id].is_open = assembled.is_open
        return [jobs[trace.trace_id] for trace in loaded]

    def _save(self, results: Results, finished: list[Job], now: float) -> None:
        save = partial(_save_unless_closed, results, finished)
        self._writer.write(self._reasons.along_with(save, results.scores))
        parked = {(row.trace_id, row.name) for row in results.pending if row.parked_at}
        done = (row for job in finished for row in job.pending)
        if any(row.parked_at and (row.trace_id, row.name) not in parked for row in done):
            self._unparked_at = max(self._unparked_at, now)
        if parked and not self._has_parked:
            self._probed_at, self.idle_seconds = time.time(), _FIRST_PROBE_SECONDS
        self._has_parked |= bool(parked)
        if self._is_awaited or any(row.lane != self._lane for row in results.pending):
            self._deferred()


def _save_unless_closed(results: Results, finished: list[Job], cursor: Cursor) -> None:
    """Closing a trace keeps its revision, but outdates the verdicts that were withheld."""
    closed = set()
    if were_open := {job.trace.trace_id for job in finished if job.trace.is_open}:
        closed = {t for t, now in work.assembled(cursor, were_open).items() if not now.is_open}
    done = [row for job in finished for row in job.pending if row.trace_id not in closed]
    save_scored(results, done, cursor)
