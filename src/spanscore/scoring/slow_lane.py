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
from spanscore.storage.database import Database
from spanscore.storage.read_back import StoredTrace
from spanscore.storage.rows import PendingRow, Results
from spanscore.storage.scoring import next_turns, sessions, work
from spanscore.storage.scoring.results import save_scored, stored_scores
from spanscore.storage.writer import Writer

# A backlog may fill a worker's hands this far, beside its largest trace.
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
        number: int,
        database: Database,
        writer: Writer,
        settings: Settings,
        deferred: Callable[[], None],
        on_sessions: set[str],
    ) -> None:
        """`on_sessions` are the names of the rules that score whole conversations."""
        self._number, self._is_for_large = number, number == work.LARGE_LANE
        lane = max(Lane) if self._is_for_large else Lane(number)
        super().__init__(lane, database, writer, settings)
        self._deferred, self._on_sessions = deferred, on_sessions
        self._unparked_at = self._probed_at = time.time()
        self._urgent_through = self._newest = 0
        self._has_parked = False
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
        backlog = work.Backlog(self._number, self._names, now if probing else self._unparked_at)
        if probing:
            self._probed_at = now
            self.idle_seconds = min(2 * self.idle_seconds, _LONGEST_PROBE_SECONDS)
        held = self._pool.in_hand()
        with self._database.cursor() as cursor:
            taken = self._load(cursor, self._next_rows(cursor, backlog, held))
        if not (taken or held):
            self._has_parked &= not probing
            if self._is_for_large:
                self._pool.end_unused()
            return False
        passed_on = [job for job in taken if job.trace.is_large and not self._is_for_large]
        if passed_on:
            rows = [row for job in passed_on for row in job.pending]
            moved = [row._replace(lane=work.LARGE_LANE, parked_at=None, stage=None) for row in rows]
            self._save(Results(pending=moved), passed_on, now)
        if jobs := held + [job for job in taken if job not in passed_on]:
            results = self._work(jobs)
            unfinished = self._pool.in_hand()
            if finished := [job for job in jobs if job not in unfinished]:
                self._save(results, finished, now)
        return True

    def _next_rows(
        self, cursor: Cursor, backlog: work.Backlog, held: list[Job]
    ) -> list[PendingRow]:
        sizes = sorted(job.trace.size for job in held)
        fullness = max(len(held) / _TRACES_IN_HAND, sum(sizes[:-1]) / _BYTES_IN_HAND)
        if fullness >= _ROOM_FOR_NEWER:
            return []
        places = _TRACES_IN_HAND * (1 if fullness < 1 else _ROOM_FOR_NEWER) - len(held)
        passed_over = [job.trace.trace_id for job in held]
        rows = work.next_pending(cursor, backlog, int(places), self._urgent_through, passed_over)
        if fullness >= 1:
            rows = list(takewhile(lambda row: row.revision > self._newest, rows))
        self._newest = max([self._newest, *(row.revision for row in rows)])
        return rows

    def _load(self, cursor: Cursor, rows: list[PendingRow]) -> list[Job]:
        jobs: dict[str, Job] = {}
        for row in rows:
            stored = StoredTrace(row.trace_id, row.first_seq, row.revision)
            job = jobs.setdefault(row.trace_id, Job(stored, []))
            job.names.append(row.name)
            job.pending.append(row)
        if not jobs:
            return []
        traces = [job.trace for job in jobs.values()]
        loaded = work.load(cursor, traces, large="pack" if self._is_for_large else "leave")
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
        self._writer.write(partial(_save_unless_closed, results, finished))
        parked = {(row.trace_id, row.name) for row in results.pending if row.parked_at}
        done = (row for job in finished for row in job.pending)
        if any(row.parked_at and (row.trace_id, row.name) not in parked for row in done):
            self._unparked_at = max(self._unparked_at, now)
        if parked and not self._has_parked:
            self._probed_at, self.idle_seconds = time.time(), _FIRST_PROBE_SECONDS
        self._has_parked |= bool(parked)
        if self._is_awaited or any(row.lane != self._number for row in results.pending):
            self._deferred()


def _save_unless_closed(results: Results, finished: list[Job], cursor: Cursor) -> None:
    """Closing a trace keeps its revision, but outdates the verdicts that were withheld."""
    closed = set()
    if were_open := {job.trace.trace_id for job in finished if job.trace.is_open}:
        closed = {t for t, now in work.assembled(cursor, were_open).items() if not now.is_open}
    done = [row for job in finished for row in job.pending if row.trace_id not in closed]
    save_scored(results, done, cursor)
