"""Runs a function inside a span, whether it is plain, async or a generator."""

import inspect
import logging
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from typing import Any

from opentelemetry import trace

log = logging.getLogger(__name__)

Attributes = Mapping[str, Any]
_END = object()


def traced(
    function: Callable[..., Any],
    name: str,
    fixed: Attributes,
    before: Callable[[dict[str, Any]], Attributes],
    after: Callable[[Any], Attributes],
) -> Callable[..., Any]:
    """`before` describes the arguments, by name, and `after` the result."""
    signature = inspect.signature(function)

    def start(args: Any, kwargs: Any) -> trace.Span:
        span = trace.get_tracer("spanscore").start_span(name, attributes=fixed)
        with _recording():
            span.set_attributes(before(_named(signature, args, kwargs)))
        return span

    def finish(span: trace.Span, result: Any) -> Any:
        with _recording():
            span.set_attributes(after(result))
        return result

    def plain(*args: Any, **kwargs: Any) -> Any:
        with trace.use_span(start(args, kwargs), end_on_exit=True) as span:
            return finish(span, function(*args, **kwargs))

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        with trace.use_span(start(args, kwargs), end_on_exit=True) as span:
            return finish(span, await function(*args, **kwargs))

    # A generator's span is current only while it runs, not while its caller does.
    def streamed(*args: Any, **kwargs: Any) -> Iterator[Any]:
        items, span, pieces = function(*args, **kwargs), start(args, kwargs), []
        try:
            while True:
                with trace.use_span(span):
                    if (piece := next(items, _END)) is _END:
                        return
                pieces.append(piece)
                yield piece
        finally:
            items.close()
            finish(span, _joined(pieces))
            span.end()

    async def streamed_async(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        items, span, pieces = function(*args, **kwargs), start(args, kwargs), []
        try:
            while True:
                with trace.use_span(span):
                    if (piece := await anext(items, _END)) is _END:
                        return
                pieces.append(piece)
                yield piece
        finally:
            await items.aclose()
            finish(span, _joined(pieces))
            span.end()

    kinds: tuple[tuple[Callable[[Any], bool], Callable[..., Any]], ...] = (
        (inspect.iscoroutinefunction, awaited),
        (inspect.isgeneratorfunction, streamed),
        (inspect.isasyncgenfunction, streamed_async),
    )
    return wraps(function)(next((wrapper for test, wrapper in kinds if test(function)), plain))


@contextmanager
def _recording() -> Iterator[None]:
    """A fault in tracing must not break the agent."""
    try:
        yield
    except Exception as error:
        log.warning("spanscore could not record a value: %s", error)


def _named(signature: inspect.Signature, args: Any, kwargs: Any) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for name, value in signature.bind_partial(*args, **kwargs).arguments.items():
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            named |= value
        elif name not in ("self", "cls"):
            named[name] = value
    return named


def _joined(pieces: list[Any]) -> Any:
    return "".join(pieces) if pieces and all(isinstance(p, str) for p in pieces) else pieces
