"""Shares a slow lane's processor, models and judge among the traces that it has in hand."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

Result = TypeVar("Result")

# Or a heavy trace would never end while light ones keep coming.
_SHARE_OF_OLDEST = 0.25
# As many as the judge can be asked at once.
_CASES_AT_ONCE = 256


@dataclass(eq=False)
class Account:
    """How much of each queue's time one trace has had. An older trace has a lower number."""

    number: int
    size: int = 1
    used: "defaultdict[FairQueue, float]" = field(default_factory=lambda: defaultdict(float))

    def rank(self, queue: "FairQueue") -> tuple[float, int]:
        """Time counts by the trace's bytes, or many heavy traces would leave a light one little."""
        return self.used[queue] * self.size, self.size


current_account: ContextVar[Account] = ContextVar("current_account")
_OF_NO_TRACE = Account(-1)


class FairQueue:
    """The trace that has had the least goes next, so a light one waits for no heavy one."""

    def __init__(self, capacity: float) -> None:
        self.capacity = capacity
        self._taken = 0
        self._waiting: dict[Account, deque[tuple[int, asyncio.Future[bool]]]] = {}
        self._owed_to_oldest = 0.0
        self._is_granting = False

    @asynccontextmanager
    async def turn(self, size: int = 1) -> AsyncIterator[None]:
        account = current_account.get(_OF_NO_TRACE)
        granted = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(account, deque()).append((size, granted))
        self._grant_soon()
        began = time.monotonic()
        try:
            await granted
            began = time.monotonic()
            yield
        finally:
            if not granted.cancelled():
                cost = size * (time.monotonic() - began)
                account.used[self] += cost
                self._owed_to_oldest += cost * (_SHARE_OF_OLDEST - granted.result())
                self._taken -= size
                self._grant_soon()

    def _grant_soon(self) -> None:
        """Not at once: the trace whose turn has ended may be about to ask for another."""
        if not self._is_granting:
            self._is_granting = True
            asyncio.get_running_loop().call_soon(self._grant)

    def _grant(self) -> None:
        self._is_granting = False
        while self._waiting and self._taken < self.capacity:
            is_owed = self._owed_to_oldest > 0
            account = min(self._waiting, key=lambda a: (a.number,) if is_owed else a.rank(self))
            size, granted = self._waiting[account].popleft()
            if not self._waiting[account]:
                del self._waiting[account]
            if not granted.cancelled():
                self._taken += size
                granted.set_result(is_owed)


_processor = FairQueue(1)


async def in_turns(steps: Iterable[Callable[[], Coroutine[Any, Any, Result]]]) -> list[Result]:
    """As `gather`, but each step starts in a turn, which lasts until the step first waits."""
    places, tasks = asyncio.Semaphore(_CASES_AT_ONCE), []
    for step in steps:
        await places.acquire()
        async with _processor.turn():
            tasks.append(asyncio.create_task(step()))
            tasks[-1].add_done_callback(lambda _: places.release())
            # One round of the loop starts the task, and the next the one under its time limit.
            await asyncio.sleep(0)
            await asyncio.sleep(0)
    return await asyncio.gather(*tasks)
