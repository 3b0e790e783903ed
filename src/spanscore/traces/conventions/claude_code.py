"""Claude Code and the Claude Agent SDK: their spans, and the log events that say more."""

from typing import Any

from spanscore.traces.coding_agents import events_named, failure, share_prompt, shown
from spanscore.traces.convention import Convention, Fields, Step
from spanscore.traces.cuts import cut_json
from spanscore.traces.jsontext import decode, first
from spanscore.traces.model import Attributes, Kind, Span
from spanscore.traces.shapes.usage import as_amount, keys_under

_PREFIX = "claude_code."
_KINDS: dict[str, Kind] = {"interaction": "agent", "llm_request": "llm", "tool": "tool"}
_KINDS |= {"tool.execution": "other", "tool.blocked_on_user": "other"}
_SPAN_TYPES = {"user_prompt": "interaction", "tool_result": "tool"}
_SPAN_TYPES |= {"api_request": "llm_request", "api_error": "llm_request"}


def read(span: Span) -> Fields:
    attributes = span.attributes
    if span.kind == "agent":
        return Fields(input=shown(attributes, "user_prompt") or shown(attributes, "prompt"))
    if span.kind != "tool":
        return Fields()
    content = next((found for _, found in events_named([span], "tool.output")), {})
    named = {"command": attributes.get("full_command"), "file_path": attributes.get("file_path")}
    return Fields(
        tool_name=attributes.get("tool_name"),
        tool_id=attributes.get("tool_use_id"),
        input=attributes.get("tool_input") or {k: v for k, v in named.items() if v} or None,
        output=first(content, "output", "content", "diff"),
    )


def complete(spans: list[Span]) -> None:
    """Only events hold a tool's arguments, a request's cost and the answer."""
    results = {e.get("tool_use_id"): e for _, e in events_named(spans, "tool_result") if _id(e)}
    costs = {str(e.get("request_id")): e for _, e in events_named(spans, "api_request") if _id(e)}
    runs = {span.span_id: span.call for span in spans if span.call}
    for span in spans:
        if span.call and (result := results.get(span.call.id)):
            arguments = decode(result.get("tool_input"))
            if arguments is not None and not cut_json(arguments):
                span.call.arguments = arguments
            span.call.error = failure(result, "error", "error_type")
        elif span.kind == "llm" and (request := costs.get(str(span.attributes.get("request_id")))):
            span.usage["cost"] = as_amount(request.get("cost_usd")) or 0
        elif span.kind == "other" and (run := runs.get(span.parent_span_id or "")):
            run.error = run.error or failure(span.attributes, "error")
    if turn := next((span for span in spans if span.kind == "agent"), None):
        turn.output = turn.output or _answer(spans)
    share_prompt(spans)


def _id(event: Attributes) -> bool:
    return isinstance(first(event, "tool_use_id", "request_id"), str)


def _answer(spans: list[Span]) -> Any:
    """The main thread's last text, unless a tool ran after it."""
    said = [
        (time_ns, event)
        for time_ns, event in events_named(spans, "assistant_response")
        if str(event.get("query_source", "sdk")).startswith(("repl_main_thread", "sdk"))
    ]
    time_ns, event = max(said, key=lambda pair: pair[0], default=(0, {}))
    went_on = any(span.call and span.end_ns > time_ns for span in spans)
    return None if went_on else shown(event, "response")


def step(name: str, event: Attributes, body: str) -> Step | None:
    if not (name.startswith(_PREFIX) or body.startswith(_PREFIX)):
        return None
    span_type = _SPAN_TYPES.get(name.removeprefix(_PREFIX))
    return Step(
        session=event.get("session.id"),
        turn=event.get("prompt.id"),
        name=_PREFIX + span_type if span_type else None,
        opens_turn=span_type == "interaction",
        attributes={"span.type": span_type},
        error=failure(event, "error", "error_type") or event.get("error"),
        # With its tracing on, it sends spans for the same steps, which the events then name.
        own_spans=True,
    )


CONVENTION = Convention(
    name="claude_code",
    read=read,
    content_setting=(
        "set OTEL_LOGS_EXPORTER=otlp, OTEL_LOG_USER_PROMPTS=1, OTEL_LOG_TOOL_DETAILS=1 and "
        "OTEL_LOG_TOOL_CONTENT=1"
    ),
    kind_key="span.type",
    kinds=_KINDS | {_PREFIX + name: kind for name, kind in _KINDS.items()},
    only_listed_kinds=True,
    model=("model",),
    tier=("speed",),
    counts=keys_under("", "input_tokens", "output_tokens", "cost_usd")
    | keys_under("", "cache_read_tokens", "cache_creation_tokens"),
    cache_apart=True,
    complete=complete,
    step=step,
)
