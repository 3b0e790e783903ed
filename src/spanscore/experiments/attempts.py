"""One call of the executor, inside its own trace."""

import inspect
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from spanscore.experiments.invoke import (
    Caller,
    Overdue,
    cause,
    is_interruption,
    out_of_task,
    within,
)
from spanscore.experiments.plan import Turn
from spanscore.experiments.spans.row_trace import RowTrace
from spanscore.experiments.values import plain


class Attempt:
    def __init__(self, call: Callable[[], Any], turn: Turn, trace: RowTrace) -> None:
        self.turn, self.trace = turn, trace
        self.output: Any = None
        self.stored_output: Any = None
        self.error: str | None = None
        self.duration_ms = 0.0
        self._call = partial(_call, call)
        self._began = time.perf_counter()
        self._pending: Any = None

    @property
    def is_pending(self) -> bool:
        return self._pending is not None

    def start_here(self) -> None:
        """Calls the executor in this thread. What it leaves to be awaited waits for `finish`."""
        try:
            with self.trace.current():
                result = self._call()
        except BaseException as error:
            self._fail(error)
        else:
            if inspect.isawaitable(result) or inspect.isasyncgen(result):
                self._pending = result
            else:
                self._end(result)

    async def finish(self) -> None:
        if (pending := self._pending) is not None:
            await self._settle(lambda: _resolved(pending), None)

    async def run(self, caller: Caller, seconds: float | None) -> None:
        async def work() -> Any:
            return await _resolved(await caller(self._call))

        await self._settle(work, seconds)

    async def _settle(self, work: Callable[[], Any], seconds: float | None) -> None:
        try:
            with self.trace.current():
                result = await within(seconds, work())
        except BaseException as error:
            self._fail(out_of_task(error))
        else:
            self._end(result)

    def _fail(self, error: BaseException) -> None:
        if is_interruption(error):
            self.trace.end(None, "The run was interrupted.")
            self.trace.close()
            raise error
        if isinstance(error, Overdue):
            self._end(None, f"The executor {error}.")
        else:
            self._end(None, plain(f"The executor raised {cause(error)}"), error)

    def _end(
        self, output: Any, error: str | None = None, raised: BaseException | None = None
    ) -> None:
        self.duration_ms = (time.perf_counter() - self._began) * 1000
        self.output, self.stored_output, self.error = output, plain(output), error
        self.trace.end(self.stored_output, error, raised)


def _call(call: Callable[[], Any]) -> Any:
    result = call()
    return _joined(list(result)) if inspect.isgenerator(result) else result


async def _resolved(result: Any) -> Any:
    result = await result if inspect.isawaitable(result) else result
    return _joined([piece async for piece in result]) if inspect.isasyncgen(result) else result


def _joined(pieces: list[Any]) -> Any:
    """A streamed answer is read to its end inside the row, where its spans belong."""
    return "".join(pieces) if all(isinstance(piece, str) for piece in pieces) else pieces
