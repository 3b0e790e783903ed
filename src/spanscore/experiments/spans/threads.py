"""Python's threads start with an empty context, so their spans would each begin a new trace."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from opentelemetry import context
from opentelemetry.context import Context


@contextmanager
def attached(wanted: Context) -> Iterator[None]:
    token = context.attach(wanted)
    try:
        yield
    finally:
        context.detach(token)


@contextmanager
def context_carried(is_in_row: Callable[[], bool]) -> Iterator[None]:
    """Meanwhile, a thread or a pool's job that a row starts is part of that row's trace."""
    start, submit = threading.Thread.start, ThreadPoolExecutor.submit

    def start_in_row(thread: threading.Thread) -> None:
        if is_in_row():
            vars(thread)["run"] = _in_this_context(thread.run)
        start(thread)

    def submit_in_row(
        pool: ThreadPoolExecutor, job: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Future[Any]:
        if not is_in_row():
            return submit(pool, job, *args, **kwargs)
        job = _in_this_context(job)
        # A worker that is started now will outlive the row.
        with attached(Context()):
            return submit(pool, job, *args, **kwargs)

    with (
        _replaced(threading.Thread, "start", start_in_row),
        _replaced(ThreadPoolExecutor, "submit", submit_in_row),
    ):
        yield


def _in_this_context(function: Callable[..., Any]) -> Callable[..., Any]:
    current = context.get_current()

    def call(*args: Any, **kwargs: Any) -> Any:
        with attached(current):
            return function(*args, **kwargs)

    return call


@contextmanager
def _replaced(owner: type, name: str, method: object) -> Iterator[None]:
    original = vars(owner)[name]
    setattr(owner, name, method)
    try:
        yield
    finally:
        # An instrumentor may have wrapped it since.
        if vars(owner)[name] is method:
            setattr(owner, name, original)
