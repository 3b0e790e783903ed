"""The traces that a worker has in hand. A slow lane's stay with it from one slice to the next."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from spanscore.evaluators.lanes import Lane
from spanscore.scoring.batch import JobBatch
from spanscore.scoring.fair_queue import Account, current_account
from spanscore.scoring.jobs import READING, Job, Progress
from spanscore.scoring.time_limit import TimeLimit
from spanscore.storage.read_back import QuestionContext
from spanscore.storage.rows import Results

# This often, the collector saves what is finished and hands over what is new.
_SLICE_SECONDS = 0.5


class JobsInHand:
    def __init__(
        self, batch_of: Callable[[list[Job]], JobBatch], lane: Lane, time_limit: TimeLimit
    ) -> None:
        self._batch_of, self._lane, self._time_limit = batch_of, lane, time_limit
        self._new: dict[int, JobBatch] = {}
        self._tasks: dict[int, asyncio.Task[Results]] = {}
        # A large trace takes seconds to read, in which the others go on.
        self._reader = ThreadPoolExecutor(1, "reader")
        self._reading: dict[int, tuple[JobBatch, Future[dict[str, str]]]] = {}
        self._accounts: dict[int, Account] = {}
        self._is_sliced = False

    def take(self, jobs: list[Job]) -> dict[str, str]:
        """Returns each trace's question key, so that the collector can look up its context."""
        self._is_sliced = self._lane is not Lane.QUICK and not any(job.stepwise for job in jobs)
        groups = [[job] for job in jobs] if self._is_sliced else [jobs] if jobs else []
        questions: dict[str, str] = {}
        for group in groups:
            number, batch = group[0].number, self._batch_of(group)
            self._accounts[number] = Account(number, group[0].trace.size)
            if self._is_sliced and group[0].trace.is_large:
                self._reading[number] = batch, self._reader.submit(batch.read)
            else:
                self._new[number] = batch
                questions |= batch.read()
        for number in [number for number, (_, read) in self._reading.items() if read.done()]:
            self._new[number], read = self._reading.pop(number)
            questions |= read.result()
        return questions

    async def advance(self, contexts: dict[str, QuestionContext]) -> Progress:
        for number in list(self._new):
            # A task keeps the context in which it was made.
            current_account.set(self._accounts.pop(number))
            self._tasks[number] = asyncio.create_task(self._new.pop(number).score(contexts))
        results = Results()
        awaited: list[asyncio.Future[Any]] = [*self._tasks.values()]
        awaited += (asyncio.wrap_future(read) for _, read in self._reading.values())
        if awaited:
            self._time_limit.begin(min([*self._tasks, *self._reading]), READING)
            ticking = asyncio.create_task(self._time_limit.tick())
            seconds = _SLICE_SECONDS if self._is_sliced else None
            await asyncio.wait(awaited, timeout=seconds)
            ticking.cancel()
        for number in [number for number, task in self._tasks.items() if task.done()]:
            results.extend(self._tasks.pop(number).result())
        return Progress(results, {*self._tasks, *self._reading})
