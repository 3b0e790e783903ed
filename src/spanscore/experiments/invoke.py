"""Calls users' functions, whether sync or async, within a time limit."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from traceback import walk_tb
from typing import Any, TypeVar

from spanscore.traces.jsontext import well_formed

Value = TypeVar("Value")
# Runs a call somewhere, and gives its result.
Caller = Callable[[Callable[[], Any]], Awaitable[Any]]
LoopRunner = Callable[[Coroutine[Any, Any, None]], None]


class Overdue(Exception):
    """Our own time limit passed, which a function's `TimeoutError` does not mean."""


class _Carried(BaseException):
    """Takes a KeyboardInterrupt out through the tasks. By itself it would stop them uncleaned."""


def is_async(function: Callable[..., Any]) -> bool:
    forms = (function, type(function).__call__)
    return any(inspect.iscoroutinefunction(f) or inspect.isasyncgenfunction(f) for f in forms)


def cause(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        # A task group's own message names no cause.
        return "; ".join(dict.fromkeys(map(cause, error.exceptions)))
    return well_formed(f"{type(error).__name__}: {error}".removesuffix(": "))


def is_interruption(error: BaseException) -> bool:
    """Whether it is meant for the run, rather than the fault of one function."""
    if isinstance(error, asyncio.CancelledError) and _in_event_loop():
        task = asyncio.current_task()
        return bool(task and task.cancelling())
    return not isinstance(error, Exception | SystemExit | asyncio.CancelledError)


def out_of_task(interruption: BaseException) -> BaseException:
    return _Carried(interruption) if isinstance(interruption, KeyboardInterrupt) else interruption


async def inline(call: Callable[[], Any]) -> Any:
    return call()


class DaemonThreads(ThreadPoolExecutor):
    """A daemon for each call, so that one that timed out holds up neither the run nor the exit."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        done: Future[Any] = Future()
        done.set_running_or_notify_cancel()

        def work() -> None:
            try:
                done.set_result(function(*args, **kwargs))
            except BaseException as error:
                done.set_exception(error)

        threading.Thread(target=work, name="spanscore-row", daemon=True).start()
        return done


async def in_thread(call: Callable[[], Any]) -> Any:
    def guarded() -> tuple[Any, BaseException | None]:
        try:
            return call(), None
        except BaseException as error:
            # A future cannot carry every exception: StopIteration would leave it waiting.
            return None, error

    done = DaemonThreads().submit(contextvars.copy_context().run, guarded)
    result, error = await asyncio.wrap_future(done)
    if error is not None:
        raise error
    return result


def one_thread_at_a_time() -> Caller:
    turn = asyncio.Lock()

    async def call_in_turn(call: Callable[[], Any]) -> Any:
        async with turn:
            return await in_thread(call)

    return call_in_turn


async def within(seconds: float | None, work: Awaitable[Value]) -> Value:
    """Raises `Overdue`, even if the work ignores its cancellation."""
    if seconds is None:
        return await work

    async def guarded() -> tuple[Any, BaseException | None]:
        try:
            return await work, None
        except (SystemExit, KeyboardInterrupt) as error:
            # Out of a task, these would end the loop.
            return None, error

    task = asyncio.ensure_future(guarded())
    try:
        finished, _ = await asyncio.wait([task], timeout=seconds)
    finally:
        task.cancel()
    if not finished:
        # Its spans end as it unwinds.
        await asyncio.wait([task], timeout=0.1)
        raise Overdue(f"timed out after {seconds:g} s")
    result, error = task.result()
    if error is not None:
        raise error
    return result  # type: ignore[no-any-return]


@contextmanager
def event_loop() -> Iterator[LoopRunner]:
    """One loop for a whole run. A notebook's is busy with the caller, so there it gets a thread."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    if not _in_event_loop():
        with runner:
            yield partial(_run, runner, contextvars.copy_context())
        return
    with ThreadPoolExecutor(1) as thread:
        loop = thread.submit(runner.get_loop).result()

        def run(work: Coroutine[Any, Any, None]) -> None:
            running = thread.submit(_run, runner, contextvars.copy_context(), work)
            try:
                # A signal that lands on another thread does not wake this one.
                while not wait([running], timeout=0.1).done:
                    pass
                running.result()
            finally:
                if not running.done():
                    loop.call_soon_threadsafe(_cancel_all)

        try:
            yield run
        finally:
            thread.submit(runner.close).result()


def _run(
    runner: asyncio.Runner, context: contextvars.Context, work: Coroutine[Any, Any, None]
) -> None:
    task = runner.get_loop().create_task(work, context=context)
    try:
        while not task.done():
            try:
                runner.run(_until_done(task))
            except SystemExit as ending:
                # An agent's inner task stopped the loop. Its row fails once the loop goes on.
                if not _is_from_task(ending):
                    raise
        task.result()
    except _Carried as carried:
        raise carried.args[0] from None


async def _until_done(task: asyncio.Task[None]) -> None:
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        if not task.cancelling():
            task.cancel()
        await asyncio.wait([task])
        raise


def _is_from_task(error: BaseException) -> bool:
    """Rather than from a signal's handler, while the loop was waiting."""
    return any(
        frame.f_code.co_flags & inspect.CO_COROUTINE for frame, _ in walk_tb(error.__traceback__)
    )


def _cancel_all() -> None:
    for task in asyncio.all_tasks():
        task.cancel()


def _in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
