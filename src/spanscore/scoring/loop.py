"""The scoring loop: a lane for cheap work, and one each for models, the judge and users' code."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from spanscore.collector.intake import Unavailable
from spanscore.config.file import Settings
from spanscore.evaluators.lanes import Lane
from spanscore.evaluators.rules import Rule
from spanscore.scoring.jobs import ModelTask, Result
from spanscore.scoring.quick_lane import QuickLane
from spanscore.scoring.reasons import ReasonGrouper
from spanscore.scoring.slow_lane import SlowLane
from spanscore.scoring.supervisor import WorkerError
from spanscore.storage.database import Database
from spanscore.storage.scoring import work
from spanscore.storage.writer import Writer
from spanscore.util.background import PeriodicTask
from spanscore.util.errors import InputError

_FAULTS_BEFORE_GIVING_UP = 5
_POLL_SECONDS = 0.03
_GROUPING_SECONDS = 3


class ScoringLoop:
    def __init__(
        self, database: Database, writer: Writer, settings: Settings, rules: list[Rule]
    ) -> None:
        if sys.platform == "win32":
            raise InputError("A collector needs Linux or macOS. On Windows, use WSL or Docker.")
        self._database = database
        self._names = [score.name for score in settings.score]
        on_sessions = {rule.name for rule in rules if rule.scope == "conversation"}
        self._reasons = ReasonGrouper(database, writer, self.with_models)
        self._slow = [
            SlowLane(lane, database, writer, settings, self.wake, on_sessions, self._reasons)
            for lane in Lane
            if lane is not Lane.QUICK
        ]
        self._quick = QuickLane(database, writer, settings, self.wake)
        self._lanes = (self._quick, self._quick.large, *self._slow)
        self._closed = False
        for lane in self._lanes:
            lane.start()
        self._grouping = PeriodicTask("Grouping", self._group_reasons, _GROUPING_SECONDS)
        self._grouping.start()

    def flush(self, seconds: float = math.inf, *, close: bool = True) -> None:
        """Return once all that has been stored is scored. With `close`, no root is awaited."""
        deadline = time.monotonic() + seconds
        with self._database.cursor() as cursor:
            seq = work.last_seq(cursor)
        self._quick.force(seq, close=close)
        self._wait(lambda: self._quick.done_through >= seq, deadline)
        self._wait(lambda: not close or self._quick.closed_through >= seq, deadline)
        revision, now = self._quick.revision, time.time()
        for lane in self._slow:
            lane.hurry(revision, now)

        def scored() -> bool:
            with self._database.cursor() as cursor:
                return not work.any_pending(cursor, self._names, now, revision)

        self._wait(scored, deadline)
        while close and time.monotonic() < deadline and self._group_reasons():
            pass

    def assemble(self) -> None:
        """Return once all that has been stored is assembled, be it only as an open trace."""
        with self._database.cursor() as cursor:
            seq = work.last_seq(cursor)
        self._quick.force(seq, close=False)
        self._wait(lambda: self._quick.done_through >= seq, math.inf)

    def with_models(self, task: ModelTask[Result]) -> Result:
        """Runs it between two batches of the model lane, so that no model is loaded twice."""
        try:
            return self._slow[0].call(task)
        except WorkerError as error:
            raise Unavailable(f"The local models cannot be used: {error}") from None

    def wake(self) -> None:
        """Tells the slow lanes that work was added to their backlog."""
        for lane in self._slow:
            lane.wake()

    @contextmanager
    def assembly_paused(self) -> Iterator[None]:
        """Inside this, no trace is between being read and being saved."""
        with self._quick.large.assembling.held(), self._quick.assembling.held():
            yield

    def unassembled(self) -> tuple[int, float]:
        """How many traces wait to be assembled, and the most seconds that one has been quiet."""
        return self._quick.unassembled()

    def close(self) -> None:
        self._closed = True
        self._grouping.stopping.set()
        for lane in self._lanes:
            lane.stop()
        self._grouping.close()

    def _group_reasons(self) -> bool:
        """A collector that runs no evaluator must not download a model."""
        return bool(self._names) and not self._closed and self._reasons.step()

    def _wait(self, done: Callable[[], bool], deadline: float) -> None:
        began = time.monotonic()
        # Earlier faults may have been mended, with the step that would show it still running.
        earlier = {lane: lane.faults for lane in self._lanes}
        while not done():
            if self._closed or time.monotonic() > deadline:
                raise Unavailable("The collector is stopping. It scores the rest when it starts.")
            for lane in self._lanes:
                earlier[lane] = min(earlier[lane], lane.faults)
                if lane.faults - earlier[lane] >= _FAULTS_BEFORE_GIVING_UP:
                    raise Unavailable(f"Scoring is held up: {lane.fault}")
            time.sleep(min(1, _POLL_SECONDS + (time.monotonic() - began) / 50))
