"""Decides how many rows run at once, and in which threads."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple

from spanscore.experiments.invoke import (
    Caller,
    DaemonThreads,
    LoopRunner,
    event_loop,
    in_thread,
    inline,
    one_thread_at_a_time,
)
from spanscore.experiments.sessions import Session

Conclude = Callable[[Session], Awaitable[None]]

# An async executor usually calls a service with a rate limit.
ROWS_AT_ONCE = 8
_WAVE_SECONDS = 1.0


class Schedule(NamedTuple):
    is_async: bool
    concurrency: int | None
    timeout: float | None

    @property
    def at_once(self) -> int:
        return self.concurrency or (ROWS_AT_ONCE if self.is_async else 1)

    @property
    def in_callers_thread(self) -> bool:
        """Sync code may not be safe in threads, so it gets none unless a setting needs them."""
        return not self.is_async and self.at_once == 1 and self.timeout is None

    def evaluator_caller(self) -> Caller:
        """On the loop, a sync evaluator would block executors in the middle of their requests."""
        if self.in_callers_thread:
            return inline
        return in_thread if self.concurrency or self.timeout else one_thread_at_a_time()

    def run(self, sessions: Iterable[Session], conclude: Conclude) -> None:
        """Each session's turns run in order."""
        with event_loop() as run:
            if self.in_callers_thread:
                _in_waves(sessions, conclude, self.concurrency or ROWS_AT_ONCE, run)
            else:
                run(self._overlapping(sessions, conclude))

    async def _overlapping(self, sessions: Iterable[Session], conclude: Conclude) -> None:
        waiting = iter(sessions)
        if self.timeout:
            # For an async executor that hangs inside `to_thread`.
            asyncio.get_running_loop().set_default_executor(DaemonThreads())

        async def work() -> None:
            for session in waiting:
                await session.run(inline if self.is_async else in_thread, self.timeout)
                await conclude(session)

        await asyncio.gather(*(work() for _ in range(self.at_once)))


def _in_waves(sessions: Iterable[Session], conclude: Conclude, most: int, run: LoopRunner) -> None:
    """The executor runs outside our loop, so that it may start one of its own.

    Quick rows are scored several together, so that judges' calls overlap and models get batches.
    """

    async def score(wave: list[Session]) -> None:
        await asyncio.gather(*(session.finish() for session in wave))
        await asyncio.gather(*map(conclude, wave))

    wave: list[Session] = []
    began = time.monotonic()
    try:
        for session in sessions:
            session.start_here()
            wave.append(session)
            if len(wave) == most or time.monotonic() - began > _WAVE_SECONDS:
                full, wave = wave, []
                run(score(full))
                began = time.monotonic()
    finally:
        # After an interruption too, since these outputs are already paid for.
        run(score(wave))
