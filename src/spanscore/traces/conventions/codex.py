"""OpenAI's Codex, whose log events name their conversation but not their turn."""

from spanscore.traces.coding_agents import events_named, failure, share_prompt, shown
from spanscore.traces.convention import Convention, Fields, Step
from spanscore.traces.model import Attributes, Span

_PREFIX = "codex."
# One of these comes for each piece of a streamed reply.
_STREAM_EVENTS = ("codex.sse_event", "codex.websocket_event")


def read(span: Span) -> Fields:
    attributes = span.attributes
    if span.kind == "tool":
        name, arguments, result = map(attributes.get, ("tool_name", "arguments", "output"))
        return Fields(
            tool_name=name, tool_id=attributes.get("call_id"), input=arguments, output=result
        )
    answers = [shown(event, "response") for _, event in events_named([span], "agent_response")]
    return Fields(input=shown(attributes, "prompt"), output=answers[-1] if answers else None)


def step(name: str, event: Attributes, body: str) -> Step | None:
    if not name.startswith(_PREFIX):
        return None
    kind, error = None, event.get("error.message")
    if name in ("codex.user_prompt", "codex.tool_result"):
        kind = "turn" if name == "codex.user_prompt" else "tool"
    elif name in (*_STREAM_EVENTS, "codex.api_request") and (error or "input_token_count" in event):
        kind = "model_call"
    elif name in _STREAM_EVENTS:
        return None
    return Step(
        session=event.get("conversation.id"),
        name=_PREFIX + kind if kind else None,
        opens_turn=kind == "turn",
        attributes={"codex.step": kind},
        error=failure(event, "error.message", "output") or error,
    )


CONVENTION = Convention(
    name="codex",
    read=read,
    content_setting="set log_user_prompt = true and log_agent_responses = true under [otel]",
    kind_key="codex.step",
    kinds={"turn": "agent", "model_call": "llm", "tool": "tool"},
    only_listed_kinds=True,
    session=("conversation.id",),
    model=("model",),
    tier=("service_tier",),
    counts={
        "input_token_count": "input",
        "output_token_count": "output",
        "cached_token_count": "cache_read",
        "cache_write_token_count": "cache_write",
        "reasoning_token_count": "reasoning",
    },
    complete=share_prompt,
    step=step,
)
