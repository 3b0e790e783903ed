"""One turn's trace, from its root span to the form that evaluators read."""

import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Tracer

from spanscore.experiments.plan import Task, Turn
from spanscore.experiments.spans.capture import CAPTURE
from spanscore.experiments.spans.threads import attached
from spanscore.traces.expected import ATTRIBUTE_PREFIX, read_expected
from spanscore.traces.jsontext import as_text, without_data_uris
from spanscore.traces.model import EXPERIMENT_ID, Event, Span, Trace
from spanscore.traces.tool_kinds import ToolKinds

_KIND = "openinference.span.kind"


class RowTrace:
    def __init__(
        self,
        tracer: Tracer,
        experiment_id: str,
        task: Task,
        turn: Turn,
        earlier: list[dict[str, Any]],
        session_id: str | None,
    ) -> None:
        self._tracer, self._experiment_id, self._turn = tracer, experiment_id, turn
        asked = as_text(turn.input)
        # Evaluators read the history here, where no model span records it.
        given = as_text([*earlier, {"role": "user", "content": asked}]) if earlier else asked
        attributes: dict[str, Any] = {
            _KIND: "CHAIN",
            EXPERIMENT_ID: experiment_id,
            "spanscore.experiment.row": task.index,
            "spanscore.experiment.repeat": task.repeat,
            "input.value": given,
        }
        if session_id:
            attributes["session.id"] = session_id
        self._root = tracer.start_span("evaluation", Context(), attributes=attributes)
        self._ids = self._root.get_span_context()
        self.trace_id = trace.format_trace_id(self._ids.trace_id)
        self.root_id = trace.format_span_id(self._ids.span_id)
        self.spans = CAPTURE.open(self._ids.trace_id, experiment_id)

    def current(self) -> AbstractContextManager[None]:
        return attached(trace.set_span_in_context(self._root))

    def end(self, output: Any, error: str | None, raised: BaseException | None = None) -> None:
        """`output` is plain JSON."""
        for name, value in self._turn.expected.items():
            text = as_text(value) if name == "tool_calls" else value
            self._root.set_attribute(ATTRIBUTE_PREFIX + name, text)
        if output is not None:
            self._root.set_attribute("output.value", as_text(output))
        if raised:
            self._root.record_exception(raised)
        if error:
            self._root.set_status(trace.StatusCode.ERROR, error)
        self._root.end()

    def assembled(self, tools: ToolKinds) -> Trace:
        found = tools.assemble([_read(span) for span in self.spans])
        found.expected = read_expected(found.spans, [self._turn.expected])
        return found

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Evaluators' own spans go under one that marks them so. It is made only if they come."""
        span_id = self._tracer.id_generator.generate_span_id()
        ids = trace.SpanContext(self._ids.trace_id, span_id, False, self._ids.trace_flags)
        began, before = time.time_ns(), len(self.spans)
        with attached(trace.set_span_in_context(trace.NonRecordingSpan(ids))):
            yield
        if len(self.spans) > before:
            attributes = {_KIND: "EVALUATOR", EXPERIMENT_ID: self._experiment_id}
            self._tracer.span_processor.on_end(
                ReadableSpan(
                    "evaluators",
                    ids,
                    self._ids,
                    self._tracer.resource,
                    attributes,
                    start_time=began,
                    end_time=time.time_ns(),
                    instrumentation_scope=self.spans[0].instrumentation_scope,
                )
            )

    def close(self) -> None:
        CAPTURE.close(self._ids.trace_id)


def _read(span: ReadableSpan) -> Span:
    service = span.resource.attributes.get("service.name")
    return Span(
        trace.format_trace_id(span.context.trace_id),
        trace.format_span_id(span.context.span_id),
        trace.format_span_id(span.parent.span_id) if span.parent else None,
        span.name,
        None if service is None else str(service),
        span.instrumentation_scope.name if span.instrumentation_scope else "",
        span.start_time or 0,
        span.end_time or 0,
        span.status.status_code.name.lower(),
        span.status.description or "",
        _value(span.attributes or {}),
        [Event(e.name, _value(e.attributes or {}), None, e.timestamp) for e in span.events],
        dropped_attributes=span.dropped_attributes,
    )


def _value(value: Any) -> Any:
    """As a collector would read it back."""
    if isinstance(value, str):
        return without_data_uris(value)
    if isinstance(value, Mapping):
        return {key: _value(item) for key, item in value.items()}
    return [_value(item) for item in value] if isinstance(value, tuple | list) else value
