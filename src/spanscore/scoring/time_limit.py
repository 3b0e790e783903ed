"""Ends a step that blocks a worker for too long."""

import asyncio
import signal
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from spanscore.scoring.jobs import Heartbeat

Result = TypeVar("Result")

_TICKS = 50


class TimeLimit:
    """An alarm that each new step, and each turn of the event loop, puts off.

    It can only go off inside code that is blocking, so the error lands in the guilty step.
    """

    def __init__(self, heartbeat: Heartbeat, seconds: float) -> None:
        self._heartbeat, self.seconds = heartbeat, seconds
        signal.signal(signal.SIGALRM, self._raise)

    def begin(self, job: int, name: str) -> None:
        self._heartbeat.show(job, name)
        signal.setitimer(signal.ITIMER_REAL, self.seconds)

    @contextmanager
    def armed(self) -> Iterator[None]:
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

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
        raise self._error()
