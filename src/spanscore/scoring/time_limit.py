"""Ends a step that blocks a worker for too long."""

import asyncio
import signal
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from spanscore.scoring.jobs import Heartbeat

Result = TypeVar("Result")

_TICKS = 50


class TimeLimit:
    """Each new step, and each turn of the event loop, is a beat of the heartbeat.

    The supervisor sends an alarm when the beats stop, so the error lands in the blocking step.
    """

    def __init__(self, heartbeat: Heartbeat, seconds: float) -> None:
        self._heartbeat, self.seconds = heartbeat, seconds
        self._is_armed = False
        signal.signal(signal.SIGALRM, self._raise)

    def begin(self, job: int, name: str, allowance: float = 1) -> None:
        self._heartbeat.show(job, name, allowance)

    @contextmanager
    def armed(self) -> Iterator[None]:
        self._is_armed = True
        try:
            yield
        finally:
            self._is_armed = False

    async def tick(self) -> None:
        while True:
            await asyncio.sleep(self.seconds / 10)
            self.begin(*self._heartbeat.read()[:2])

    async def limited(self, step: Coroutine[Any, Any, Result]) -> Result:
        """Counts in ticks, so that a wait while other steps block the loop is one tick only."""
        task = asyncio.create_task(step)
        for _ in range(_TICKS):
            await asyncio.wait([task], timeout=self.seconds / _TICKS)
            if task.done():
                return task.result()
        task.cancel()
        raise self._error()

    def _error(self) -> TimeoutError:
        return TimeoutError(f"it ran for over {self.seconds:g} s (evaluator_seconds in [limits])")

    def _raise(self, *_: object) -> None:
        # The step may have ended just as the alarm was sent.
        step = self._heartbeat.read()
        if self._is_armed and time.monotonic() - step.beat >= self.seconds * step.allowance:
            raise self._error()
