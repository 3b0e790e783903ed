"""Listens to the tracer provider, and keeps the spans of the rows that are running."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor, Tracer
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from spanscore.experiments.spans.providers import (
    LIMITS,
    Lent,
    UnseededIds,
    lent_if_needed,
    plain_tracer,
)
from spanscore.experiments.spans.threads import context_carried
from spanscore.traces.model import EXPERIMENT_ID

_SCOPE = "spanscore.experiments"


class _Capture(SpanProcessor):
    """There is one for the process, since a processor cannot be taken off a provider again."""

    def __init__(self) -> None:
        self._open: dict[int, tuple[str, list[ReadableSpan]]] = {}
        self._tracers: WeakKeyDictionary[trace.TracerProvider, Tracer] = WeakKeyDictionary()
        self._lock, self._runs, self._hooks = threading.RLock(), 0, ExitStack()

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Runs may overlap, and share the hooks."""
        with self._lock:
            if not self._runs:
                self._hooks.enter_context(context_carried(self._is_in_row))
                self._hooks.enter_context(lent_if_needed(self))
            self._runs += 1
        try:
            yield
        finally:
            with self._lock:
                self._runs -= 1
                if not self._runs:
                    self._hooks.close()

    def tracer(self, provider: trace.TracerProvider | None) -> Tracer:
        """Its spans go to the provider's exporters too, and are never sampled out."""
        provider = provider or trace.get_tracer_provider()
        with self._lock:
            if provider not in self._tracers:
                self._tracers[provider] = self._joined(provider)
            return self._tracers[provider]

    def open(self, trace_id: int, experiment_id: str) -> list[ReadableSpan]:
        """The list gains each span of the trace as it ends."""
        self._open[trace_id] = experiment_id, (spans := list[ReadableSpan]())
        return spans

    def close(self, trace_id: int) -> None:
        self._open.pop(trace_id, None)

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        # A collector that gets this span long before its root must not take it for live traffic.
        if row := self._open.get(span.context.trace_id):
            span.set_attribute(EXPERIMENT_ID, row[0])

    def on_end(self, span: ReadableSpan) -> None:
        if row := self._open.get(span.context.trace_id):
            row[1].append(span)

    def _is_in_row(self) -> bool:
        return trace.get_current_span().get_span_context().trace_id in self._open

    def _joined(self, provider: trace.TracerProvider) -> Tracer:
        own = plain_tracer(provider, _SCOPE)
        # Tracers such as Logfire's wrap the SDK's provider, and offer the same method.
        if not isinstance(provider, Lent) and hasattr(provider, "add_span_processor"):
            provider.add_span_processor(self)
        processor: Any = own.span_processor if isinstance(own, Tracer) else self
        resource = getattr(provider, "resource", None) or Resource.create()
        scope = InstrumentationScope(_SCOPE)
        no_info: Any = None
        return Tracer(ALWAYS_ON, resource, processor, UnseededIds(), no_info, LIMITS, scope)


CAPTURE = _Capture()
