"""Gemini CLI: its log events, and its spans, which hold Gemini's shapes under GenAI keys."""

from typing import Any

from spanscore.traces.coding_agents import events_named, failure, share_prompt
from spanscore.traces.convention import Convention, Fields, Step
from spanscore.traces.cuts import cut_json
from spanscore.traces.jsontext import decode
from spanscore.traces.model import Attributes, Span
from spanscore.traces.shapes.usage import keys_under

_PREFIX = "gemini_cli."
_DETAILS = "gen_ai.client.inference.operation.details"
_OPERATIONS = {"user_prompt": "user_prompt", "tool_call": "tool_call"}
_OPERATIONS |= {"api_response": "llm_call", "api_error": "llm_call"}


def read(span: Span) -> Fields:
    attributes = span.attributes
    given, made = (
        decode(attributes.get(f"gen_ai.{side}.messages")) for side in ("input", "output")
    )
    if span.kind == "tool":
        return _tool(attributes, cut_json(given) or given, cut_json(made) or made)
    if span.kind != "llm":
        return Fields(
            input=attributes.get("prompt") or _at(given, "prompt"), output=_at(made, "llmContent")
        )
    if str(attributes.get("role")).startswith("utility"):
        return Fields(messages=[], reply=[], incidental=True)
    details = next((event for _, event in events_named([span], _DETAILS)), {})
    history = decode(details.get("gen_ai.input.messages"))
    return Fields(
        messages=list(map(_with_models_role, history)) if isinstance(history, list) else None,
        reply=_joined(decode(attributes.get("response_text")) or made),
        finish_reason=attributes.get("finish_reasons"),
        # Its own spans count neither thinking nor the cache. Its events do.
        counts_partial=attributes.get("gen_ai.agent.name") == "gemini-cli",
    )


def _tool(attributes: Attributes, request: Any, finished: Any) -> Fields:
    result = _at(finished, "response", "responseParts", 0, "functionResponse", "response")
    was_cut = isinstance(decode(attributes.get("gen_ai.input.messages")), str)
    return Fields(
        tool_name=attributes.get("function_name"),
        input=attributes.get("function_args") or (None if was_cut else _at(request, "args")),
        output=_at(result, "output") or result,
        tool_failed=_at(finished, "status") == "error" or None,
    )


def _joined(chunks: Any) -> Any:
    """A streamed reply is a list of responses, each with a piece of the text."""
    if isinstance(chunks, str) or not chunks:
        return None
    parts: list[Any] = []
    for chunk in chunks if isinstance(chunks, list) else [chunks]:
        found = _at(chunk, "candidates", 0, "content", "parts") or _at(chunk, "parts")
        for part in found if isinstance(found, list) else ():
            text = None if _at(part, "thought") else _at(part, "text")
            if isinstance(text, str) and parts and isinstance(parts[-1], str):
                parts[-1] += text
            else:
                parts.append(text if isinstance(text, str) else part)
    return {"role": "model", "parts": parts}


def _with_models_role(message: Any) -> Any:
    """Its events call the model's turns the system's."""
    return message | {"role": "model"} if _at(message, "role") == "system" else message


def _at(value: Any, *path: str | int) -> Any:
    for key in path:
        if isinstance(value, list) and isinstance(key, int):
            value = value[key] if key < len(value) else None
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value


def step(name: str, event: Attributes, body: str) -> Step | None:
    is_details = name == _DETAILS and "installation.id" in event
    if not (name.startswith(_PREFIX) or is_details):
        return None
    operation = _OPERATIONS.get(name.removeprefix(_PREFIX))
    return Step(
        session=event.get("session.id"),
        turn=event.get("prompt_id"),
        name=operation,
        opens_turn=operation == "user_prompt",
        attributes={"gen_ai.operation.name": operation},
        error=failure(event, "error") or event.get("error"),
        # A response and its details share nothing but the time.
        call=event.get("event.timestamp") if is_details or operation == "llm_call" else None,
    )


CONVENTION = Convention(
    name="gemini_cli",
    read=read,
    content_setting=(
        "set GEMINI_TELEMETRY_LOG_PROMPTS=true, GEMINI_TELEMETRY_TRACES_ENABLED=true and, as its "
        "events say all that its spans do, OTEL_TRACES_SAMPLER=always_off"
    ),
    kind_key="gen_ai.operation.name",
    kinds={"llm_call": "llm", "tool_call": "tool", "agent_call": "agent", "user_prompt": "agent"},
    only_listed_kinds=True,
    model=("model",),
    counts=keys_under("", "cached_content_token_count", "thoughts_token_count", "total_token_count")
    | {
        "input_token_count": "input",
        "output_token_count": "output",
        "tool_token_count": "tool_input",
    },
    complete=share_prompt,
    step=step,
)
