"""A model call's prompt and reply, and whether the model saw or said more than they hold."""

from dataclasses import replace
from typing import Any

from spanscore.traces.answer_tools import is_answer_tool, take_answer_out_of_calls
from spanscore.traces.cuts import LengthLimit, cut_json, has_cut_mark
from spanscore.traces.jsontext import as_text, decode, first
from spanscore.traces.model import Message, Span
from spanscore.traces.repeats import each_once
from spanscore.traces.shapes.messages import as_reply, is_length_reason, read_messages
from spanscore.traces.shapes.printed import read_printed
from spanscore.traces.shapes.reasoning import without_reasoning
from spanscore.traces.shapes.texts import OPAQUE, split_transcript
from spanscore.traces.shapes.tools import offered_in

# With one of these, a request only names what its provider keeps.
_STORED_CONTEXT = ("previous_response_id", "conversation", "previous_interaction_id")
_STORED_CONTEXT_IN_CONFIG = ("cached_content", "cachedContent")
# More than a blank reply can take, with its end marks.
_BLANK_TOKENS = 50


def read_model_call(span: Span, fields: dict[str, Any], limit: LengthLimit) -> None:
    span.response_id = str(span.attributes.get("gen_ai.response.id") or "") or None
    span.tools = span.tools or offered_in(span.input)
    _read_prompt(span, fields, limit)
    reply = _reply(span, fields)
    if reply:
        reply.cut |= is_length_reason(decode(fields.get("finish_reason")))
        reply.cut |= limit.reached(reply.text)
    if reply and _says_something(reply):
        span.reply = reply
        take_answer_out_of_calls(reply, is_answer_tool)
    elif reply and reply.blank and _may_be_blank(span, reply, fields):
        span.blank_reply, reply.text = reply, ""
    span.saw_more = (
        span.prompt_cut
        or any(message.partial or message.cut for message in span.messages)
        or _continues_stored_history(span, fields)
        or _used_unrecorded_sources(span)
    )


def _read_prompt(span: Span, fields: dict[str, Any], limit: LengthLimit) -> None:
    for given in (fields.get("messages"), span.input):
        span.messages, span.prompt_cut = _messages(given, "user")
        if span.messages:
            break
    messages = span.messages
    if len(messages) == 1 and isinstance(given, str) and messages[0].text == given:
        span.prompt_cut = limit.reached(given)
        messages = split_transcript(given) or messages
    if not any(message.text or message.tool_calls for message in messages):
        messages = []
    if messages and messages[0].role != "system":
        messages[:0] = _messages(fields.get("system"), "system")[0]
    span.messages = each_once(_as_shown, messages, limit, key=id)


def _as_shown(message: Message, limit: LengthLimit) -> Message:
    text, cut = message.text, message.cut or limit.reached(message.text)
    if message.role == "assistant":
        # The model was shown its earlier reply as that ended.
        text, cut = without_reasoning(text), False
    elif message.role == "tool":
        cut = cut or has_cut_mark(text) or bool(cut_json(decode(text)))
    elif text.endswith(("]", ")", ">", "...")):
        cut = cut or has_cut_mark(text[-99:])
    is_same = text is message.text and cut == message.cut
    return message if is_same else replace(message, text=text, cut=cut)


def _messages(given: Any, role: str) -> tuple[list[Message], bool]:
    """Also whether they are what was left of JSON that was cut."""
    found = read_messages(given, role)
    if not (isinstance(given, str) and len(found) == 1 and found[0].text is given):
        return found, False
    if (left := cut_json(given)) is None:
        return read_messages(read_printed(given), role) or found, False
    messages = read_messages(left, role)
    if messages:
        calls = messages[-1].tool_calls
        calls = [*calls[:-1], *(replace(call, arguments=None) for call in calls[-1:])]
        messages[-1] = replace(messages[-1], tool_calls=calls, cut=True)
    # A model's own JSON answer may be what was cut.
    return (messages or found if role == "assistant" else messages), True


