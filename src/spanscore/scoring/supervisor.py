"""Keeps a worker process alive, and finds the step to blame when it dies or hangs."""

import logging
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from spanscore.config.file import Settings
from spanscore.evaluators.lanes import Lane
from spanscore.scoring.jobs import READING, Heartbeat, Job, ModelTask, Progress, Result, Step
from spanscore.storage.read_back import QuestionContext
from spanscore.storage.rows import Results
from spanscore.util.work_clock import WorkClock

log = logging.getLogger(__name__)

LookUp = Callable[[dict[str, str]], dict[str, QuestionContext]]

_NO_JOB = -1
_START_SECONDS = 120
_POLL_SECONDS = 0.2
# An alarm ends most stalls. This much later, the worker is taken to be stuck in native code.
_GRACE_SECONDS = 5


class WorkerError(Exception):
    """The worker cannot work at all, whatever the trace."""


class _Lost(Exception):
    def __init__(self, how: str, step: Step) -> None:
        self.how, self.step = how, step


class Supervisor:
    def __init__(self, settings: Settings, database: Path, lane: Lane) -> None:
        self._greeting = (settings, database, lane)
        self._seconds = settings.limits.evaluator_seconds
        self._worker: _Process | None = None
        self._closed = False
        self.in_hand: list[Job] = []

    def start(self) -> "_Process":
        if self._closed:
            raise WorkerError("the collector is stopping")
        if self._worker is None or self._worker.process.poll() is not None:
            self._worker = _Process(self._greeting)
        return self._worker

    def run(self, jobs: list[Job], look_up: LookUp) -> Results:
        """`jobs` include those in hand. A slow lane's worker may keep some in hand.

        A step is blamed only if it ends a worker twice, the second time with its trace alone.
        """
        results, self.in_hand = Results(), []
        queue: list[tuple[list[Job], set[str]]] = [(jobs, set())]
        while queue:
            batch, suspected = queue.pop()
            try:
                results.extend(self._attempt(batch, look_up) if batch else Results())
            except _Lost as lost:
                if self._closed or lost.step.job == _NO_JOB:
                    raise WorkerError(f"a scoring process {lost.how}") from None
                job = next((each for each in batch if each.number == lost.step.job), batch[0])
                name = lost.step.name
                log.warning("A scoring process %s, at trace %s.", lost.how, job.trace.trace_id)
                if READING in job.blamed:
                    raise WorkerError(f"a scoring process {lost.how}") from None
                if name in suspected:
                    job.blamed[READING if name in job.blamed else name] = (
                        f"ended its process, which {lost.how}"
                    )
                for each in batch:
                    each.stepwise = True
                queue.append(([other for other in batch if other is not job], set()))
                queue.append(([job], suspected | {name}))
        return results

    def call(self, task: ModelTask[Result]) -> Result:
        worker = self.start()
        try:
            worker.heartbeat.show(_NO_JOB, READING)
            result: Result = worker.ask(task, self._seconds)
        except _Lost as lost:
            worker.end()
            raise WorkerError(f"a scoring process {lost.how}") from None
        if isinstance(result, Exception):
            raise WorkerError(str(result))
        return result

    def close(self) -> None:
        self._closed = True
        self.end_worker()

    def end_worker(self) -> None:
        """Another starts when there is work."""
        if self._worker:
            self._worker.end()

    def _attempt(self, jobs: list[Job], look_up: LookUp) -> Results:
        worker = self.start()
        try:
            worker.heartbeat.show(_NO_JOB, READING)
            new = [job for job in jobs if job.number not in worker.unfinished]
            questions = worker.ask(new, self._seconds)
            progress: Progress = worker.ask(look_up(questions), self._seconds)
        except BaseException:
            worker.end()
            raise
        worker.unfinished = progress.unfinished
        self.in_hand = [job for job in jobs if job.number in worker.unfinished]
        return progress.results


class _Process:
    def __init__(self, greeting: object) -> None:
        ours, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as shared:
            shared.truncate(Heartbeat.SIZE)
            self.heartbeat = Heartbeat(shared.fileno())
            descriptors = (theirs.fileno(), shared.fileno())
            module = "spanscore.scoring.worker"
            # -P keeps the working folder's files from shadowing installed packages.
            command = [sys.executable, "-P", "-m", module, *map(str, descriptors)]
            self.process = subprocess.Popen(
                command, pass_fds=descriptors, stdin=subprocess.DEVNULL, stdout=2
            )
        self._connection: Connection[Any, Any] = Connection(ours.detach())
        self._clock = WorkClock(self.process.pid, _POLL_SECONDS)
        self._connection.send(greeting)
        self.unfinished: set[int] = set()

    def ask(self, message: object, seconds: float) -> Any:
        try:
            self._connection.send(message)
            step, began, alarmed = None, 0.0, False
            while not self._connection.poll(_POLL_SECONDS):
                now = self._clock.advance()
                if (latest := self.heartbeat.read()) != step:
                    step, began, alarmed = latest, now, False
                limit = seconds * latest.allowance
                allowed = _START_SECONDS if latest.job == _NO_JOB else limit + _GRACE_SECONDS
                if now - began > allowed:
                    raise _Lost(f"hung for {allowed:g} s", latest)
                if now - began > limit and latest.job != _NO_JOB and not alarmed:
                    self.process.send_signal(signal.SIGALRM)
                    alarmed = True
            return self._connection.recv()
        except (EOFError, OSError):
            self.end()
            raise _Lost(
                f"died with code {self.process.returncode}", self.heartbeat.read()
            ) from None

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
