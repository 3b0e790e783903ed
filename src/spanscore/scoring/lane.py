"""A thread that feeds one lane's workers, and carries on whatever goes wrong."""

import logging
import threading
from abc import ABC, abstractmethod
from functools import partial

from spanscore.config.file import Settings
from spanscore.evaluators.lanes import Lane
from spanscore.scoring.jobs import Job
from spanscore.scoring.supervisor import Supervisor, WorkerError
from spanscore.scoring.worker_pool import WorkerPool
from spanscore.storage.database import Database
from spanscore.storage.errors import StorageError
from spanscore.storage.read_back import QuestionContext
from spanscore.storage.rows import Results
from spanscore.storage.scoring import work
from spanscore.storage.writer import Writer

log = logging.getLogger(__name__)

_PAUSE_AFTER_FAULT_SECONDS = 1


class LaneThread(ABC):
    idle_seconds: float

    def __init__(
        self, lane: Lane, database: Database, writer: Writer, settings: Settings, workers: int = 1
    ) -> None:
        self._lane, self._database, self._writer = lane, database, writer
        self._names = [score.name for score in settings.score]
        self._compares_runs = any((s.evaluator or s.name) == "tool_path" for s in settings.score)
        self._pool = WorkerPool(
            workers, partial(Supervisor, settings, database.path.absolute(), lane)
        )
        self._wake, self._stop = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=lane.name.lower(), daemon=True)
        # Faults in a row, and the latest of them.
        self.faults, self.fault = 0, ""

    @abstractmethod
    def step(self) -> bool:
        """Do one batch, and say whether more may be waiting."""

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        """Work in hand is dropped: it is still on record, and is taken up at the next start."""
        self._stop.set()
        self._wake.set()
        while self._thread.is_alive():
            self._pool.close()
            self._thread.join(0.1)
        self._pool.close()

    def _work(self, jobs: list[Job]) -> Results:
        return self._pool.run(lambda worker: worker.run(jobs, self._look_up))

    def _look_up(self, questions: dict[str, str]) -> dict[str, QuestionContext]:
        with self._database.cursor() as cursor:
            return work.question_contexts(cursor, questions, with_runs=self._compares_runs)

    def _run(self) -> None:
        while not self._stop.is_set():
            self._wake.clear()
            try:
                more = self.step()
                self.faults = 0
            except Exception as error:
                if not self.faults and not self._stop.is_set():
                    foreseen = isinstance(error, StorageError | WorkerError)
                    log.error("Scoring is held up: %s", error, exc_info=not foreseen)
                self.faults, self.fault = self.faults + 1, str(error)
                self._stop.wait(_PAUSE_AFTER_FAULT_SECONDS)
            else:
                if not more:
                    self._wake.wait(self.idle_seconds)