def _reply(span: Span, fields: dict[str, Any]) -> Message | None:
    said, _ = _messages(fields.get("reply"), "assistant")
    reply = as_reply(said[:1] if _are_alternatives(span, said, fields) else said)
    if not _says_something(reply) or span.dropped_attributes:
        # Bare text cannot show whether calls were lost with the dropped attributes.
        raw = span.output if span.dropped_attributes else fields.get("output")
        if (span.dropped_attributes and isinstance(raw, str)) or _is_request(span.output):
            return reply
        return as_reply(_messages(raw, "assistant")[0]) or reply
    if reply and isinstance(span.output, dict) and _may_lack_detail(span, reply):
        return _completed(reply, as_reply(read_messages(span.output, "assistant")))
    return reply


def _are_alternatives(span: Span, said: list[Message], fields: dict[str, Any]) -> bool:
    """With `n=2` each message is a whole reply. The Responses API spreads one over several."""
    if len(said) < 2:
        return False
    bodies = (span.input, decode(fields.get("parameters")))
    counts = (first(body, "n", "candidate_count") for body in bodies if isinstance(body, dict))
    if isinstance(count := fields.get("choice_count") or next(filter(None, counts), None), int):
        return count > 1
    if isinstance(span.output, dict) and isinstance(span.output.get("choices"), list):
        return len(span.output["choices"]) > 1
    items = decode(fields.get("reply"))
    return (
        not (span.response_id or "").startswith("resp_")
        and isinstance(items, list)
        and all(isinstance(item, dict) and item.get("finish_reason") for item in items)
        and len({tuple(call.name for call in message.tool_calls) for message in said}) == 1
    )


def _may_lack_detail(span: Span, reply: Message) -> bool:
    calls = reply.tool_calls
    lacking = not calls or any(call.arguments is None or call.hosted for call in calls)
    return lacking or any(tool.hosted for tool in span.tools)


def _completed(reply: Message, raw: Message | None) -> Message:
    """Flattening leaves out what the provider's response has: empty arguments, hosted calls."""
    if raw is None:
        return reply
    if any(call.hosted for call in raw.tool_calls):
        return raw
    for call, same in zip(reply.tool_calls, raw.tool_calls, strict=False):
        if call.arguments is None and call.name == same.name:
            call.arguments = same.arguments
    reply.cut |= raw.cut
    reply.partial |= raw.partial
    return reply


def _may_be_blank(span: Span, reply: Message, fields: dict[str, Any]) -> bool:
    """With content capture off, or a stream that was lost, a reply looks blank too."""
    recorded = as_text(fields.get("reply") or fields.get("output") or "")
    spoken = (span.output_tokens or 0) - span.usage.get("reasoning", 0)
    spoke = spoken > _BLANK_TOKENS + len(recorded) and not reply.cut
    lost = spoke or span.dropped_attributes or "tool" in str(fields.get("finish_reason")).lower()
    return bool(span.messages) and span.status != "error" and not lost


def _used_unrecorded_sources(span: Span) -> bool:
    reply = span.reply
    hosted = [call for call in reply.tool_calls if call.hosted] if reply else []
    if (reply and reply.partial) or any(call.result is None for call in hosted):
        return True
    # Only the provider's own response can show that a hosted tool on offer went unused.
    return not hosted and not isinstance(span.output, dict) and any(t.hosted for t in span.tools)


def _is_request(output: Any) -> bool:
    """LlamaIndex reports the step that builds a request as a model call."""
    return isinstance(output, dict) and {"messages", "tools"} <= output.keys()


def _continues_stored_history(span: Span, fields: dict[str, Any]) -> bool:
    if "previous_response" in "".join(span.attributes):
        return True
    for body in (span.input, span.output, decode(fields.get("parameters"))):
        if isinstance(body, dict):
            config = body["config"] if isinstance(body.get("config"), dict) else body
            if first(body, *_STORED_CONTEXT) or first(config, *_STORED_CONTEXT_IN_CONFIG):
                return True
    return False


def _says_something(reply: Message | None) -> bool:
    text = reply.text if reply else ""
    return bool(reply and (reply.tool_calls or (text.strip() and not OPAQUE.fullmatch(text))))
