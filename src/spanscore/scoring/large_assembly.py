"""Does the quick lane's work on large traces, one at a time, so that it need not wait for them."""

from collections import deque
from collections.abc import Callable
from functools import partial

from spanscore.config.file import Settings
from spanscore.evaluators.lanes import Lane
from spanscore.scoring.jobs import Job
from spanscore.scoring.lane import LaneThread
from spanscore.storage.database import Database
from spanscore.storage.read_back import StoredTrace
from spanscore.storage.scoring import work
from spanscore.storage.scoring.results import save_assembled
from spanscore.storage.writer import Writer
from spanscore.util.fair_lock import FairLock

# Completes a trace that has been loaded, given its last assembly.
Prepare = Callable[[StoredTrace, work.Assembled | None], None]


class LargeAssembly(LaneThread):
    idle_seconds = 1

    def __init__(
        self,
        database: Database,
        writer: Writer,
        settings: Settings,
        prepare: Prepare,
        saved: Callable[[], None],
    ) -> None:
        super().__init__(Lane.QUICK, database, writer, settings)
        self._prepare, self._saved = prepare, saved
        self._waiting: deque[tuple[StoredTrace, work.Assembled | None]] = deque()
        # Trace ids, for the quick lane to take.
        self.finished: deque[str] = deque()
        # Held from reading a trace to saving it.
        self.assembling = FairLock()

    def add(self, trace: StoredTrace, before: work.Assembled | None) -> None:
        self._waiting.append((trace, before))
        self.wake()

    def step(self) -> bool:
        if not self._waiting:
            self._pool.end_unused()
            return False
        due, before = self._waiting[0]
        trace = StoredTrace(due.trace_id, due.first_seq, due.revision)
        with self.assembling.held():
            with self._database.cursor() as cursor:
                work.load(cursor, [trace], large="pack")
            if trace.spans:
                self._prepare(trace, before)
                results, again = self._work([Job(trace, self._names)]), [trace.trace_id]
                # The quick lane notes the progress, once it has taken the trace back.
                save = partial(save_assembled, results, again if before else [], self._names, 0)
                self._writer.write(save)
        self._waiting.popleft()
        self.finished.append(trace.trace_id)
        self._saved()
        return True
