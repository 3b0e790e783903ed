"""Runs an executor on each row, and its outputs through the evaluators' runner."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable, Coroutine, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from spanscore.evaluators.case import Case
from spanscore.evaluators.runner import Evaluator, check_signature, run
from spanscore.evaluators.wording import show
from spanscore.experiments.results import Result, Row, Summary
from spanscore.traces.outcomes import Failed

# An async executor usually calls a service with a rate limit.
ROWS_AT_ONCE = 8
_GAPS = {
    "input": "The row's data is None.",
    "output": "The executor returned None.",
    "target": "The row has no target.",
}


class _Raised(NamedTuple):
    error: BaseException


def evaluate(
    data: Iterable[Mapping[str, Any]],
    executor: Callable[[Any], Any],
    evaluators: Mapping[str, Evaluator],
) -> Result:
    """Call `executor` with each row's `data`, and score what it returns against the row's `target`.

    The executor and the evaluators may be sync or async. One that raises fails its own row.
    """
    rows = list(data)
    _check(rows, executor, evaluators)
    # A sync executor runs here, outside our event loop, so that it may start one of its own.
    outputs = [_call(executor, row["data"]) for row in rows]
    scored = _wait_for(_score_all(rows, outputs, evaluators))
    summaries = {name: Summary.of([row.outcomes[name] for row in scored]) for name in evaluators}
    return Result(scored, summaries)


def _check(rows: list[Any], executor: Any, evaluators: Any) -> None:
    """Mistakes that would fail every row are raised before any is run."""
    for index, row in enumerate(rows):
        if not isinstance(row, Mapping) or "data" not in row:
            raise ValueError(
                f'data[{index}] must be {{"data": ..., "target": ...}}, not {show(row)}'
            )
    if not callable(executor):
        raise TypeError(f"executor must be a function, not {type(executor).__name__}")
    if not isinstance(evaluators, Mapping) or not evaluators:
        raise TypeError('evaluators must name at least one function, as in {"right": is_right}')
    for name, evaluator in evaluators.items():
        try:
            check_signature(evaluator)
        except TypeError as error:
            raise TypeError(f"evaluator {name!r}: {error}") from None


def _call(executor: Callable[[Any], Any], data: Any) -> Any:
    try:
        return executor(data)
    except (Exception, SystemExit) as error:
        return _Raised(error)


async def _score_all(
    rows: list[Mapping[str, Any]], outputs: list[Any], evaluators: Mapping[str, Evaluator]
) -> list[Row]:
    slots = asyncio.Semaphore(ROWS_AT_ONCE)

    async def finish(output: Any) -> Any:
        async with slots:
            try:
                return await output if inspect.isawaitable(output) else output
            except (Exception, SystemExit) as error:
                return _Raised(error)

    async def score(row: Mapping[str, Any], output: Any) -> Row:
        data, target = row["data"], row.get("target")
        if isinstance(output, _Raised):
            cause = f"{type(output.error).__name__}: {output.error}".removesuffix(": ")
            failure = Failed(f"The executor raised {cause}")
            return Row(data, target, None, dict.fromkeys(evaluators, failure))
        case = Case(input=data, output=output, target=target, gaps=dict(_GAPS))
        async with slots:
            outcomes = await asyncio.gather(*(run(one, case) for one in evaluators.values()))
        return Row(data, target, output, dict(zip(evaluators, outcomes, strict=True)))

    # Scoring waits, since a sync evaluator would block executors in the middle of their requests.
    finished = await asyncio.gather(*map(finish, outputs))
    return await asyncio.gather(*map(score, rows, finished))


def _wait_for(work: Coroutine[Any, Any, list[Row]]) -> list[Row]:
    """A notebook's own loop is busy with the caller, so there the work gets a thread."""
    if not _in_event_loop():
        return asyncio.run(work)
    interrupted = threading.Event()

    async def until_interrupted() -> list[Row]:
        task = asyncio.ensure_future(work)
        while not (task.done() or interrupted.is_set()):
            await asyncio.wait([task], timeout=0.1)
        task.cancel()
        return await task

    context = contextvars.copy_context()
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(lambda: context.run(asyncio.run, until_interrupted())).result()
        finally:
            interrupted.set()


def _in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
