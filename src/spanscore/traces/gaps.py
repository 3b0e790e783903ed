"""Why something is missing from a trace, and the setting that would bring it."""

from spanscore.traces.conventions import CONVENTIONS
from spanscore.traces.model import Span, Trace
from spanscore.traces.span_reader import error_of
from spanscore.traces.summary import conventions_of

_CONTENT_SETTINGS = {convention.name: convention.content_setting for convention in CONVENTIONS}
# Tracers that share a convention but have switches of their own, by the start of their scope.
_SCOPE_SETTINGS = {
    "com.anthropic.sdk": (
        "set ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content; or, if another tracer "
        "records the same calls, ANTHROPIC_OPEN_TELEMETRY=false"
    ),
    "agent_framework": "pass enable_sensitive_data=True to enable_instrumentation()",
    "openinference.instrumentation.openai_agents": (
        f"{_CONTENT_SETTINGS['openinference']}, and OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA"
    ),
    **{
        f"opentelemetry.instrumentation.{library}": _CONTENT_SETTINGS["openllmetry"]
        for library in ("openai.v1", "anthropic", "langchain")
    },
    "pydantic-ai": "leave include_content on in InstrumentationSettings",
    "strands": "take gen_ai_unredacted_attributes out of OTEL_SEMCONV_STABILITY_OPT_IN",
}
TRUNCATED = (
    "The span is truncated: the sender's SDK dropped attributes past its limit, 128 by default. "
    "Set OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=10000 in the agent."
)
NO_ROOT = (
    "The trace's root span has not arrived. If the agent exits early, call "
    "force_flush() or shutdown() on its tracer provider first."
)
NO_CONVENTION = (
    "No span follows a known convention, so nothing is scored. Instrument the agent's model "
    "client, or use spanscore's decorators."
)


def no_ground_truth(name: str) -> str:
    return (
        f"There is no ground truth: set spanscore.expected.{name} on a span, "
        "or post it to /api/expectations."
    )


def why_missing(what: str, span: Span) -> str:
    if span.dropped_attributes:
        return TRUNCATED
    if error := error_of(span):
        return f"There is no {what}, as the span ended in an error: {error[:200]}"
    if span.convention is None:
        return f"The span records no {what}. Set it as input.value or output.value."
    if span.messages or span.input is not None or span.output is not None:
        return f"The span records no {what}."
    return content_off(span)


def content_off(span: Span) -> str:
    # Most tracers borrow the GenAI keys, so any other convention on the span says more.
    own = (c.content_setting for c in conventions_of(span.attributes) if not c.shared)
    scoped = (text for scope, text in _SCOPE_SETTINGS.items() if span.scope.startswith(scope))
    setting = next(scoped, None) or next(own, _CONTENT_SETTINGS["genai"])
    return f"Content capture seems to be off. In the agent, {setting}."


def is_agent_trace(trace: Trace) -> bool:
    """Whether there is anything to score. A collector also gets its senders' other spans."""
    expected = trace.expected
    truth = (expected.answer, expected.tool_calls, expected.documents, expected.errors or None)
    return any(span.kind != "other" for span in trace.spans) or any(
        value is not None for value in (trace.input, trace.output, *truth)
    )


def notes_on(trace: Trace) -> list[str]:
    """What the sender could change to get more of the trace scored."""
    notes = list(trace.expected.errors.values())
    if not is_agent_trace(trace):
        notes.append(NO_CONVENTION)
    if any(span.dropped_attributes and span.convention for span in trace.spans):
        notes.append(TRUNCATED)
    if span := next(filter(_is_silent, trace.model_calls), None):
        notes.append(content_off(span))
    return notes


def _is_silent(call: Span) -> bool:
    """With content capture off, some tracers still name the roles and the tools called."""
    said = [*call.messages, call.reply] if call.reply else call.messages
    return not call.dropped_attributes and not any(
        message.text or any(request.arguments is not None for request in message.tool_calls)
        for message in said
    )
