"""Ground truth, as attributes of the current span."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from opentelemetry import trace

from spanscore.traces.expected import ATTRIBUTE_PREFIX, PARSERS
from spanscore.tracing.attributes import as_text


def expect(
    *,
    answer: str | Sequence[str] | None = None,
    tool_calls: Sequence[Mapping[str, Any]] | None = None,
    documents: Sequence[str | int] | None = None,
) -> None:
    """Say what the running trace should come to. Call it anywhere inside the agent.

    `tool_calls` are `{"name", "arguments"?}`, and `[]` means that no call is right.
    """
    span = trace.get_current_span()
    for name, value in {"answer": answer, "tool_calls": tool_calls, "documents": documents}.items():
        if value is None:
            continue
        try:
            parsed = PARSERS[name](list(value) if isinstance(value, tuple | set) else value)
        except ValueError as error:
            raise ValueError(f"expect(): {name} {error}") from None
        span.set_attribute(
            ATTRIBUTE_PREFIX + name, as_text(parsed) if name == "tool_calls" else parsed
        )
    if not span.get_span_context().is_valid:
        warnings.warn("expect() needs connect(), and a span such as @agent's", stacklevel=2)
