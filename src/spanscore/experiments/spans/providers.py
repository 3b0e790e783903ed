"""A tracer provider on loan, for a process that has set none."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from secrets import randbits
from typing import Any

from opentelemetry import trace
from opentelemetry.sdk.trace import SpanLimits, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

LIMITS = SpanLimits(max_span_attributes=10_000)


class UnseededIds(RandomIdGenerator):
    """The SDK draws from `random`, which evaluations often seed."""

    def generate_span_id(self) -> int:
        return randbits(64) or 1

    def generate_trace_id(self) -> int:
        return randbits(128) or 1


@contextmanager
def lent_if_needed(processor: SpanProcessor) -> Iterator[None]:
    """Afterwards the process is still free to set a provider of its own."""
    if not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        yield
        return
    # `set_tracer_provider` works only once, and that turn is the application's.
    trace._TRACER_PROVIDER = lent = Lent(processor)
    try:
        yield
    finally:
        if trace._TRACER_PROVIDER is lent:
            trace._TRACER_PROVIDER = None
            if lent.is_adopted:
                trace.set_tracer_provider(lent)
            else:
                lent.shutdown()


class Lent(TracerProvider):
    def __init__(self, processor: SpanProcessor) -> None:
        super().__init__(ALWAYS_ON, id_generator=UnseededIds(), span_limits=LIMITS)
        super().add_span_processor(processor)
        # Whether the application has added an exporter, and so counts on this provider.
        self.is_adopted = False

    def add_span_processor(self, span_processor: SpanProcessor) -> None:
        self.is_adopted = True
        super().add_span_processor(span_processor)

    def get_tracer(self, *args: Any, **kwargs: Any) -> trace.Tracer:
        return _Following(lambda: plain_tracer(trace.get_tracer_provider(), *args, **kwargs))


def plain_tracer(provider: trace.TracerProvider, *args: Any, **kwargs: Any) -> trace.Tracer:
    if isinstance(provider, Lent):
        return TracerProvider.get_tracer(provider, *args, **kwargs)
    return provider.get_tracer(*args, **kwargs)


class _Following(trace.Tracer):
    """Libraries keep their tracers, so these must pass to whichever provider comes next."""

    def __init__(self, current: Callable[[], trace.Tracer]) -> None:
        self._current = current

    def start_span(self, *args: Any, **kwargs: Any) -> trace.Span:
        return self._current().start_span(*args, **kwargs)

    def start_as_current_span(self, *args: Any, **kwargs: Any) -> Any:
        return self._current().start_as_current_span(*args, **kwargs)
